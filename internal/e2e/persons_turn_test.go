package e2e

import (
	"slices"
	"strings"
	"testing"

	"handoffd/fakeapi"
	"handoffd/internal/testkit/rig"
)

func countEvents(r *rig.Rig, kind string) int {
	return r.Int("SELECT count(*) FROM audit_events WHERE kind = ?", kind)
}

func TestAFreedSlotIsNewsOnceAndSendsNothing(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.API.SetMaxOpen(2)
	s := r.MCP()
	open := []string{s.File(rig.Need(1)), s.File(rig.Need(2))}
	s.Call("find_specialist", rig.Need(3)).Fails("service_rejected")
	s.Call("find_specialist", rig.Need(4)).Fails("service_rejected")
	s.Call("update_handoff", aboutHandoff("h3").With("acknowledged", true)).OK()
	s.Call("update_handoff", aboutHandoff("h4").With("no_longer_needed", true)).OK()
	posts := len(r.API.Posts())

	for _, id := range open {
		r.API.Advance(id, fakeapi.Concluded)
		r.Run("poll").OK()
	}
	if told := r.Strings("SELECT ref FROM audit_events WHERE kind = 'slot_free'"); !slices.Equal(told, []string{"h3"}) {
		t.Errorf("slot_free came for %v", told)
	}
	if len(r.API.Posts()) != posts {
		t.Error("a need was sent unasked")
	}
}

func TestThePersonsTurnIsAnnouncedOnceWithItsMessage(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := r.MCP()
	need := rig.Need(1).With("acceptance_criteria", []string{"it answers", "it is fast"}).With("notes", "private")
	id := s.File(need)
	h1 := aboutHandoff(id)
	idle := r.Run("message", "h1").OK()
	if idle.Stdout != "" {
		t.Errorf("there is a message for an idle need: %s", idle.Stdout)
	}
	wantWords(t, idle.Stderr, "nothing to send", "routed")

	r.API.Advance(id, fakeapi.Delivered)
	s.Call("get_handoff_status", h1.With("refresh", true)).OK()
	s.Call("update_handoff", h1.With("deliverable", "private too")).OK()
	s.Call("get_handoff", h1).Has("deliverable", "private too")
	s.Call("update_handoff", h1.With("acknowledged", true)).Has("unread", false)
	check := func(criterion int, passed bool, evidence string, announced int) {
		s.Call("record_check", h1.With("criterion", criterion).With("passed", passed).With("evidence", evidence)).OK()
		if got := countEvents(r, "verdict_due"); got != announced {
			t.Errorf("verdict_due came %d times, want %d", got, announced)
		}
	}
	check(1, true, "200 OK", 0)
	check(2, false, "took 8 s", 1)
	check(2, false, "took 9 s", 1)
	verdict := r.Run("message", "h1").OK().Stdout
	wantWords(t, verdict, id, "criterion 2 failed", "it answers", "200 OK", "it is fast", "took 9 s")
	if strings.Contains(verdict, "private") {
		t.Errorf("the message holds the notes: %s", verdict)
	}

	h2 := aboutHandoff(s.File(rig.Need(2)))
	for range 2 {
		s.Call("update_handoff", h2.With("no_longer_needed", true)).OK()
	}
	if got := countEvents(r, "withdrawal_due"); got != 1 {
		t.Errorf("withdrawal_due came %d times", got)
	}
	r.Run("message", "h2", "--json").OK().Has("purpose", "withdrawal")
	s.Call("get_next_actions", nil).Has("unread", 0)
}

func TestMessageSearchesForALostIDAndChases(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := r.MCP()
	r.API.Inject(fakeapi.Fault{Route: fakeapi.Needs, Cut: true, Times: 1})
	need := rig.Need(1)
	s.Call("find_specialist", need).Fails("outcome_unknown")
	wantWords(t, r.Run("message", "h1").OK().Stdout, r.Text("SELECT sent_at FROM handoffs"),
		need["gap_summary"].(string), need["acceptance_criteria"].([]string)[0])

	id := s.File(rig.Need(2).With("deadline", "3s"))
	rig.Eventually(t, "the deadline", func() bool { return countEvents(r, "deadline_expired") == 1 })
	wantWords(t, r.Run("message", "h2").OK().Stdout, id, "past its deadline")
}
