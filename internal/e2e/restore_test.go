package e2e

import (
	"bytes"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"handoffd/fakeapi"
	"handoffd/internal/testkit/rig"
)

func move(t *testing.T, from, to string) {
	t.Helper()
	if err := os.Rename(from, to); err != nil {
		t.Fatal(err)
	}
}

func contentOf(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func copyFile(t *testing.T, from, to string) {
	t.Helper()
	if err := os.WriteFile(to, contentOf(t, from), 0o600); err != nil {
		t.Fatal(err)
	}
}

// fileNeeds files the numbered needs, each with a note, from a host that then quits.
func fileNeeds(r *rig.Rig, numbers ...int) {
	s := r.MCP()
	for _, n := range numbers {
		s.File(rig.Need(n).With("notes", "a note"))
	}
	s.Close().OK()
}

func runRestore(r *rig.Rig, args ...string) rig.Output {
	return r.Terminal(append([]string{"restore"}, args...)...).Answer("Go on?", "y").Wait()
}

// backedUp returns a home with h1 to h3, and a backup that has only h1.
func backedUp(t *testing.T) (*rig.Rig, string) {
	r, file := rig.New(t).With(unwatched), filepath.Join(t.TempDir(), "backup.db")
	r.API.SetMaxOpen(fakeapi.Unlimited)
	fileNeeds(r, 1)
	r.Run("backup", file).OK()
	fileNeeds(r, 2, 3)
	return r, file
}

const needsAsFiled = "SELECT ref, handoff_id, gap_summary, acceptance_criteria, deadline, sent_at " +
	"FROM handoffs ORDER BY id"

func TestRestoreCarriesOverWhatHappenedSince(t *testing.T) {
	t.Parallel()
	r, file := backedUp(t)
	s := r.MCP()
	r.API.Advance(r.API.Handoffs()[1].ID, fakeapi.Concluded)
	s.Call("get_handoff_status", aboutHandoff("h2").With("refresh", true)).OK()
	s.Call("record_check", aboutHandoff("h2").With("criterion", 1).With("passed", true)).OK()
	s.Call("update_handoff", aboutHandoff("h1").With("notes", "a later note").With("labels", []string{"auth"})).OK()
	r.API.Inject(fakeapi.Fault{Route: fakeapi.Needs, Cut: true, Times: 1})
	s.Call("find_specialist", rig.Need(4)).Fails("outcome_unknown")
	s.Close()
	other := r.As(r.API.NewAgent())
	fileNeeds(other, 5)
	const everything = `SELECT ref, handoff_id, account, state, gap_summary, sent_at, verdict,
		(SELECT text FROM notes WHERE id = h.id), (SELECT label FROM labels WHERE id = h.id),
		(SELECT passed FROM checks WHERE ref = h.ref) FROM handoffs h ORDER BY id`
	want, old, backup := r.Text(everything), contentOf(t, r.DBPath()), contentOf(t, file)

	wantWords(t, runRestore(r, file).OK().Stdout, "carried over: h1, h2, h3, h4, h5.", "will be h6")
	if got := r.Text(everything); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	kept, _ := filepath.Glob(filepath.Join(r.Home, "replaced-*", "handoffd.*"))
	if len(kept) != 2 || !bytes.Equal(contentOf(t, kept[1]), old) || !bytes.Equal(contentOf(t, file), backup) {
		t.Errorf("the old file or the backup changed; kept are %v", kept)
	}
	const logged = "SELECT kind FROM audit_events WHERE action = 'restore' AND kind IN ('database_restored', 'call')"
	if got := r.Text(logged); got != "database_restored\ncall" {
		t.Errorf("logged as %q", got)
	}
	s = r.MCP()
	s.Call("find_specialist", rig.Need(3)).OK().Has("tracking.ref", "h3")
	s.Call("find_specialist", rig.Need(4)).Fails("outcome_unknown")
	postsAre(t, r, 5)
	other.Run("list", "--json").OK().Has("handoffs.#.ref", `["h5"]`)
	r.API.Advance(r.API.Handoffs()[2].ID, fakeapi.Routed)
	r.Run("poll").OK()
	if got := r.Text("SELECT state FROM handoffs WHERE ref = 'h3'"); got != "routed" {
		t.Errorf("h3 is %s after a poll", got)
	}
	intact(t, r)
}

func TestRestoreGivesAnIDToANeedThatWasBeingSent(t *testing.T) {
	t.Parallel()
	r, file := rig.New(t).With("HANDOFFD_TIMEOUT=40s"), filepath.Join(t.TempDir(), "backup.db")
	s := r.MCP()
	release := r.API.Inject(fakeapi.Fault{Route: fakeapi.Needs, Hold: true})
	filing := s.Go("find_specialist", rig.Need(1))
	r.AwaitRequests(fakeapi.Needs, 1)
	r.Run("backup", file).OK()
	release()
	id := filing.Wait().OK().Get("handoff_id").Str
	s.Close()
	runRestore(r, file).OK()
	if got := r.Text("SELECT handoff_id, outcome FROM filings"); got != id+"|filed" {
		t.Errorf("the filings are %q", got)
	}
	intact(t, r)
}

func TestRestoreRepeatsErasures(t *testing.T) {
	t.Parallel()
	r, file := rig.New(t), filepath.Join(t.TempDir(), "backup.db")
	fileNeeds(r, 1)
	r.Run("search", "marmalade", "--cursor", "none").Exits(1) // one that finds nothing would log no words
	seq := strconv.Itoa(r.Int("SELECT seq FROM audit_events WHERE instr(detail, 'marmalade')"))
	r.Run("backup", file).OK()
	fileNeeds(r, 2)
	for _, what := range []string{"h1", "h2", "--seq=" + seq} {
		r.Terminal("erase", what).Answer("Erase?", "y").Wait().OK()
	}
	wantWords(t, runRestore(r, file).OK().Stdout, "carried over: h1, h2.", "Erased again: h1.")
	erased := []string{rig.Need(1)["gap_summary"].(string), rig.Need(2)["gap_summary"].(string), "marmalade"}
	for _, text := range erased {
		if files := r.FilesWith(text); files != nil {
			t.Errorf("%q is back in %v", text, files)
		}
	}
	intact(t, r)
}

func TestEraseNamesTheFolderThatARestoreKept(t *testing.T) {
	t.Parallel()
	r, file := backedUp(t)
	runRestore(r, file).OK()
	said := eraseAtTerminal(r, "h1").OK().Stdout
	kept, _ := filepath.Glob(filepath.Join(r.Home, "replaced-*"))
	if len(kept) != 1 {
		t.Fatalf("kept are %v", kept)
	}
	wantWords(t, said, "Delete "+kept[0])
}

func TestRestoreReadsAroundDamage(t *testing.T) {
	t.Parallel()
	for _, table := range []string{"handoffs", "audit_events", "accounts", "notes", "keys"} {
		t.Run(table, func(t *testing.T) {
			t.Parallel()
			r, file := backedUp(t)
			want := r.Text(needsAsFiled)
			const pageSize = 4096
			page := r.Int("SELECT rootpage FROM sqlite_schema WHERE name = ?", table)
			content := contentOf(t, r.DBPath())
			clear(content[(page-1)*pageSize : page*pageSize])
			r.WriteFile(r.DBPath(), string(content))

			wantWords(t, runRestore(r, file).OK().Stdout, "carried over: h2, h3.", "could not be read")
			if got := r.Text(needsAsFiled); got != want {
				t.Errorf("got\n%s\nwant\n%s", got, want)
			}
			r.Run("list", "--json").OK().Has("handoffs.#", 3)
			intact(t, r)
		})
	}
}

func TestRestoreReadsAFileThatWasCutShort(t *testing.T) {
	t.Parallel()
	r, file := backedUp(t)
	want, content := r.Text(needsAsFiled), contentOf(t, r.DBPath())
	r.WriteFile(r.DBPath(), string(content[:len(content)*3/4]))
	runRestore(r, file).OK()
	if got := r.Text(needsAsFiled); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	intact(t, r)
}

func TestRestoreMendsGarbledRowsFromTheirEvents(t *testing.T) {
	t.Parallel()
	r, file := backedUp(t)
	want := r.Text(needsAsFiled)
	mustExec(t, r, `UPDATE handoffs SET origin = 'fi?ed' WHERE id = 2;
		UPDATE handoffs SET gap_summary = '?' || gap_summary WHERE id = 3`)
	runRestore(r, file).OK()
	if got := r.Text(needsAsFiled); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	intact(t, r)
}

func TestRestoreWithoutTheOldFileSkipsItsRefs(t *testing.T) {
	t.Parallel()
	for name, lose := range map[string]func(*testing.T, *rig.Rig){
		"missing":        func(t *testing.T, r *rig.Rig) { move(t, r.DBPath(), r.DBPath()+".gone") },
		"not a database": func(_ *testing.T, r *rig.Rig) { r.WriteFile(r.DBPath(), strings.Repeat("noise\n", 999)) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, file := backedUp(t)
			lose(t, r)
			wantWords(t, r.Terminal("restore", file+".typo").Wait().Exits(1).Stdout, "cannot be read")
			wantWords(t, runRestore(r, file).OK().Stdout, "nothing was carried over")
			fileNeeds(r, 4)
			if got := r.Int("SELECT max(id) FROM handoffs"); got <= 3 {
				t.Errorf("h%d was given out twice", got)
			}
			intact(t, r)
		})
	}
}

func TestMissingFileIsReplacedOnlyOnRequest(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := r.MCP()
	s.Call("list_handoffs", nil).OK()
	s.Kill()
	for _, name := range []string{"handoffd.db", "handoffd.db-wal", "handoffd.db-shm", "handoffd.checkpoints"} {
		_ = os.Remove(filepath.Join(r.Home, name)) // the kill may have come before the first checkpoint
	}
	r.Config("rate_limit = 7")
	storageRefuses(t, r.MCP().Call("find_specialist", rig.Need(1)), "restore --fresh")
	runRestore(r, "--fresh").OK()
	r.Run("permissions", "--json").OK().Has("rate_limit", 7)
	fileNeeds(r, 1)
	intact(t, r)
}

func TestRestoreRefusesWhileTheHomeIsOpenOrNobodyIsThere(t *testing.T) {
	t.Parallel()
	r, file := backedUp(t)
	r.Run("restore", file, "--json").Exits(1).Has("error.code", "policy_violation")
	s := r.MCP()
	s.Call("list_handoffs", nil).OK()
	wantWords(t, runRestore(r, file).Exits(1).Stdout, "has the database open")
	s.Close()

	shell := r.DB() // idle, and unaware of handoffd's own locks
	if _, err := shell.Exec("SELECT count(*) FROM handoffs"); err != nil {
		t.Fatal(err)
	}
	wantWords(t, runRestore(r, file).Exits(1).Stdout, "has the database open")
	if got := r.Int("SELECT count(*) FROM tool_calls WHERE action = 'restore' AND outcome <> 'ok'"); got != 3 {
		t.Errorf("%d refusals were logged, want 3", got)
	}
	_ = shell.Close()
	runRestore(r, file).OK()
}

func TestRestoreRefusesAnUnfitFile(t *testing.T) {
	t.Parallel()
	r, file := backedUp(t)
	good := string(contentOf(t, file))
	changed := func(statement string) string {
		scratch := rig.New(t)
		restoreBackup(t, file, scratch)
		mustExec(t, scratch, statement)
		return string(contentOf(t, scratch.DBPath()))
	}
	for _, test := range []struct{ content, want string }{
		{content: "", want: "not a handoffd database"},
		{content: strings.Repeat("some other file\n", 100), want: "not a handoffd database"},
		{content: good[:len(good)/2], want: "cannot be used"},
		{content: changed("INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, 1)"), want: "upgrade"},
		{content: changed("UPDATE handoffs SET gap_summary = 'forged'"), want: "not intact"},
	} {
		r.WriteFile(file, test.content)
		wantWords(t, runRestore(r, file).Exits(1).Stdout, test.want)
	}
	wantWords(t, runRestore(r, r.DBPath()).Exits(1).Stdout, "the database itself")
	if got := r.Int("SELECT count(*) FROM audit_events WHERE kind = 'database_restored'"); got != 0 {
		t.Error("the database was replaced")
	}
	intact(t, r)
}

func TestRestoreOfAnotherHomesFirstFormatBackupLosesNoNeed(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	fileNeeds(r, 1)
	file, err := filepath.Abs("testdata/format1/backup.db")
	if err != nil {
		t.Fatal(err)
	}
	wantWords(t, runRestore(r, file).OK().Stdout, "What was h1 is now h")
	if got := r.Int("SELECT count(*) FROM handoffs WHERE handoff_id = ? AND id > 1", r.API.Handoffs()[0].ID); got != 1 {
		t.Errorf("the need is there %d times", got)
	}
	r.Run("audit", "verify").OK()
}

func TestRestoreCutShortIsFinishedByTheNextProcess(t *testing.T) {
	t.Parallel()
	r, file := backedUp(t)
	s := r.MCP()
	s.File(rig.Need(4))
	s.Kill() // leaves a WAL, which must not reach the new file
	copyFile(t, file, r.DBPath()+".restored")
	r.Run("list", "--json").OK().Has("handoffs.#", 1)
	r.Run("audit", "verify").OK()
}

func TestRestoreCarriesOverThatANeedIsNoLongerNeeded(t *testing.T) {
	t.Parallel()
	r, file := backedUp(t)
	for _, ref := range []string{"h1", "h2"} {
		r.Run("update", ref, "--no-longer-needed").OK()
	}
	runRestore(r, file).OK()
	r.Run("list", "--json").Has("handoffs.#.standing", `["awaiting_routing","no_longer_needed","no_longer_needed"]`)
	r.Run("next", "--json").Has("actions.#.reason", `["no_longer_needed","no_longer_needed","waiting"]`)
	intact(t, r)
}
