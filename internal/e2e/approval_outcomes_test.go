package e2e

import (
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"handoffd/fakeapi"
	"handoffd/internal/testkit/rig"
)

// draftAlone asks to file a need, and leaves no watcher running.
func draftAlone(r *rig.Rig, need rig.Args) (approvalID string) {
	s := r.MCP()
	defer s.Close()
	return askToFile(s, need)
}

// questionFor returns what the host's dialog shows for a gated filing.
func questionFor(r *rig.Rig, need rig.Args) string {
	var message atomic.Value
	s := r.Connect(rig.Host{Elicit: func(params gjson.Result) string {
		message.Store(params.Get("message").Str)
		return `{"action":"decline"}`
	}})
	askToFile(s, need)
	return message.Load().(string)
}

func TestTheQuestionOpensWithTheNeedThePriceAndNoWayBack(t *testing.T) {
	r := filingAt(t, "high")
	need := rig.Need(1)
	r.Identity("billing-bot", r.Agent)
	r = r.Keyless()
	for price, want := range map[string]string{"": "€99 ", "89,50 eur": "€89.50 "} {
		question := questionFor(r.With("HANDOFFD_PRICE="+price), need)
		opening := strings.Join(strings.Split(question, "\n")[:3], "\n")
		wantWords(t, opening, "ConnexAgents", "Estimated price: "+want, "cannot be undone", need["gap_summary"].(string))
		wantWords(t, question, `"billing-bot" at `)
	}
}

func TestFilingsPastTheMonthlyLimitNeedApproval(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Config("monthly_limit = 2")
	s := r.MCP()
	r.API.Inject(fakeapi.Fault{Route: fakeapi.Needs, Times: 1, Status: 400})
	s.Call("find_specialist", rig.Need(1)).Fails("service_rejected")
	r.API.Inject(fakeapi.Fault{Route: fakeapi.Needs, Times: 1, After: true, Cut: true})
	s.Call("find_specialist", rig.Need(2)).Fails("outcome_unknown")

	racers := []*rig.Pending{s.Go("find_specialist", rig.Need(3)), r.MCP().Go("find_specialist", rig.Need(4))}
	if codes := racers[0].Wait().Code() + racers[1].Wait().Code(); codes != "confirmation_required" {
		t.Errorf("the last free filing was raced for, with the errors %q", codes)
	}
	dry := s.Call("find_specialist", rig.Need(5).With("dry_run", true)).Has("dry_run.outcome", "confirmation_required")
	wantWords(t, dry.Get("note").Str, "monthly_limit")
	askToFile(r.As(r.API.NewAgent()).MCP(), rig.Need(6))
	approveAtTerminal(r, askToFile(s, rig.Need(5))).OK()
	needsSent(t, r, 4)

	mustExec(t, r, "UPDATE handoffs SET sent_at = strftime('%Y-%m-%dT23:59:59.999Z', 'now', 'start of month', '-1 day')")
	s.File(rig.Need(7))
}

func TestADenialTellsWhyAndHoldsForTheNeed(t *testing.T) {
	r := filingAt(t, "high")
	s := r.MCP()
	need := rig.Need(1)
	id := askToFile(s, need)
	first := r.Terminal("deny", id, "--reason", "ask Zoltan; his key is "+r.Agent.Key).Wait().OK()
	again := r.Terminal("deny", id).Wait().OK()
	wantWords(t, first.Stdout, "ask Zoltan", "masked", "at a terminal")
	wantWords(t, again.Stdout, "ask Zoltan")
	rowsAre(t, r, "SELECT count(*) FROM audit_events WHERE kind = 'approval_denied'", "1")

	for _, same := range []rig.Args{
		need.With("deadline", "9d"), need.With("notes", "please"), need.With("project", "/elsewhere"),
		need.With("distinct_from", []string{"h9"}), need.With("allow_duplicate", true),
		need.With("gap_summary", strings.ToUpper(need["gap_summary"].(string))),
	} {
		wantWords(t, s.Call("find_specialist", same).Fails("permission_denied").Get("error.message").Str, "ask Zoltan")
	}
	wantWords(t, questionFor(r, need.With("domain_hint", "another")), "Denied before:", "ask Zoltan")
	if question := questionFor(r, rig.Need(2)); strings.Contains(question, "Denied before") {
		t.Errorf("an unrelated need mentions the denial:\n%s", question)
	}
	if files := r.FilesWith(r.Agent.Key); len(files) > 0 {
		t.Errorf("the key is in %v", files)
	}
	r.Terminal("erase", "h1").Answer("[y/N]", "y").Wait().OK()
	if files := r.FilesWith("Zoltan"); len(files) > 0 {
		t.Errorf("the reason is still in %v", files)
	}
}

func TestTwoDraftsOfOneNeedAreOneQuestion(t *testing.T) {
	r := filingAt(t, "high")
	s := r.MCP()
	need := rig.Need(1).With("notes", "first")
	id := askToFile(s, need)
	second := s.Call("find_specialist", need.With("deadline", "9d").With("notes", "second")).Has("error.approval_id", id)
	wantWords(t, second.Get("error.message").Str, "keeps the deadline")
	approveAtTerminal(r, id).OK()
	rowsAre(t, r, "SELECT ref, state, deadline FROM handoffs", "h1|pending|"+need["deadline"].(string))
	if notes := strings.Fields(r.Text("SELECT text FROM notes")); strings.Join(notes, " ") != "first second" {
		t.Errorf("the notes are %q", notes)
	}

	id = askToFile(s, rig.Need(2).Regardless())
	s.Call("find_specialist", rig.Need(2).Unjudged()).Fails("confirmation_required").Has("error.approval_id", id)
	rowsAre(t, r, "SELECT id, args ->> 'allow_duplicate' FROM approvals WHERE ref <> 'h1'", id+"|1")
}

func TestADraftPastItsDeadlineIsNotPutToAnyone(t *testing.T) {
	r := filingAt(t, "high")
	late := draftAlone(r, rig.Need(1).With("deadline", "1h"))
	rowsAre(t, r, "SELECT expires_at = deadline FROM approvals JOIN handoffs USING (ref)", "1")
	mustExec(t, r, `UPDATE approvals SET expires_at = requested_at;
		UPDATE handoffs SET deadline = (SELECT requested_at FROM approvals)`)

	r.Run("approvals", "--json").Has("approvals.#", 0)
	wantWords(t, r.Terminal("approve", late).Wait().Exits(1).Stdout, "deadline passed")
	needsSent(t, r, 0)
}

func TestADraftStillWaitsOnceFilingNeedsNoApproval(t *testing.T) {
	r := filingAt(t, "high")
	id := draftAlone(r, rig.Need(1).With("notes", "from the draft"))
	r.Config("")
	r.MCP().Call("find_specialist", rig.Need(1)).Fails("confirmation_required").Has("error.approval_id", id)
	needsSent(t, r, 0)

	wantWords(t, approveAtTerminal(r, id).OK().Stdout, "filed as h1")
	rowsAre(t, r, "SELECT ref, text FROM handoffs LEFT JOIN notes USING (id)", "h1|from the draft")
	needsSent(t, r, 1)
}

func TestAnApprovalIsNotSpentWhileNothingReachesTheService(t *testing.T) {
	r := filingAt(t, "high")
	id := draftAlone(r, rig.Need(1))
	r.API.Close()
	wantWords(t, approveAtTerminal(r, id).Exits(1).Stdout, "nothing has been sent", "will try again")
	r.Run("poll")
	rowsAre(t, r, "SELECT state, attempts FROM approvals", "granted|1")
	wantWords(t, r.Run("show", "h1").OK().Stdout, "Approved, but nothing has been sent", "will try again")

	for range 9 {
		mustExec(t, r, "UPDATE approvals SET retry_at = NULL, decided_at = '2020-01-01T00:00:00.000Z'")
		r.Run("poll")
	}
	rowsAre(t, r, "SELECT outcome, count(*) FROM filings GROUP BY 1", "not_sent|8")
	wantWords(t, r.Run("approvals", id, "--json").Get("approvals.0.next").Str, "stopped trying")

	if err := r.API.Reopen(); err != nil {
		t.Fatal(err)
	}
	for range 2 {
		wantWords(t, r.Terminal("approve", id).Wait().OK().Stdout, "filed as h1")
	}
	needsSent(t, r, 1)
	r.Run("audit", "verify").OK()
}

func TestGivingUpANeedStopsItsRetries(t *testing.T) {
	for _, giveUp := range [][]string{{"archive", "h1"}, {"update", "h1", "--no-longer-needed"}} {
		t.Run(giveUp[0], func(t *testing.T) {
			r := filingAt(t, "high")
			id := draftAlone(r, rig.Need(1))
			r.API.Close()
			approveAtTerminal(r, id).Exits(1)
			r.Run(giveUp...).OK()
			rowsAre(t, r, "SELECT state FROM approvals", "void")
		})
	}
}

func TestAnApprovalSaysWhatAWatcherMadeOfIt(t *testing.T) {
	for outcome, fault := range map[string]fakeapi.Fault{
		"filed":       {Route: fakeapi.Needs, Delay: time.Millisecond},
		"refused":     {Route: fakeapi.Needs, Status: 429},
		"unconfirmed": {Route: fakeapi.Needs, After: true, Cut: true},
	} {
		t.Run(outcome, func(t *testing.T) {
			r := filingAt(t, "high")
			id := draftAlone(r, rig.Need(1))
			wantWords(t, approveAtTerminal(r.Keyless(), id).OK().Stdout, "takes the key", "next daemon", "handoffd login")
			r.API.Inject(fault)
			r.MCP()
			rig.Eventually(t, "the attempt", func() bool {
				return r.Int("SELECT count(*) FROM filings WHERE outcome <> 'sending'") == 1
			})
			shown := r.Run("approvals", id, "--json").Has("approvals.0.outcome", outcome).Has("approvals.0.decided_via", "cli")
			note := shown.Get("approvals.0.note").Str
			if outcome == "refused" {
				wantWords(t, note, "429")
			}
			wantWords(t, r.Terminal("approve", id).Wait().Stdout, note, shown.Get("approvals.0.decision").Str)
			needsSent(t, r, 1)
		})
	}
}

func TestASecondApprovalWaitsForTheOutcomeOfTheFirst(t *testing.T) {
	r := filingAt(t, "high")
	id := draftAlone(r, rig.Need(1))
	release := r.API.Inject(fakeapi.Fault{Route: fakeapi.Needs, Hold: true})
	first := r.Terminal("approve", id).Answer("[y/N]", "y")
	r.AwaitRequests(fakeapi.Needs, 1)
	second := r.Terminal("approve", id)
	rig.Eventually(t, "the second approval", func() bool {
		return r.Int("SELECT count(*) FROM tool_calls WHERE action = 'approve'") == 2
	})
	release()
	answer := second.Wait().OK().Stdout
	wantWords(t, answer, "filed as h1")
	wantWords(t, first.Wait().OK().Stdout, answer)
	needsSent(t, r, 1)
}

// fileAndLoseTheAnswer leaves a need unconfirmed, and returns the id that the service gave it.
func fileAndLoseTheAnswer(r *rig.Rig, need rig.Args) string {
	s := r.MCP()
	defer s.Close()
	r.API.Inject(fakeapi.Fault{Route: fakeapi.Needs, Times: 1, After: true, Cut: true})
	s.Call("find_specialist", need).Fails("outcome_unknown")
	filed := r.API.Handoffs()
	return filed[len(filed)-1].ID
}

func TestADraftOutlastsALostAnswerButNotItsLink(t *testing.T) {
	r := filingAt(t, "high")
	id := draftAlone(r, rig.Need(1))
	r.Config("")
	lost := fileAndLoseTheAnswer(r, reworded(rig.Need(1)).Distinct())
	r.Run("approvals", "--json").Has("approvals.#.ref", `["h1"]`)

	r.Run("update", "h2", "--link", lost).OK()
	r.Run("approvals", "--json").Has("approvals.#", 0)
	wantWords(t, r.Terminal("approve", id).Wait().Exits(1).Stdout, "h2 has turned out to be filed")
	needsSent(t, r, 1)
	r.Run("audit", "verify").OK()
}

func TestEveryDraftGoesWhenItsAccountIsMerged(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.MCP().File(rig.Need(1))
	r.Config("monthly_limit = 0")
	other := r.As(r.API.NewAgent())
	draftAlone(other, rig.Need(1))
	draftAlone(other, rig.Need(2))
	accounts := r.Strings("SELECT account FROM handoffs ORDER BY id")
	r.Terminal("accounts", "merge", accounts[0], accounts[1]).Answer("[y/N]", "y").Wait().OK()
	r.Run("approvals", "--json").Has("approvals.#", 0)
	for _, ref := range []string{"h2", "h3"} {
		wantWords(t, r.Run("show", ref).OK().Stdout, "its account was merged", "ask again")
	}
	r.Run("audit", "verify").OK()
}
