package e2e

import (
	"testing"

	"handoffd/fakeapi"
	"handoffd/internal/testkit/rig"
)

// lostFiling files h1 and loses the reply. It returns the id that the service gave it.
func lostFiling(t *testing.T) (r *rig.Rig, s *rig.Session, id string) {
	t.Parallel()
	r = rig.New(t)
	s = r.MCP()
	r.API.Inject(fakeapi.Fault{Route: fakeapi.Needs, Times: 1, After: true, Cut: true})
	s.Call("find_specialist", rig.Need(1)).Fails("outcome_unknown")
	return r, s, r.API.Handoffs()[0].ID
}

func linkFirst(s *rig.Session, id string) rig.Result {
	return s.Call("update_handoff", rig.Args{"handoff_id": "h1", "link_handoff_id": id})
}

func TestALinkWhoseTimeDoesNotFitNeedsAPerson(t *testing.T) {
	r, s, id := lostFiling(t)
	mustExec(t, r, "UPDATE handoffs SET sent_at = '2020-01-01T00:00:00.000Z'")
	r.API.Advance(id, fakeapi.Concluded)
	refusal := linkFirst(s, id).Fails("confirmation_required")
	wantWords(t, refusal.Get("error.message").Str, "sent at 2020-01-01", "it is concluded", "does not fit")
	rowsAre(t, r, "SELECT state FROM handoffs", "unconfirmed")
	rowsAre(t, r, "SELECT count(*) FROM audit_events WHERE kind = 'need_linked'", "0")
	approval := refusal.Get("error.approval_id").Str
	wantWords(t, approveAtTerminal(r, approval).OK().Stdout,
		"Link h1 to the ConnexAgents id "+id+"?", "does not fit", "Approved and done")
	rowsAre(t, r, "SELECT state, handoff_id FROM handoffs", "concluded|"+id)
	rowsAre(t, r, "SELECT approval FROM audit_events WHERE kind = 'need_linked'", approval)
}

func TestAWrongLinkIsUndone(t *testing.T) {
	r, s, id := lostFiling(t)
	const wrong = "00000000-0000-4000-8000-000000000001"
	r.API.Add(r.Agent, wrong)
	r.API.Advance(wrong, fakeapi.Concluded)
	note := linkFirst(s, wrong).OK().Get("note").Str
	wantWords(t, note, r.Text("SELECT detected_at FROM handoffs"), r.Text("SELECT sent_at FROM handoffs"), "concluded")
	wantWords(t, linkFirst(s, id).Fails("invalid_input").Get("error.message").Str, "none")

	r.Run("update", "h1", "--link", " None", "--json").OK().Has("changed.0", "link_handoff_id")
	linkFirst(s, "none").OK().Has("changed.#", 0)
	s.Call("find_specialist", rig.Need(1)).Fails("outcome_unknown")
	rowsAre(t, r, "SELECT state, handoff_id, verdict, poll_at FROM handoffs", "unconfirmed|||")
	rowsAre(t, r, "SELECT outcome, handoff_id, detected_at FROM filings", "unconfirmed||")
	rowsAre(t, r, "SELECT count(*) FROM stage_durations", "0")
	r.Run("audit", "verify").OK()

	r.API.Advance(id, fakeapi.Routed)
	linkFirst(s, id).OK()
	rowsAre(t, r, "SELECT outcome, handoff_id FROM filings", "linked|"+id)
	rowsAre(t, r, "SELECT count(*) FROM handoff_timeline WHERE kind = 'routed'", "2")
	r.Run("audit", "verify").OK()

	linkFirst(s, "none").OK()
	r.Terminal("erase", "h1").Answer("[y/N]", "y").Wait().OK()
	r.Run("audit", "verify").OK()
}

func TestOnlyALinkCanBeUndone(t *testing.T) {
	t.Parallel()
	s := rig.New(t).MCP()
	s.File(rig.Need(1))
	linkFirst(s, "none").Fails("invalid_input")
}
