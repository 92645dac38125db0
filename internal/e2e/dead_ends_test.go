package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"handoffd/fakeapi"
	"handoffd/internal/testkit/rig"
	"handoffd/internal/testkit/testenv"
)

func listedAs(ref, field string) string { return `actions.#(ref=="` + ref + `").` + field }

func makeSuggestedCall(s *rig.Session, ref string) rig.Result {
	call := s.Call("get_next_actions", nil).Get(listedAs(ref, "call"))
	return s.Call(call.Get("tool").Str, call.Get("arguments").Raw)
}

func reworded(need rig.Args) rig.Args {
	return need.With("gap_summary", need["gap_summary"].(string)+" again today")
}

func TestACorrectedNeedIsFiledOnce(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.API.Inject(fakeapi.Fault{Route: fakeapi.Needs, Status: 400, Times: 1})
	s := r.MCP()
	s.Call("find_specialist", rig.Need(1).With("notes", "replay with curl")).Fails("service_rejected")
	next := s.Call("get_next_actions", nil).Has("actions.0.call.fill", `["gap_summary","acceptance_criteria"]`)
	if next.Get("actions.0.call.arguments.gap_summary").Exists() {
		t.Errorf("the refused text is suggested: %s", next.Text())
	}

	id := s.File(reworded(rig.Need(1)))
	s.Call("get_handoff", aboutHandoff("h1")).Has("notes", "replay with curl")
	s.Call("get_handoff", aboutHandoff("h2")).Has("notes", nil)
	r.API.Advance(id, fakeapi.Concluded)
	r.Run("poll").OK()
	wantWords(t, s.Call("get_next_actions", nil).Get(listedAs("h1", "why")).Str, "If not, set no_longer_needed")
	makeSuggestedCall(s, "h1").Fails("invalid_input") // as it stands, it files nothing
	s.Call("update_handoff", aboutHandoff("h1").With("no_longer_needed", true)).Has("standing", "dropped")
	s.Call("get_next_actions", nil).Has("actions.#.ref", `["h2"]`)
	needsSent(t, r, 2)
	r.Run("audit", "verify").OK()
}

func TestANeedWaitsForEachFreeSlot(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.API.SetMaxOpen(2)
	s := r.MCP()
	open := []string{s.File(rig.Need(1)), s.File(rig.Need(2))}
	s.Call("find_specialist", rig.Need(3)).Fails("service_rejected")
	s.Call("find_specialist", rig.Need(4)).Fails("service_rejected")
	for i, ref := range []string{"h3", "h4"} {
		next := s.Call("get_next_actions", nil).Has(listedAs(ref, "turn"), "service")
		next.Has(listedAs(ref, "gap_summary"), rig.Need(3 + i)["gap_summary"])
		if next.Get(listedAs(ref, "call")).Exists() {
			t.Errorf("a call is suggested with no free slot: %s", next.Text())
		}
		r.API.Advance(open[i], fakeapi.Concluded)
		r.Run("poll").OK()
		call := s.Call("get_next_actions", nil).Get(listedAs(ref, "call"))
		tool, args := call.Get("tool").Str, rig.Args(call.Get("arguments").Value().(map[string]any))
		stillOpen := s.Call(tool, args).Fails("possible_duplicate").Has("error.open.#", 1).Get("error.open.0.ref").Str
		s.Call(tool, distinctFrom(args, stillOpen)).Has("tracking.ref", ref)
		if ref == "h3" { // h4 has heard of the same slot, and waits again once it finds that taken
			s.Call("get_next_actions", nil).Has(listedAs("h4", "turn"), "agent")
			s.Call("find_specialist", rig.Need(4)).Fails("service_rejected")
		}
	}
	rowsAre(t, r, "SELECT ref FROM audit_events WHERE kind = 'slot_free' ORDER BY seq", "h3", "h4", "h4")
}

func TestAVoidedDraftGoesBackToTheAgent(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	lost := fileAndLoseTheAnswer(r, rig.Need(1))
	s, need := r.MCP(), reworded(rig.Need(1))
	askToFile(s, need.Regardless())
	r.Run("update", "h1", "--link", lost).OK()
	next := s.Call("get_next_actions", nil).Has(listedAs("h2", "turn"), "agent")
	wantWords(t, next.Get(listedAs("h2", "why")).Str, "h1 has turned out to be filed", "ask again")

	s.Call("find_specialist", need).Fails("possible_duplicate").Has("error.open.#.ref", `["h1"]`)
	s.Call("find_specialist", distinctFrom(need, "h1")).OK().Has("tracking.ref", "h2")
	needsSent(t, r, 2)
	r.Run("audit", "verify").OK()
}

func TestADryRunKnowsOfADenial(t *testing.T) {
	r := filingAt(t, "high")
	s := r.MCP()
	askToFile(s, rig.Need(1))
	r.Terminal("deny", "h1", "--reason", "too dear").Wait().OK()
	dry := s.Call("find_specialist", rig.Need(1).With("dry_run", true)).Has("dry_run.outcome", "permission_denied")
	wantWords(t, dry.Get("note").Str, "too dear")
	s.Call("find_specialist", rig.Need(1)).Fails("permission_denied")
}

func TestAPersonCanAskAboutAnUnknownStatusAndEndIt(t *testing.T) {
	t.Parallel()
	r := rig.New(t).With("HANDOFFD_MAX_AGE=0s")
	s := r.MCP()
	id := s.File(rig.Need(1))
	r.API.Edit(id, func(h *fakeapi.Handoff) { h.Status = "cancelled" })
	again := s.Call("find_specialist", rig.Need(1)).Has("tracking.turn", "person")
	wantWords(t, again.Get("note").Str, "handoffd message h1", "allow_duplicate")
	if advice := again.Get("next_step").Str; advice != "" {
		t.Errorf("the advice from the filing is repeated: %s", advice)
	}
	wantWords(t, r.Run("message", "h1").OK().Stdout, id, "Status: cancelled", "still open")

	s.Call("update_handoff", aboutHandoff("h1").With("no_longer_needed", true)).OK()
	r.Run("message", "h1", "--json").Has("purpose", "enquiry")
	wantWords(t, r.Terminal("show", "h1").Wait().OK().Stdout, "handoffd settle h1")
	r.Terminal("settle", "h1", "--charged", "0").Wait().OK()
	s.Call("get_next_actions", nil).Has("actions", "[]")
}

func TestARequestToArchiveLeavesTheWithdrawalInSight(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := r.MCP()
	s.File(rig.Need(1))
	s.Call("update_handoff", aboutHandoff("h1").With("no_longer_needed", true)).OK()
	s.Call("archive_handoff", aboutHandoff("h1")).Fails("confirmation_required")
	wantWords(t, s.Call("get_next_actions", nil).Get("actions.0.why").Str, "handoffd message h1", "handoffd approve")
	wantWords(t, r.Run("next").OK().Stdout, "handoffd message h1", "handoffd approve")
}

func TestTheSuggestedCheckWorksAsWritten(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.API.Advance(r.MCP().File(rig.Need(1)), fakeapi.Delivered)
	r.Run("poll").OK()
	shown := r.Terminal("show", "h1").Wait().OK().Stdout
	command := regexp.MustCompile("`handoffd (check [^`]*) COMMAND`").FindStringSubmatch(shown)
	if command == nil {
		t.Fatalf("no check is suggested:\n%s", shown)
	}
	r.Run(append(strings.Fields(command[1]), testenv.Program(t, "true"))...).OK()
}

func TestFiveIdleNeedsAreShortWhateverWatches(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := r.MCP()
	for n := range 5 {
		s.File(rig.Need(n).With("gap_summary", fmt.Sprint(n, strings.Repeat("é界a", 160))).With("allow_duplicate", true))
	}
	wantShortEnough(t, s.Call("get_next_actions", nil).Has("watcher.cause", "no_daemon").Text())
	r.Keyless().Start("daemon")
	rig.Eventually(t, "the daemon", func() bool {
		return s.Call("get_next_actions", nil).Get("watcher.cause").Str == "no_key"
	})
	next := s.Call("get_next_actions", nil)
	wantShortEnough(t, next.Text())
	if next.Get("watcher.since").Str == "" {
		t.Errorf("there is no since: %s", next.Get("watcher"))
	}
}

func TestTheReportSpansPossibleChargesAndDatesOnlyWhatWasSent(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := r.MCP()
	s.File(rig.Need(1))
	s.File(rig.Need(2))
	s.Close().OK()
	mustExec(t, r, "UPDATE handoffs SET state = 'not_sent', handoff_id = NULL, poll_at = NULL WHERE ref = 'h2'")
	report := r.Run("report").OK().Stdout
	wantWords(t, report, "Estimated charges: €0 to €99,")
	if !regexp.MustCompile(`h2 +- +not_sent`).MatchString(report) {
		t.Errorf("h2 has a date of sending:\n%s", report)
	}
}
