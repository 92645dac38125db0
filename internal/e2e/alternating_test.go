package e2e

import (
	"testing"
	"time"

	"handoffd/fakeapi"
	"handoffd/internal/testkit/rig"
)

func TestAServiceThatAlternatesIsNewsOnce(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := r.MCP()
	id := s.File(rig.Need(1))
	r.API.Advance(id, fakeapi.Routed)
	routed := r.API.Handoffs()[0]
	other := routed
	other.Status = "on_hold"
	other.Verdict = "under review"
	other.RoutedAt = time.Time{}
	serve := func(record fakeapi.Handoff) {
		r.API.Edit(id, func(h *fakeapi.Handoff) { *h = record })
		s.Call("get_handoff_status", aboutHandoff(id).With("refresh", true)).Has("status", record.Status)
	}
	alternate := func(times int) {
		for range times {
			serve(routed)
			serve(other)
		}
	}
	const changes = "SELECT count(*) FROM audit_events WHERE kind <> 'call'"

	alternate(2)
	s.Call("update_handoff", aboutHandoff(id).With("acknowledged", true)).Has("unread", false)
	alternate(1)
	before := r.Int(changes)
	alternate(5)
	if after := r.Int(changes); after != before {
		t.Errorf("the log grew from %d changes to %d", before, after)
	}
	s.Call("get_handoff", aboutHandoff(id)).Has("unread", false)
	r.Run("audit", "verify").OK()
	serve(routed)
	r.Run("audit", "verify").OK()

	mustExec(t, r, "UPDATE handoffs SET status = 'forged'")
	wantWords(t, r.Run("audit", "verify", "--json").Stdout, "about its status")
	mustExec(t, r, "UPDATE handoffs SET status = ?", routed.Status)
	r.Terminal("erase", "h1").Answer("rase", "y").Wait().OK()
	r.Run("audit", "verify").OK()

	other.Status = "cancelled"
	serve(other)
	s.Call("get_handoff", aboutHandoff(id)).Has("unread", true)
}
