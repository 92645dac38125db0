package e2e

import (
	"strings"
	"testing"

	"handoffd/internal/testkit/rig"
)

// Each case asks for an approval about ref, and returns what ends it.
var approvalEndings = map[string]struct {
	ref, words string
	ask        func(t *testing.T, r *rig.Rig, s *rig.Session) (end func())
}{
	"a denied archive": {"h1", "still wanted by Zoltan", func(_ *testing.T, r *rig.Rig, s *rig.Session) func() {
		approval := endingAskToArchive(s)
		return func() { r.Terminal("deny", approval, "--reason", "still wanted by Zoltan").Wait().OK() }
	}},
	"an approved archive": {"h1", "Approved and done", func(_ *testing.T, r *rig.Rig, s *rig.Session) func() {
		approval := endingAskToArchive(s)
		return func() { approveAtTerminal(r, approval).OK() }
	}},
	"an expired archive": {"h1", "expired", func(t *testing.T, r *rig.Rig, s *rig.Session) func() {
		endingAskToArchive(s)
		return func() { expireApprovals(t, r) }
	}},
	"an approved link": {"h1", "Approved and done", func(t *testing.T, r *rig.Rig, s *rig.Session) func() {
		id := flightLost(r, s, rig.Need(1))
		mustExec(t, r, "UPDATE handoffs SET sent_at = '2020-01-01T00:00:00.000Z'")
		approval := linkFirst(s, id).Fails("confirmation_required").Get("error.approval_id").Str
		return func() { approveAtTerminal(r, approval).OK() }
	}},
	"a draft that a link voids": {"h2", "h1 has turned out to be filed", func(_ *testing.T, r *rig.Rig, s *rig.Session) func() {
		id := endingAskToRefile(r, s)
		return func() { r.Terminal("update", "h1", "--link", id).Wait().OK() }
	}},
	"an expired draft": {"h2", "expired", func(t *testing.T, r *rig.Rig, s *rig.Session) func() {
		endingAskToRefile(r, s)
		return func() { expireApprovals(t, r) }
	}},
}

func endingAskToArchive(s *rig.Session) (approval string) {
	s.File(rig.Need(1))
	return s.Call("archive_handoff", aboutHandoff("h1")).Fails("confirmation_required").Get("error.approval_id").Str
}

// endingAskToRefile leaves h1 unconfirmed and its rewording h2 waiting. It returns the id that h1 has at the service.
func endingAskToRefile(r *rig.Rig, s *rig.Session) (id string) {
	id = flightLost(r, s, flightNeed("The invoice export times out after a minute"))
	askToFile(s, flightNeed("No invoice can be downloaded today").With("allow_duplicate", true))
	return id
}

func TestWhoeverAskedHearsHowAnApprovalEnded(t *testing.T) {
	t.Parallel()
	for name, c := range approvalEndings {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			s := r.MCP()
			end := c.ask(t, r, s)
			wait := rig.Args{"after_seq": r.Int("SELECT max(seq) FROM audit_events")}
			end()
			for _, args := range []rig.Args{wait.With("handoff_id", c.ref), wait} {
				waited := s.Call("wait_for_handoff", args).OK().Has("changed", true)
				wantWords(t, waited.Get("next_step").Str, c.words)
			}
			s.Close()

			s = r.MCP()
			wantWords(t, s.Call("get_next_actions", nil).OK().Get(listedAs(c.ref, "why")).Str, c.words)
			s.Call("update_handoff", aboutHandoff(c.ref).With("acknowledged", true)).OK()
			if next := s.Call("get_next_actions", nil).OK().Text(); strings.Contains(next, c.words) {
				t.Errorf("it is still told after it was acknowledged: %s", next)
			}
		})
	}
}
