package e2e

import (
	"fmt"
	"strings"
	"testing"

	"handoffd/fakeapi"
	"handoffd/internal/testkit/rig"
)

// Two wordings of one problem, with no word in common.
const (
	flightFirstWording  = "Die Zahlungsabwicklung bricht beim Abschluss ab"
	flightSecondWording = "Kundenzahlungen scheitern seit gestern ständig"
)

// flightNeed returns a need that has judged no other.
func flightNeed(summary string) rig.Args { return rig.Need(1).With("gap_summary", summary) }

// flightLost files a need whose reply is lost, and returns the id that the service gave it.
func flightLost(r *rig.Rig, s *rig.Session, need rig.Args) string {
	r.API.Inject(fakeapi.Fault{Route: fakeapi.Needs, Times: 1, After: true, Cut: true})
	s.Call("find_specialist", need).Fails("outcome_unknown")
	all := r.API.Handoffs()
	return all[len(all)-1].ID
}

func TestARewordingInAnyLanguageIsShownTheOpenNeed(t *testing.T) {
	t.Parallel()
	for language, wordings := range map[string][2]string{
		"German":   {flightFirstWording, flightSecondWording},
		"Japanese": {"決済の最終画面でエラーが発生して処理が中断されます", "昨日からお客様が代金を支払えない状態が続いています"},
		"mixed":    {"Le paiement échoue à la dernière étape", "Customers cannot check out since yesterday"},
	} {
		t.Run(language, func(t *testing.T) {
			r := rig.New(t)
			s, again := r.MCP(), flightNeed(wordings[1])
			s.File(flightNeed(wordings[0]))
			s.Call("find_specialist", again.With("dry_run", true)).OK().Has("dry_run.outcome", "possible_duplicate")
			s.Call("find_specialist", again).Fails("possible_duplicate").Has("error.open.0.gap_summary", wordings[0])
			wantPosts(t, r, 1)
			s.Call("find_specialist", again.With("distinct_from", []string{"h1"})).OK().Has("tracking.ref", "h2")
		})
	}
}

func TestTheQuestionLeadsWithTheClosestSummaryAndHasNoAnswerToPaste(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := r.MCP()
	const closest, reworded = "The invoice export times out after a minute", "Exporting an invoice times out every time"
	s.File(rig.Need(1))
	s.File(flightNeed(closest).Distinct())
	s.File(rig.Need(3))
	question := s.Call("find_specialist", flightNeed(reworded)).Fails("possible_duplicate").
		Has("error.open.#", 3).Has("error.open.0.ref", "h2")
	before, _, _ := strings.Cut(question.Text(), closest)
	if strings.Contains(before, "h2") || strings.Contains(before, "distinct_from") {
		t.Errorf("the summary does not come first: %s", question.Text())
	}
	command := r.Run("file", "--json", "--summary", reworded, "--criterion", "It works", "--deadline", "2d")
	for name, hint := range map[string]string{
		"distinct_from":   question.Get("error.hint").Str,
		"--distinct-from": command.Has("error.code", "possible_duplicate").Get("error.hint").Str,
	} {
		if !strings.Contains(hint, name) || strings.ContainsAny(hint, "123") {
			t.Errorf("the hint should name %s and no ref: %s", name, hint)
		}
	}
	wantPosts(t, r, 3)
}

func TestAWaitingDraftIsShownToLaterFilingsAndJudgedOnce(t *testing.T) {
	r := filingAt(t, "high")
	gated := r.MCP()
	approval := askToFile(gated, flightNeed(flightFirstWording))
	r.Config("")
	s, later := r.MCP(), flightNeed(flightSecondWording)
	for _, session := range []*rig.Session{gated, s} {
		session.Call("find_specialist", later).Fails("possible_duplicate").
			Has("error.open.#.[ref,state]", `[["h1","draft"]]`).Has("error.open.0.gap_summary", flightFirstWording)
	}
	s.File(later.With("distinct_from", []string{"h1"}))
	wantWords(t, approveAtTerminal(r, approval).OK().Stdout, "filed as h1")
	wantPosts(t, r, 2)
}

func TestOfRacingDraftsOnlyTheFirstIsStoredUnjudged(t *testing.T) {
	r := filingAt(t, "high")
	var sessions []*rig.Session
	for range 4 {
		sessions = append(sessions, r.MCP())
	}
	for round := range 5 {
		var calls []*rig.Pending
		for i, s := range sessions {
			calls = append(calls, s.Go("find_specialist", rig.Need(10*round+i).With("distinct_from", []string{})))
		}
		codes := map[string]int{}
		for _, call := range calls {
			codes[call.Wait().Code()]++
		}
		if codes["confirmation_required"] != 1 || codes["possible_duplicate"] != len(sessions)-1 {
			t.Fatalf("round %d ended in %v", round, codes)
		}
		r.Terminal("deny", fmt.Sprint("h", round+1)).Wait().OK()
	}
	wantRows(t, r, "SELECT count(*) FROM handoffs", "5")
}

func TestAllowDuplicateWaitsOnlyForAnUnconfirmedNeedThatSharesAWord(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := r.MCP()
	flightLost(r, s, flightNeed("The invoice export times out after a minute"))
	s.File(flightNeed(flightFirstWording).With("allow_duplicate", true))
	askToFile(s, flightNeed("No invoice can be downloaded today").With("allow_duplicate", true))
	wantPosts(t, r, 2)
}

func TestNeedsThatAreTheSameOnceMaskedAreOneNeed(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := r.MCP()
	withAnotherSecret := func() rig.Args {
		return flightNeed("GET /orders returns 401 with Authorization: Bearer " + pastedSecret())
	}
	id := s.File(withAnotherSecret())
	repeat := s.Call("find_specialist", withAnotherSecret().Distinct()).OK().Has("handoff_id", id).Has("tracking.duplicate", true)
	wantWords(t, repeat.Get("note").Str, "masked", "same need", "allow_duplicate")
	wantPosts(t, r, 1)
}

func TestTheSameNeedOfAnotherAccountGoesToAPersonWhoSeesBoth(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	need := flightNeed(flightFirstWording)
	id := r.MCP().File(need.With("notes", "ask Zoltan"))
	account := r.Text("SELECT account FROM handoffs")
	second := r.As(r.API.NewAgent())
	s := second.MCP()
	for _, result := range []rig.Result{
		s.Call("find_specialist", need.With("dry_run", true)).OK().Has("dry_run.outcome", "confirmation_required"),
		s.Call("find_specialist", need).Fails("confirmation_required"),
		s.Call("find_specialist", need.Distinct().With("allow_duplicate", true)).Fails("confirmation_required"),
		s.Call("get_next_actions", nil).OK().Has("actions.#.ref", `["h2"]`),
		s.Call("get_handoff", aboutHandoff("h2")).OK(),
	} {
		for _, private := range []string{`"h1"`, " h1", id, account, "Zoltan"} {
			if strings.Contains(result.Text(), private) {
				t.Errorf("the second agent learns %q from %s", private, result.Text())
			}
		}
	}
	wantPosts(t, r, 1)
	wantWords(t, approveAtTerminal(second, "h2").OK().Stdout, "h1", "filed as h2")

	s.File(flightNeed("Die Zahlungsabwicklung ist nachts sehr langsam").Distinct()) // only like h1
	wantPosts(t, r, 3)
}

func TestOnlyAReplyThatProvesNothingWasStoredIsARejection(t *testing.T) {
	t.Parallel()
	for status, state := range map[int]string{
		302: "unconfirmed", 303: "unconfirmed", 408: "unconfirmed", 409: "unconfirmed", 499: "unconfirmed",
		400: "rejected", 422: "rejected",
	} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			r := rig.New(t)
			s := r.MCP()
			r.API.Inject(fakeapi.Fault{
				Route: fakeapi.Needs, Times: 1, After: state == "unconfirmed",
				Status: status, Header: map[string]string{"Location": r.API.URL() + "/thanks"},
			})
			s.Call("find_specialist", rig.Need(1)).Has("error.state", state)
			if again := s.Call("find_specialist", rig.Need(1)); state == "unconfirmed" {
				again.Fails("outcome_unknown")
			}
			if got := len(r.API.Handoffs()); got != 1 {
				t.Errorf("the service has %d needs", got)
			}
		})
	}
}

func TestIdleSummariesAreCutAt120CharactersHoweverManyThereAre(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := r.MCP()
	summaries := []string{strings.Repeat("ü", 120)}
	for n := range 4 {
		summaries = append(summaries, fmt.Sprint(n, strings.Repeat("x", 499)))
	}
	for _, summary := range summaries {
		s.File(flightNeed(summary).Distinct())
	}
	next := s.Call("get_next_actions", nil).OK().Has(listedAs("h1", "gap_summary"), summaries[0])
	for i, summary := range summaries[1:] {
		next.Has(listedAs(fmt.Sprint("h", i+2), "gap_summary"), summary[:120]+"…[cut]")
	}
	if size := len(next.Text()); size > 3<<10 {
		t.Errorf("five idle needs take %d bytes", size)
	}
}
