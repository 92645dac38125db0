package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"handoffd/fakeapi"
	"handoffd/internal/testkit/rig"
	"handoffd/internal/testkit/testenv"
)

// passCheck returns the arguments that pass one of h1's criteria.
func passCheck(criterion int) rig.Args {
	return aboutHandoff("h1").With("criterion", criterion).With("passed", true).With("evidence", "200 OK")
}

// wantStanding asks each tool, resource and command where h1 stands, and returns what `show` prints.
func wantStanding(t *testing.T, r *rig.Rig, s *rig.Session, standing, turn string) string {
	t.Helper()
	h1 := aboutHandoff("h1")
	s.Call("get_handoff_status", h1).Has("tracking.standing", standing).Has("tracking.turn", turn)
	details := s.Call("get_handoff", h1).Has("standing", standing).Has("turn", turn)
	s.Call("list_handoffs", nil).Has(`handoffs.#(ref=="h1").standing`, standing).Has(`handoffs.#(ref=="h1").turn`, turn)
	s.Call("wait_for_handoff", h1.With("timeout_seconds", 0)).Has("handoff.standing", standing)
	s.Read("handoffd://handoffs/h1/timeline").Has("standing", standing).Has("turn", turn)
	next := s.Call("get_next_actions", nil)
	if turn != "nobody" {
		next.Has("actions.0.standing", standing).Has("actions.0.turn", turn)
		if next.Get("actions.0.call").Exists() != (turn == "agent") {
			t.Errorf("on the %s's turn: %s", turn, next.Text())
		}
	}
	shown := r.Run("show", "h1").OK().Stdout
	wantWords(t, shown, details.Get("headline").Str, details.Get("next_step").Str)
	return shown
}

func TestTheStandingFollowsANeedThroughItsLife(t *testing.T) {
	t.Parallel()
	r := rig.New(t).With("HANDOFFD_MAX_AGE=0s")
	s := r.MCP()
	id := s.File(rig.Need(1).With("acceptance_criteria", []string{"it answers 200", "it is fast"}))
	wantStanding(t, r, s, "awaiting_routing", "service")
	waited := s.Call("wait_for_handoff", rig.Args{"timeout_seconds": 0})
	wantWords(t, waited.Get("next_step").Str, "other work")

	s.Call("record_check", passCheck(1)).Has("check.before_delivery", true).Has("unchecked", "[1,2]")
	r.API.Edit(id, func(h *fakeapi.Handoff) { h.Status = "cancelled" })
	wantWords(t, wantStanding(t, r, s, "awaiting_routing", "person"), `status is "cancelled"`)

	unneeded := aboutHandoff("h1").With("no_longer_needed", true)
	wantWords(t, s.Call("update_handoff", unneeded).Get("next_step").Str, "handoffd message h1")
	s.Call("update_handoff", unneeded).Has("changed", "[]")
	wantStanding(t, r, s, "no_longer_needed", "person")
	r.API.Advance(id, fakeapi.Delivered)
	wantWords(t, wantStanding(t, r, s, "no_longer_needed", "person"), "but delivered")
	s.Call("update_handoff", unneeded.With("no_longer_needed", false)).Has("changed", `["no_longer_needed"]`)

	wantWords(t, wantStanding(t, r, s, "awaiting_checks", "agent"), "passed before delivery")
	s.Call("record_check", passCheck(2).With("passed", false)).Has("failed", "[2]").Has("unchecked", "[1]")
	wantStanding(t, r, s, "deliverable_due", "person")
	r.API.Advance(id, fakeapi.Concluded)
	wantWords(t, wantStanding(t, r, s, "dispute_due", "person"), "although criterion 2 failed")
	s.Call("get_handoff", aboutHandoff("h1")).Has("conflict", true).Has("timing", "in_time")
	s.Call("update_handoff", unneeded).Fails("invalid_input")
	s.Call("update_handoff", aboutHandoff("h1").With("acknowledged", true)).OK()
	wantStanding(t, r, s, "dispute_due", "person")
	r.Run("audit", "verify").OK()
}

func TestANeedWhoseSenderDiedIsUnconfirmedOnReading(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := r.MCP()
	s.File(rig.Need(1))
	s.Close().OK()
	const strand = "UPDATE handoffs SET state = 'sending', handoff_id = NULL, poll_at = NULL, alarm_at = created_at"
	mustExec(t, r, strand)
	r.Run("next", "--json").Has("actions.0.reason", "unconfirmed").Has("actions.0.turn", "person").Has("more", 0)
	r.Run("status", "h1", "--json").Has("tracking.state", "unconfirmed")
	r.Run("list", "--state", "unconfirmed", "--json").Has("handoffs.#.state", `["unconfirmed"]`)
	r.Run("list", "--state", "sending", "--json").Has("handoffs", "[]")
	reworded := r.Run("file", "--json", "--summary", rig.Need(1)["gap_summary"].(string), "--criterion", "another",
		"--deadline", "2d")
	reworded.Has("error.state", "unconfirmed").Has("error.open.#.state", `["unconfirmed"]`)
	r.MCP().Call("find_specialist", rig.Need(1)).Fails("outcome_unknown").Has("error.state", "unconfirmed")
	r.RunInput(r.Agent.Key, "login").OK()
	r.Run("logout", "--json").OK().Has("open.#.state", `["unconfirmed"]`)
}

// wantShortEnough fails the test if a list of five idle needs is too dear to read on every call.
func wantShortEnough(t *testing.T, list string) {
	t.Helper()
	if size := utf8.RuneCountInString(list); size > 3000 {
		t.Errorf("%d characters: %s", size, list)
	}
}

func TestFiveIdleNeedsAreShort(t *testing.T) {
	t.Parallel()
	r := rig.New(t).With("HANDOFFD_MAX_AGE=0s")
	s := r.MCP()
	var ids []string
	for n := range 5 {
		ids = append(ids, s.File(rig.Need(n).
			With("gap_summary", fmt.Sprint(n, strings.Repeat("界\"", 249))).
			With("notes", strings.Repeat("note ", 3000)).
			With("project", strings.Repeat("p", 1000)).
			With("allow_duplicate", true)))
	}
	for _, stage := range []fakeapi.Stage{fakeapi.Routed, fakeapi.Accepted} {
		for _, id := range ids {
			r.API.Advance(id, stage)
		}
		next := s.Call("get_next_actions", nil).Has("actions.#", 5).Has("actions.#.call", "[]")
		wantShortEnough(t, next.Text())
	}
	s.Close().OK()
	for _, persons := range []string{"deadline = created_at", "no_longer_needed_at = created_at",
		"no_longer_needed_at = NULL, state = 'unconfirmed', handoff_id = NULL"} {
		mustExec(t, r, "UPDATE handoffs SET poll_at = NULL, "+persons)
		next := r.Run("next", "--json").Has("actions.4.turn", "person")
		wantShortEnough(t, next.Get("actions|@ugly").Raw)
	}
}

func TestTheCallersProjectComesFirst(t *testing.T) {
	t.Parallel()
	r := rig.New(t).With("HANDOFFD_MAX_AGE=0s")
	shop := filepath.Join(r.UserHome, "shop")
	r.WriteFile(filepath.Join(shop, "README"), "")
	s := r.Under(testenv.Program(t, "sh"), "-c", `cd "$0" && exec "$@"`, shop).MCP()
	r.API.Advance(s.File(rig.Need(1).With("project", "/srv/billing")), fakeapi.Delivered)
	s.File(rig.Need(2))
	next := s.Call("get_next_actions", nil).Has("actions.#.ref", `["h2","h1"]`).Has("unread", 1)
	next.Has("actions.1.turn", "other_project").Has("actions.1.project", "billing").Has("actions.#.call", "[]")
	s.Call("get_next_actions", rig.Args{"limit": 1}).Has("actions.#.ref", `["h2"]`).Has("more", 1)
	filtered := s.Call("get_next_actions", rig.Args{"project": " Billing "}).Has("actions.#.ref", `["h1"]`)
	filtered.Has("actions.0.call.tool", "record_check").Has("more", 0).Has("unread", 1)
	s.Call("get_next_actions", rig.Args{"project": "none"}).Has("actions", "[]").Has("more", 0).Has("unread", 0)
}

func TestAnUnfiledNeedIsListedUntilItIsFiledOrDropped(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.API.SetMaxOpen(1)
	s := r.MCP()
	s.File(rig.Need(1))
	for n := 2; n <= 5; n++ {
		s.Call("find_specialist", rig.Need(n).With("notes", strings.Repeat("note ", 3000))).Fails("service_rejected")
	}
	s.Call("get_next_actions", rig.Args{"limit": 1}).Has("actions.0.reason", "not_filed").Has("more", 4)
	s.Call("update_handoff", aboutHandoff("h3").With("acknowledged", true)).Has("standing", "not_filed")
	s.Call("update_handoff", aboutHandoff("h4").With("no_longer_needed", true)).Has("standing", "dropped")
	mustExec(t, r, "UPDATE handoffs SET deadline = created_at WHERE ref = 'h5'")
	next := s.Call("get_next_actions", nil).Has("actions.#.ref", `["h2","h3","h1"]`).Has("more", 0)
	s.Call("update_handoff", aboutHandoff("h3").With("no_longer_needed", true)).OK()
	list := r.Run("list", "--state", "rejected").OK().Stdout
	if table, _, _ := strings.Cut(list, "Add --state all"); strings.Contains(table, " in ") {
		t.Errorf("a need that was not filed is due:\n%s", list)
	}

	r.API.Advance(next.Get("actions.2.handoff_id").Str, fakeapi.Concluded)
	r.Run("poll").OK()
	makeSuggestedCall(s, "h2").OK().Has("tracking.ref", "h2")
	s.Call("get_next_actions", nil).Has("actions.#.reason", `["unread","waiting"]`).Has("more", 0)
}

func TestASuggestedFilingIsNeverCut(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.API.Inject(fakeapi.Fault{Route: fakeapi.Needs, Status: 404})
	s := r.MCP()
	var criteria []string
	for n := range 20 {
		criteria = append(criteria, fmt.Sprint(n, strings.Repeat(" word", 39)))
	}
	for n := range 6 {
		s.Call("find_specialist", rig.Need(n).With("acceptance_criteria", criteria)).Fails("service_rejected")
	}
	next := s.Call("get_next_actions", nil)
	if shown := next.Get("actions.#").Int(); shown == 0 || shown+next.Get("more").Int() != 6 {
		t.Errorf("%d are shown, and %s more", shown, next.Get("more"))
	}
	for _, listed := range next.Get("actions.#.call.arguments.acceptance_criteria").Array() {
		if last := gjson.Get(listed.Raw, "19").Str; last != criteria[19] {
			t.Errorf("the last criterion is %q", last)
		}
	}
}

func TestAnEarlyCheckCountsForNoCriterionOfARefiledNeed(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.API.Inject(fakeapi.Fault{Route: fakeapi.Needs, Status: 400, Times: 1})
	s := r.MCP()
	need := rig.Need(1)
	s.Call("find_specialist", need.With("acceptance_criteria", []string{"one", "two"})).Fails("service_rejected")
	s.Call("record_check", passCheck(1)).OK()
	r.API.Advance(s.File(need.With("acceptance_criteria", []string{"two", "One"})), fakeapi.Delivered)
	r.Run("poll").OK()
	shown := s.Call("get_handoff", aboutHandoff("h1")).Has("checks.#.criterion", "[1]").Has("checks.0.before_delivery", true)
	wantWords(t, shown.Get("headline").Str, "criteria 1, 2 to check")
	r.Run("audit", "verify").OK()
}

func TestARepeatDuringAnOutageIsStale(t *testing.T) {
	t.Parallel()
	r := rig.New(t).With("HANDOFFD_MAX_AGE=0s")
	s := r.MCP()
	s.File(rig.Need(1))
	s.Call("find_specialist", rig.Need(1)).Has("tracking.duplicate", true).Has("tracking.stale", false)
	r.API.Inject(fakeapi.Fault{Status: 503})
	s.Call("find_specialist", rig.Need(1)).Has("tracking.duplicate", true).Has("tracking.stale", true)
}

func TestADraftThatIsNoLongerNeededIsNeverSent(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Config("[risk]\nfind_specialist = \"high\"\n")
	s := r.MCP()
	s.Call("find_specialist", rig.Need(1)).Fails("confirmation_required")
	wantStanding(t, r, s, "awaiting_approval", "person")
	s.Call("update_handoff", aboutHandoff("h1").With("no_longer_needed", true)).OK()
	wantStanding(t, r, s, "dropped", "nobody")
	s.Call("get_next_actions", nil).Has("actions", "[]").Has("more", 0).Has("unread", 0)
	if state := r.Text("SELECT state FROM approvals"); state != "void" {
		t.Errorf("its approval is %s", state)
	}
}

func TestNextSaysAtATerminalThatNothingIsOpen(t *testing.T) {
	t.Parallel()
	wantWords(t, rig.New(t).Terminal("next").Wait().Stdout, "Nothing is open")
}
