package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"handoffd/fakeapi"
	"handoffd/internal/testkit/rig"
)

func says(t *testing.T, text, want string) {
	t.Helper()
	if !strings.Contains(text, want) {
		t.Errorf("no %q in %s", want, text)
	}
}

func TestADialogOvertakenByTheTerminalGetsTheFiledNeed(t *testing.T) {
	r := filingAt(t, "high")
	asked, answer := make(chan struct{}), make(chan string)
	s := r.Connect(rig.Host{Protocol: rig.Handshake, Elicit: func(gjson.Result) string { close(asked); return <-answer }})
	call := s.Go("find_specialist", rig.Need(1))
	<-asked
	approveAtTerminal(r, r.Text("SELECT id FROM approvals")).OK()
	answer <- `{"action":"decline"}`
	call.Wait().OK().Has("tracking.state", "pending").Has("tracking.duplicate", "true")
	needsSent(t, r, 1)
}

func TestARefAndItsUUIDShareOneApproval(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := r.MCP()
	s.File(rig.Need(1))
	id := s.Call("archive_handoff", rig.Args{"handoff_id": "h1"}).Fails("confirmation_required").Get("error.approval_id").Str
	s.Call("archive_handoff", rig.Args{"handoff_id": r.API.Handoffs()[0].ID}).Has("error.approval_id", id)
}

func TestACheckFromBeforeTheDeliveryDoesNotCountForIt(t *testing.T) {
	t.Parallel()
	r := rig.New(t).With("HANDOFFD_MAX_AGE=0s")
	s := r.MCP()
	s.File(rig.Need(1))
	at := s.Call("record_check", rig.Args{"handoff_id": "h1", "criterion": 1, "passed": false}).OK().Get("check.at").Str
	rig.Eventually(t, "a later millisecond", func() bool { return rig.In(0) > at })
	r.API.Advance(r.API.Handoffs()[0].ID, fakeapi.Delivered)
	s.Call("get_next_actions", nil).OK().Has("actions.0.turn", "agent").Has("actions.0.call.tool", "record_check")
	s.Call("update_handoff", rig.Args{"handoff_id": "h1", "acknowledged": true}).OK().Has("unread", false)
}

func TestLinkingLeavesATrackedCopyItsOwnNotes(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := r.MCP()
	r.API.Inject(fakeapi.Fault{Route: fakeapi.Needs, After: true, Status: http.StatusBadGateway})
	s.Call("find_specialist", rig.Need(1).With("notes", "first")).Fails("outcome_unknown")
	id := r.API.Handoffs()[0].ID
	s.Call("get_handoff_status", rig.Args{"handoff_id": id}).OK().Has("tracking.ref", "h2")
	s.Call("update_handoff", rig.Args{"handoff_id": id, "notes": "second"}).OK()
	s.Call("update_handoff", rig.Args{"handoff_id": "h1", "link_handoff_id": id}).OK()
	s.Call("get_handoff", rig.Args{"handoff_id": id}).OK().Has("ref", "h1").Has("notes", "first")
	s.Call("get_handoff", aboutHandoff("h2")).OK().Has("archived", true).Has("notes", "second")
}

func TestVerifyingAgainBlamesTheSameCut(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	for range 6 {
		r.Run("list").OK()
	}
	mustExec(t, r, "DROP TRIGGER audit_no_delete; DELETE FROM audit_events WHERE seq > 3")
	for range 3 {
		r.Run("audit", "verify", "--json").Exits(1).Has("bad_seq", "4")
	}
}

func TestWhoApprovedAndWhenItWasSentRestOnTheLog(t *testing.T) {
	r := filingAt(t, "high")
	approveAtTerminal(r, askToFile(r.MCP(), rig.Need(1))).OK()
	const who = "SELECT requested_by || ' ' || approved_by || ' ' || approved_via FROM filings"
	before := r.Text(who)
	mustExec(t, r, "UPDATE approvals SET decided_by = 'x', requested_by = 'y'; UPDATE handoffs SET sent_at = '2020-01-01T00:00:00.000Z'")
	rowsAre(t, r, who, before)
	says(t, r.Run("audit", "verify").Exits(1).Stdout, "sent_at")
}

func TestAGrantDoesNotCoverARiskRaisedSince(t *testing.T) {
	r := filingAt(t, "high")
	s := r.MCP()
	id := askToFile(s, rig.Need(1))
	s.Close()
	approveAtTerminal(r.Keyless(), id).OK()
	r.Config("[risk]\nfind_specialist = 'critical'")
	r.Start("daemon")
	rig.Eventually(t, "a new approval", func() bool { return r.Int("SELECT count(*) FROM approvals") == 2 })
	rowsAre(t, r, "SELECT risk || ' ' || state FROM approvals ORDER BY rowid", "high void", "critical pending")
	needsSent(t, r, 0)
}
