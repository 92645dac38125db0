package e2e

import (
	"encoding/csv"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/tidwall/gjson"

	"handoffd/internal/audit"
	"handoffd/internal/testkit/rig"
)

// checkExportedHashes recomputes each line's hash from that line alone, and returns the seqs.
func checkExportedHashes(t *testing.T, lines string) (seqs []string) {
	t.Helper()
	for line := range strings.Lines(lines) {
		var e struct {
			audit.Event
			Prev   string `json:"prev_hash"`
			Digest string `json:"detail_sha256"`
			Text   string `json:"detail_text"`
		}
		if err := json.Unmarshal([]byte(line), &e); err != nil || strings.ContainsFunc(strings.TrimSuffix(line, "\n"), unicode.IsControl) {
			t.Fatalf("%q: %v", line, err)
		}
		if e.Text != "" {
			e.Detail = []byte(e.Text)
		}
		if e.DetailDigest() != e.Digest || e.Sum(e.Prev, e.Digest) != e.Hash {
			t.Errorf("the hash does not follow from %s", line)
		}
		seqs = append(seqs, gjson.Get(line, "seq").Raw)
	}
	return seqs
}

func TestExportSelectsAsSQLDoesAndEachLineProvesItself(t *testing.T) {
	t.Parallel()
	r := seededLog(t, 20, 4200) // more than two batches
	for where, filter := range map[string][]string{
		"1":                  nil,
		"ref = 'h3'":         {"H3"},
		"kind = 'delivered'": {"--kind", "Delivered"},
		"at < '2000'":        {"--until", "1999-12"},
		"actor = 'cursor' AND action = 'get_handoff' AND outcome = 'ok'": {"--actor", "Cursor", "--action", "get_handoff", "--outcome", "ok", "--since", "2000-01"},
	} {
		want := r.Strings("SELECT seq FROM audit_events WHERE " + where + " ORDER BY seq")
		if got := checkExportedHashes(t, r.Run(append([]string{"audit", "export"}, filter...)...).OK().Stdout); !slices.Equal(got, want) {
			t.Errorf("%v gave %d events, want %d", filter, len(got), len(want))
		}
	}
	if n := r.Int("SELECT count(*) FROM audit_events WHERE kind = 'call' AND action = 'export_audit' AND outcome = 'ok'"); n != 5 {
		t.Errorf("%d exports are logged, want 5", n)
	}
}

func TestExportedCSVHasNoFormulaOrControlCharacter(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Connect(rig.Host{Name: "=cmd|' /C calc'!A0"}).
		Call("search_handoffs", rig.Args{"query": "\x1b[2J\u009b, \"x\"", "limit": "many"}).Fails("invalid_input")
	out := r.Run("audit", "export", "--format", "CSV", "--action", "search_handoffs").OK().Stdout
	rows, err := csv.NewReader(strings.NewReader(out)).ReadAll()
	if err != nil || len(rows) != 2 || rows[0][4] != "actor" || rows[1][4] != "'=cmd|' /C calc'!A0" ||
		!strings.Contains(out, "[2J") || strings.ContainsAny(out, "\x1b\u009b") {
		t.Errorf("exported %q (%v)", out, err)
	}
}

func TestExportFailsUnlessItIsLoggedAndWritten(t *testing.T) {
	t.Parallel()
	r := seededLog(t, 2, 50)
	unwritable, err := os.Open(os.DevNull)
	if err != nil {
		t.Fatal(err)
	}
	defer unwritable.Close()
	cmd := r.Command("audit", "export")
	cmd.Stdout = unwritable
	if out := r.Launch(cmd).Wait().Exits(1); !strings.Contains(out.Stderr, "incomplete") {
		t.Errorf("stderr has %q", out.Stderr)
	}
	mustExec(t, r, "CREATE TRIGGER full BEFORE INSERT ON audit_events WHEN NEW.kind = 'call' BEGIN SELECT RAISE(ABORT, 'full'); END")
	r.Run("audit", "export").Exits(1)
	mustExec(t, r, "CREATE TRIGGER fuller BEFORE INSERT ON audit_events BEGIN SELECT RAISE(ABORT, 'full'); END")
	if out := r.Run("audit", "export").Exits(1); out.Stdout != "" {
		t.Error("events left with nothing on record")
	}
}

func TestFollowHasNoGapOrRepeat(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := r.MCP()
	follower := r.Start("audit", "list", "--follow", "--json", "--action", "List_Handoffs", "--limit", "200")
	calls := 0
	for afterFirstLine := 0; afterFirstLine < 20; calls++ {
		if s.Call("list_handoffs", nil).OK(); follower.Stdout() != "" || calls > 150 {
			afterFirstLine++
		}
	}
	rig.Eventually(t, "every call is shown", func() bool { return strings.Count(follower.Stdout(), "\n") >= calls })
	var got []string
	for line := range strings.Lines(follower.Signal(os.Interrupt).Wait().OK().Stdout) {
		got = append(got, gjson.Get(line, "seq").Raw)
	}
	if want := r.Strings("SELECT seq FROM audit_events WHERE action = 'list_handoffs' ORDER BY seq"); !slices.Equal(got, want) {
		t.Errorf("followed %v, want %v", got, want)
	}
}

func TestFollowFromAnEmptyLogMissesNothing(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	follower := r.Start("audit", "list", "--follow", "--json")
	rig.Eventually(t, "its own call", func() bool { return strings.HasSuffix(follower.Stdout(), "\n") })
	follower.Signal(os.Interrupt).Wait().OK().Has("seq", 1).Has("action", "get_audit_log")
}
