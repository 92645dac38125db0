package e2e

import (
	"encoding/json"
	"errors"
	"testing"
	"time"

	"handoffd/fakeapi"
	"handoffd/internal/audit"
	"handoffd/internal/null"
	"handoffd/internal/testkit/rig"
	"handoffd/store"
)

func TestEveryWayOfAddingANoteStoresItWhole(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.API.SetMaxOpen(fakeapi.Unlimited)
	s, n := r.MCP(), 0
	for _, c := range []struct {
		additions []string
		want      string
	}{
		{[]string{"Still 401", "Works now", "Still 401"}, "Still 401\n\nWorks now\n\nStill 401"},
		{[]string{"make smoke", "Do NOT run this:\nmake smoke"}, "make smoke\n\nDo NOT run this:\nmake smoke"},
		{[]string{"Still 401", "Works now", "Works now"}, "Still 401\n\nWorks now"},
		{[]string{"Still 401", "Works now", "Still 401\n\nWorks now\nBut slowly"}, "Still 401\n\nWorks now\nBut slowly"},
	} {
		for _, tool := range []string{"update_handoff", "find_specialist"} {
			n++
			need := rig.Need(n)
			about := aboutHandoff(s.File(need.With("notes", c.additions[0])))
			args := map[string]rig.Args{"update_handoff": about, "find_specialist": need}[tool]
			for _, notes := range c.additions[1:] {
				s.Call(tool, args.With("notes", notes)).OK()
			}
			s.Call("get_handoff", about).OK().Has("notes", c.want)
		}
	}
}

func TestCarryingOutAnApprovalAddsNoNotes(t *testing.T) {
	t.Parallel()
	for argument, want := range map[string]string{"notes": "Still 401\n\nWorks now", "replace_notes": "Works now"} {
		t.Run(argument, func(t *testing.T) {
			r := filingAt(t, "high")
			s := r.MCP()
			approval := askToFile(s, rig.Need(1).With("notes", "Still 401"))
			s.Call("update_handoff", aboutHandoff("h1").With(argument, "Works now")).OK()
			approveAtTerminal(r, approval).OK()
			s.Call("get_handoff", aboutHandoff("h1")).OK().Has("state", "pending").Has("notes", want)
		})
	}
}

func TestNotesStayWithTheirOwnHandoff(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := r.MCP()
	first := flightNeed("The invoice export times out after a minute")
	r.API.Inject(fakeapi.Fault{Route: fakeapi.Needs, Times: 1, Status: 400})
	s.Call("find_specialist", first.With("notes", "first")).Fails("service_rejected")
	s.File(first.With("gap_summary", "The invoice export times out after one minute").With("notes", "second"))
	wantRows(t, r, "SELECT text FROM notes ORDER BY id", "first second")
}

func TestALogInWhichChecksMovedStillVerifies(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := r.MCP()
	r.API.Inject(fakeapi.Fault{Route: fakeapi.Needs, Status: 400})
	s.Call("find_specialist", rig.Need(1).With("acceptance_criteria", []string{"fast", "right"})).Fails("service_rejected")
	s.Call("record_check", aboutHandoff("h1").With("criterion", 1).With("passed", true)).OK()
	s.Close().OK()

	// What format 2 wrote when the need came again with its criteria in another order.
	again, _ := json.Marshal(rig.Args{"checks_moved": true, "body": rig.Args{
		"gap_summary": rig.Need(1)["gap_summary"], "acceptance_criteria": []string{"right", "fast"},
		"deadline": r.Text("SELECT deadline FROM handoffs"),
	}})
	event := audit.Event{
		At: null.At(time.Now()), Kind: audit.NeedDrafted, Via: "mcp", Ref: "h1",
		Account: null.Text(r.Text("SELECT account FROM handoffs")), Detail: again,
	}
	db := store.New(r.DBPath())
	if err := errors.Join(db.Write(func(tx *store.Tx) error { return tx.Append(&event) }), db.Close()); err != nil {
		t.Fatal(err)
	}
	mustExec(t, r, `UPDATE handoffs SET state = 'draft', acceptance_criteria = '["right","fast"]'`)
	wantWords(t, r.Run("audit", "verify", "--json").Exits(1).Get("problem").Str, "checks")
	mustExec(t, r, "UPDATE checks SET criterion = 2")
	intact(t, r)
}
