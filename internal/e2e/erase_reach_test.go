package e2e

import (
	"net/url"
	"testing"

	"handoffd/fakeapi"
	"handoffd/internal/testkit/rig"
)

// reachLookUps look for a word in every way that a person or an agent can. The folder of that name is a project.
func reachLookUps(r *rig.Rig, u pageUser, word string) {
	s := r.MCP()
	s.Call("search_handoffs", rig.Args{"query": word}).OK()
	s.Call("list_handoffs", rig.Args{"project": word}).OK()
	s.Call("get_next_actions", rig.Args{"project": word}).OK()
	r.Run("list", word).OK()
	r.Run("list", "--project", word).OK()
	r.Run("report", "--project", word).OK()
	u.sees(200, "?q="+url.QueryEscape(word), nil, `value="`+word)
}

func TestEraseTakesTheWordsOfLookUpsAndCheckingItWritesNoneBack(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	workIn(t, r, eraseWord).fileSummary("The " + eraseWord + " endpoint answers 500 to every upload")
	u := signInToPage(t, servePage(t, r))
	reachLookUps(r, u, eraseWord)
	if logged := r.Int("SELECT count(*) FROM audit_events WHERE ref ISNULL AND instr(detail, ?)", eraseStem); logged < 7 {
		t.Fatalf("only %d look-ups were logged with their words", logged)
	}
	eraseAtTerminal(r, "h1").OK()
	checkErased(t, r)
	reachLookUps(r, u, eraseWord)
	checkErased(t, r)
}

func TestEraseTakesALookUpHoweverItSpeltWhatItFound(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ argument, private string }{
		"a path from the home folder": {"--project=~/" + eraseWord, eraseStem},
		"a path with an owner":        {"--project=acme/" + eraseWord, eraseStem},
		"another form of a word":      {"Zorblaxq uploads", eraseStem},
		"a name in Japanese":          {"山田太郎", "山田太郎"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			workIn(t, r, eraseWord).fileSummary(eraseWord + " upload: 顧客の山田太郎様の請求書が届きません")
			r.Run("list", "--json", c.argument).OK().Has("total", 1)
			eraseAtTerminal(r, "h1").OK()
			if files := r.FilesWith(c.private); len(files) > 0 {
				t.Errorf("it is still in %v: %s", files, r.Text("SELECT detail FROM audit_events WHERE instr(detail, ?)", c.private))
			}
		})
	}
}

func TestEraseTakesExactCopiesUnaskedAndLeavesAnotherNeedsEvents(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := r.MCP()
	shared := []string{"The whole smoke test passes on staging"}
	need := erasableNeed().With("acceptance_criteria", shared).With("project", "shop")
	s.Call("find_specialist", need.With("dry_run", true)).OK()
	s.Call("no_such_tool", rig.Args{"anything": []any{rig.Args{"quote": need["gap_summary"]}}})
	s.File(need)

	first := r.Int("SELECT max(seq) FROM audit_events") + 1
	other := flightNeed(flightFirstWording).With("acceptance_criteria", shared).With("project", "shop")
	s.Call("find_specialist", other.With("dry_run", true)).OK()
	s.Call("find_specialist", other).Fails("possible_duplicate")
	s.File(other.Distinct())
	s.Call("record_check", aboutHandoff("h2").With("criterion", 1).With("passed", true).With("evidence", shared[0])).OK()
	s.Call("search_handoffs", rig.Args{"query": "Zahlungsabwicklung"}).Has("handoffs.#", 1)
	last := r.Int("SELECT max(seq) FROM audit_events")
	const ofTheOther = "SELECT seq, detail FROM audit_events WHERE seq BETWEEN ? AND ?"
	want := r.Text(ofTheOther, first, last)

	for range 2 {
		eraseAtTerminal(r, "h1").OK()
		checkErased(t, r)
		if got := r.Text(ofTheOther, first, last); got != want {
			t.Errorf("the other need's events are\n%s\nwant\n%s", got, want)
		}
	}
}

func TestWhetherEachCheckPassedSurvivesErasing(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := r.MCP()
	r.API.Advance(s.File(erasableNeed().With("acceptance_criteria", []string{eraseWord + " is fast", eraseWord + " is right"})), fakeapi.Delivered)
	r.Run("poll").OK()
	s.Call("record_check", passCheck(1).With("evidence", eraseWord)).OK()
	s.Call("record_check", passCheck(2).With("evidence", eraseWord).With("passed", false)).OK()
	eraseAtTerminal(r, "h1").OK()
	checkErased(t, r)
	wantRows(t, r, "SELECT criterion, passed, evidence FROM checks ORDER BY criterion", "1|1| 2|0|")
	s.Call("get_handoff", aboutHandoff("h1")).OK().Has("standing", "deliverable_due")

	mustExec(t, r, "UPDATE checks SET passed = 1")
	r.Run("audit", "verify").Exits(1)
}
