package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"handoffd/fakeapi"
	"handoffd/internal/audit"
	"handoffd/internal/testkit/rig"
	"handoffd/internal/testkit/testenv"
)

// unguard is the first thing that anybody who edits the log has to do.
const unguard = `DROP TRIGGER audit_only_next; DROP TRIGGER audit_no_delete; DROP TRIGGER audit_no_update; DROP TRIGGER audit_only_erase;`

func mustExec(tb testing.TB, r *rig.Rig, statements string, args ...any) {
	tb.Helper()
	if err := r.Exec(statements, args...); err != nil {
		tb.Fatal(statements, err)
	}
}

// pythonVerify runs the verifier of the docs, and returns its output and whether it passed.
func pythonVerify(tb testing.TB, args ...string) (string, bool) {
	out, err := exec.Command(testenv.Program(tb, "python3"), append([]string{"../../docs/verify.py"}, args...)...).CombinedOutput()
	return string(out), err == nil
}

// resetter returns a function that puts r's database and checkpoints back as they are now.
func resetter(tb testing.TB, r *rig.Rig) func() {
	files := map[string]string{}
	for _, path := range []string{r.DBPath(), filepath.Join(r.Home, "handoffd.checkpoints")} {
		content, err := os.ReadFile(path)
		if err != nil {
			tb.Fatal(err)
		}
		files[path] = string(content)
	}
	return func() {
		for path, content := range files {
			r.WriteFile(path, content)
		}
	}
}

// damages make the SQL that harms the event at seq, in a log of n events.
var damages = map[string]func(t *rapid.T, r *rig.Rig, seq, n int) string{
	"changed": func(t *rapid.T, _ *rig.Rig, seq, _ int) string {
		column := rapid.SampledFrom(strings.Fields("at kind action actor via session account ref risk approval outcome duration_ms detail hash")).Draw(t, "column")
		value := rapid.SampledFrom([]string{
			"coalesce(# || 'x', 'x')", "iif(# IS NULL, '', CAST(# AS BLOB))", "''", "coalesce(# || char(0) || 'x', x'')", "iif(typeof(#) = 'integer', # + 0.5, 7)",
		}).Draw(t, "value")
		return fmt.Sprintf("UPDATE audit_events SET %s = %s WHERE seq = %d", column, strings.ReplaceAll(value, "#", column), seq)
	},
	"removed": func(_ *rapid.T, _ *rig.Rig, seq, _ int) string {
		return fmt.Sprintf("DELETE FROM audit_events WHERE seq = %d", seq)
	},
	"removed and renumbered": func(_ *rapid.T, _ *rig.Rig, seq, _ int) string {
		return fmt.Sprintf("DELETE FROM audit_events WHERE seq = %d; UPDATE audit_events SET seq = seq - 1 WHERE seq > %[1]d", seq)
	},
	"inserted": func(t *rapid.T, _ *rig.Rig, seq, n int) string {
		return fmt.Sprintf(`CREATE TEMP TABLE copy AS SELECT * FROM audit_events WHERE seq = %d; UPDATE copy SET seq = %d, actor = 'intruder';
			UPDATE audit_events SET seq = -seq - 1 WHERE seq >= %[2]d; UPDATE audit_events SET seq = -seq WHERE seq < 0;
			INSERT INTO audit_events SELECT * FROM copy`, rapid.IntRange(1, n).Draw(t, "original"), seq)
	},
	"reordered": func(t *rapid.T, _ *rig.Rig, seq, n int) string {
		return fmt.Sprintf(`UPDATE audit_events SET seq = 0 WHERE seq = %d; UPDATE audit_events SET seq = %[1]d WHERE seq = %d;
			UPDATE audit_events SET seq = %[2]d WHERE seq = 0`, seq, rapid.IntRange(seq+1, n+1).Draw(t, "other"))
	},
	"forged erasure": func(_ *rapid.T, r *rig.Rig, seq, _ int) string {
		return fmt.Sprintf("UPDATE audit_events SET detail = '%s' WHERE seq = %d",
			audit.Tombstone([]byte(r.Text("SELECT detail FROM audit_events WHERE seq = ?", seq))), seq)
	},
	"cut tail": func(_ *rapid.T, _ *rig.Rig, seq, _ int) string {
		return fmt.Sprintf("DELETE FROM audit_events WHERE seq >= %d", seq)
	},
}

func TestVerifyFindsThePlaceOfAnyDamage(t *testing.T) {
	t.Parallel()
	for name, damage := range damages {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := seededLog(t, 6, 100)
			n := r.Int("SELECT max(seq) FROM audit_events")
			r.Run("audit", "verify").OK()
			mustExec(t, r, unguard)
			reset := resetter(t, r)
			example := rapid.Custom(func(t *rapid.T) [2]string {
				seq := rapid.IntRange(1, n).Draw(t, "seq")
				return [2]string{strconv.Itoa(seq), damage(t, r, seq, n)}
			})
			rounds := 4 // each starts a process
			if name == "changed" {
				rounds = 30
			}
			for round := range rounds {
				reset()
				drawn := example.Example(round)
				mustExec(t, r, drawn[1])
				t.Log(drawn[1])
				r.Run("audit", "verify", "--json").Exits(1).Has("ok", false).Has("bad_seq", drawn[0])
			}
		})
	}
}

func TestVerifyFindsDamageLateInALongLog(t *testing.T) {
	t.Parallel()
	r := seededLog(t, 2, 4200)
	s := r.MCP()
	for _, passed := range []bool{true, false} {
		s.Call("record_check", rig.Args{"handoff_id": "h1", "criterion": 2, "passed": passed}).OK()
	}
	s.Close()
	r.Run("audit", "verify").OK()
	// What is left of h1 agrees with its early events, but not with its last.
	mustExec(t, r, unguard+"DELETE FROM checks WHERE criterion = 2")
	r.Run("audit", "verify", "--json").Exits(1).Has("bad_seq", r.Int("SELECT max(seq) FROM audit_events WHERE kind = 'check_recorded'"))
	for _, seq := range []int{4098, 4097, 4096} {
		mustExec(t, r, fmt.Sprintf("DELETE FROM audit_events WHERE seq = %d", seq))
		r.Run("audit", "verify", "--json").Exits(1).Has("bad_seq", seq)
	}
}

func TestVerifyComparesHandoffsWithTheirEvents(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := r.MCP()
	id := s.File(rig.Need(1))
	r.API.Advance(id, fakeapi.Concluded)
	s.Call("get_handoff_status", rig.Args{"handoff_id": id, "refresh": true}).OK()
	s.Call("record_check", rig.Args{"handoff_id": id, "criterion": 1, "passed": false}).OK()
	s.File(rig.Need(2))
	s.Close()
	r.Terminal("erase", "h2").Answer("[y/N]", "y").Wait().OK()
	r.Run("audit", "verify", "--json").OK().Has("handoffs", 2)
	lastChange := map[string]int{
		"h1": r.Int("SELECT seq FROM audit_events WHERE kind = 'check_recorded'"),
		"h2": r.Int("SELECT seq FROM audit_events WHERE kind = 'erased'"),
	}
	reset := resetter(t, r)
	for damage, ref := range map[string]string{
		"UPDATE handoffs SET gap_summary = 'other' WHERE id = 1":            "h1",
		`UPDATE handoffs SET acceptance_criteria = '["easy"]' WHERE id = 1`: "h1",
		"UPDATE handoffs SET deadline = created_at WHERE id = 1":            "h1",
		"UPDATE handoffs SET delivered_at = NULL WHERE id = 1":              "h1",
		"UPDATE handoffs SET verdict = 'splendid' WHERE id = 1":             "h1",
		"UPDATE handoffs SET state = 'pending' WHERE id = 1":                "h1",
		"UPDATE checks SET passed = 1":                                      "h1",
		"DELETE FROM checks":                                                "h1",
		"UPDATE handoffs SET expired_at = created_at WHERE id = 1":          "h1",
		"UPDATE handoffs SET erased_at = created_at WHERE id = 1":           "h1",
		"UPDATE handoffs SET verdict = x'00' WHERE id = 1":                  "h1",
		"DELETE FROM handoffs WHERE id = 1":                                 "h1",
		"UPDATE handoffs SET gap_summary = 'back' WHERE id = 2":             "h2",
		"UPDATE handoffs SET deadline = NULL WHERE id = 2":                  "h2",
		"INSERT OR REPLACE INTO notes (id, text) VALUES (2, 'back')":        "h2",
	} {
		reset()
		mustExec(t, r, damage)
		t.Log(damage)
		r.Run("audit", "verify", "--json").Exits(1).Has("ref", ref).Has("bad_seq", lastChange[ref])
	}
	reset()
	mustExec(t, r, "CREATE TEMP TABLE c AS SELECT * FROM handoffs WHERE id = 1; UPDATE c SET id = 9, ref = 'h9'; INSERT INTO handoffs SELECT * FROM c")
	r.Run("audit", "verify", "--json").Exits(1).Has("ref", "h9")
	if got := r.Text("SELECT detail ->> 'ok', detail ->> 'ref' FROM audit_events WHERE kind = 'verified'"); got != "1|\n0|h9" {
		t.Errorf("the log has these verifications: %q", got)
	}
}

func TestCheckpointKeptElsewhereRevealsACutTail(t *testing.T) {
	t.Parallel()
	r := seededLog(t, 2, 50)
	kept := r.Run("audit", "checkpoint").OK().Stdout
	if want := r.Text("SELECT seq || ':' || hash FROM audit_events WHERE seq = 50") + "\n"; kept != want {
		t.Fatalf("printed %q, want %q", kept, want)
	}
	saved := filepath.Join(r.Home, "handoffd.checkpoints")
	r.WriteFile(saved, kept+"\r\n"+kept[:30])
	typed := " " + strings.ToUpper(strings.Replace(strings.TrimSpace(kept), ":", " : ", 1)) + "\r\n"
	r.Run("audit", "verify", "--json", "--checkpoint", typed).OK().Has("checkpoints", 2).Has("unreadable_checkpoints", 1)
	r.Run("audit", "verify", "--json", "--checkpoint", kept[:30]).Exits(1).Has("error.code", "invalid_input")
	r.Run("audit", "verify", "--json", "--checkpoint", "7:"+audit.Genesis).Exits(1).Has("bad_seq", 7)

	mustExec(t, r, unguard+"DELETE FROM audit_events WHERE seq > 48")
	r.WriteFile(saved, "")
	if out, ok := pythonVerify(t, r.DBPath(), kept); ok || !strings.Contains(out, "seq 49") {
		t.Errorf("verify.py says %q", out)
	}
	r.Run("audit", "verify", "--json", "--checkpoint", kept).Exits(1).Has("bad_seq", 49)
	r.Run("audit", "verify").OK() // the limit that the docs state
	mustExec(t, r, "UPDATE audit_events SET actor = 'other' WHERE seq = 20")
	if out, ok := pythonVerify(t, r.DBPath()); ok || !strings.Contains(out, "seq 20") {
		t.Errorf("verify.py says %q", out)
	}
}

func TestVerifyOfASoundLogPrintsOnlyItsResult(t *testing.T) {
	t.Parallel()
	out := seededLog(t, 2, 50).Run("audit", "verify").OK()
	wantWords(t, out.Stdout, "The log is intact. Events: 50 ")
	if out.Stderr != "" {
		t.Errorf("stderr has %q", out.Stderr)
	}
}

func TestOddTextNeverBreaksAnHonestLog(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.API.SetMaxOpen(fakeapi.Unlimited)
	s := r.Connect(rig.Host{Name: "nul\x00 é\u202e"})
	for i, odd := range []string{`\u0000`, `\ud800`, `\udc00\ud83d`, `\u2028\u009b\u001b[2J\u007f`, `<&>\"\\`, "\xff\xc3", `…[cut]`, `😀`} {
		text := `"` + odd + ` x ` + odd + `"`
		id := s.Call("find_specialist", fmt.Sprintf(`{"gap_summary":"%s %s","acceptance_criteria":[%s],"domain_hint":%[3]s,"deadline":"2d","notes":%[3]s,"allow_duplicate":true}`,
			rig.Need(i)["gap_summary"], odd, text)).OK().Get("handoff_id").Str
		r.API.Inject(fakeapi.Fault{Route: fakeapi.Handoffs, ID: id, Status: 200,
			Body: `{"handoff_id":"` + id + `","status":` + text + `,"timeline":{},"verdict":"` + odd + strings.Repeat("long ", 20_000*(i%2)) + `"}`})
		s.Call("get_handoff_status", rig.Args{"handoff_id": id, "refresh": true}).OK()
		s.Call("record_check", `{"handoff_id":"`+id+`","criterion":1,"passed":true,"evidence":`+text+`}`).OK()
		s.Call("search_handoffs", `{"query":`+text+`,`+text+`:1}`)
	}
	for _, args := range []string{
		`{"limit":1e999}`, `{"limit":-123456789012345678901234567890}`, `{"erased":"` + audit.Genesis + `"}`, `{"cursor":"` + strings.Repeat("é", 100_000) + `"}`,
	} {
		s.Call("list_handoffs", args)
	}
	s.Close()
	r.Terminal("erase", "h2").Answer("[y/N]", "y").Wait().OK()
	r.Run("audit", "verify", "--json").OK().Has("handoffs", 8)
	checkExportedHashes(t, r.Run("audit", "export").OK().Stdout)
	if out, ok := pythonVerify(t, r.DBPath()); !ok || out != r.Run("audit", "checkpoint").Stdout {
		t.Errorf("verify.py says %q", out)
	}
}
