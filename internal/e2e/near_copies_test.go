package e2e

import (
	"fmt"
	"strings"
	"testing"

	"handoffd/internal/testkit/rig"
)

// fileAfterATooLongAttempt files a need, and returns the seq of the refused call that it was cut down from.
func fileAfterATooLongAttempt(r *rig.Rig) string {
	s := r.MCP()
	first := "Uploads to the " + eraseWord + " billing endpoint really do fail with status 500 since Monday. "
	edited := "Uploads to the " + eraseWord + " billing endpoint fail with status 500 since Monday"
	first += strings.Repeat("at frame. ", 600)
	s.Call("find_specialist", rig.Need(3).With("gap_summary", first)).Fails("invalid_input")
	s.Call("search_handoffs", rig.Args{"query": "which endpoint gives the status of a billing run", "limit": "many"}).
		Fails("invalid_input")
	s.File(rig.Need(1).With("gap_summary", edited))
	return r.Text("SELECT seq FROM audit_events WHERE action = 'find_specialist' AND outcome = 'invalid_input'")
}

func TestEraseOffersNearCopies(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	fileAfterATooLongAttempt(r)
	out := r.Terminal("erase", "h1").Answer("Erase? [y/N]", "y").Answer("too? [y/N]", "y").Wait().OK()
	if !strings.Contains(out.Stdout, "find_specialist") || strings.Contains(out.Stdout, "search_handoffs") {
		t.Errorf("it should list the refused filing alone: %s", out.Stdout)
	}
	checkErased(t, r)
}

func TestEraseNamesTheNearCopiesThatItLeaves(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	seq := fileAfterATooLongAttempt(r)
	out := r.Terminal("erase", "h1", "--json").Answer("Erase? [y/N]", "y").Answer("too? [y/N]", "n").Wait().OK()
	if !strings.Contains(out.Stdout, fmt.Sprintf(`"near_copies":[{"seq":%s,`, seq)) || len(r.FilesWith(eraseStem)) == 0 {
		t.Errorf("it should name and keep event %s: %s", seq, out.Stdout)
	}
	eraseAtTerminal(r, "--seq", seq).OK()
	checkErased(t, r)
}

func TestEraseTakesNearCopiesByAFlag(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	seq := fileAfterATooLongAttempt(r)
	if out := r.Terminal("erase", "--seq", seq, "--dry-run").Wait().OK(); !strings.Contains(out.Stdout, "still in h1") {
		t.Errorf("it should name the handoff that holds a near copy: %s", out.Stdout)
	}
	eraseAtTerminal(r, "h1", "--near-copies").OK()
	checkErased(t, r)
}
