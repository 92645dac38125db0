package e2e

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"
	"time"

	"handoffd/fakeapi"
	"handoffd/internal/testkit/rig"
)

// Three model-labelled summaries: a problem, the same in other words, and a neighbour.
const (
	cartsProblem   = "POST /carts answers 403 after the session cookie is rotated"
	cartsReworded  = "Shoppers cannot add to their cart once we renew their login"
	cartsNeighbour = "DELETE /carts answers 502 for large baskets"
)

func needAbout(summary string) rig.Args { return rig.Need(1).With("gap_summary", summary) }

func distinctFrom(need rig.Args, ids ...string) rig.Args { return need.With("distinct_from", ids) }

func fileCommandAbout(summary string, more ...string) []string {
	return append([]string{"file", "--summary", summary, "--criterion", "It works", "--deadline", "2d"}, more...)
}

// needWithSecret returns a need that differs from the last only in what is masked.
func needWithSecret() (need rig.Args, secret string) {
	secret = rand.Text() + "7"
	return needAbout("GET /orders gives 401 with Authorization: Bearer " + secret + " since Monday"), secret
}

func TestAFilingIsHeldUntilItNamesEveryOpenNeed(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := r.MCP()
	first := s.File(needAbout(cartsProblem).With("project", "shop"))
	s.File(rig.Need(2))
	account := `,"account":"` + r.Text("SELECT id FROM accounts") + `"}`
	open := `[{"gap_summary":"` + cartsProblem + `","ref":"h1","state":"pending","project":"shop"` + account + "," +
		`{"gap_summary":"` + rig.Need(2)["gap_summary"].(string) + `","ref":"h2","state":"pending","project":null` + account + "]"
	held := s.Call("find_specialist", needAbout(cartsReworded)).Fails("possible_duplicate").Has("error.open", open)
	if hint := held.Get("error.hint").Str; !strings.Contains(hint, "distinct_from") || strings.Contains(hint, "h1") {
		t.Errorf("the hint should name the argument and no ref: %s", hint)
	}
	s.Call("find_specialist", needAbout(cartsReworded).With("dry_run", true)).OK().
		Has("dry_run.outcome", "possible_duplicate").Has("dry_run.open", open)
	s.Call("find_specialist", distinctFrom(needAbout(cartsNeighbour), "h1", "h2").With("dry_run", true)).OK().
		Has("dry_run.outcome", "would_send")
	wantPosts(t, r, 2)

	s.File(distinctFrom(needAbout(cartsNeighbour), strings.ToUpper(first), "h2"))
	s.Call("find_specialist", distinctFrom(needAbout(cartsReworded), "h1")).Fails("possible_duplicate").
		Has("error.open.#.ref", `["h3","h2"]`)
	s.File(distinctFrom(needAbout(cartsReworded), " H1, h2,h3 "))
	s.Call("find_specialist", distinctFrom(needAbout(cartsProblem), "h1", "h2", "h3", "h4")).OK().
		Has("handoff_id", first).Has("tracking.duplicate", true)
	s.File(needAbout("The cart page shows the wrong total").With("allow_duplicate", true))
	wantPosts(t, r, 5)
}

func TestDistinctFromTellsNothingOfOtherAccounts(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.As(r.API.NewAgent()).MCP().File(needAbout(cartsProblem))
	s := r.MCP()
	s.File(needAbout(cartsNeighbour))
	theirs := s.Call("find_specialist", distinctFrom(needAbout(cartsReworded), "h1")).Has("error.open.#.ref", `["h2"]`)
	nobodys := s.Call("find_specialist", distinctFrom(needAbout(cartsReworded), "h99"))
	if theirs.Text() != nobodys.Text() {
		t.Errorf("the answers differ:\n%s\n%s", theirs.Text(), nobodys.Text())
	}
	s.Call("find_specialist", distinctFrom(needAbout(cartsReworded), "all")).Fails("invalid_input").
		Has("error.fields.0.field", "distinct_from")
}

func TestANeedWithoutTextIsNeverRuledOut(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	id := r.MCP().File(rig.Need(1))
	elsewhere := r.With("HANDOFFD_HOME=" + t.TempDir()).MCP()
	elsewhere.Call("get_handoff_status", aboutHandoff(id)).OK()
	elsewhere.Call("find_specialist", rig.Need(2).Unjudged()).Fails("possible_duplicate").Has("error.open.0.gap_summary", nil)
	elsewhere.File(distinctFrom(rig.Need(2), "h1"))
}

func TestManyOpenNeedsAreAskedAboutInShortRounds(t *testing.T) {
	t.Parallel()
	r := rig.New(t).With(unwatched, "HANDOFFD_RATE_LIMIT=1000")
	s := r.MCP()
	for n := range 25 {
		summary := fmt.Sprintf("cart %d %s", n, strings.Repeat("very long ", 48))
		if n == 0 {
			summary = cartsProblem
		}
		id := s.File(needAbout(summary).With("allow_duplicate", true))
		r.API.Advance(id, fakeapi.Concluded) // frees its place at the service, unseen here
	}
	held := s.Call("find_specialist", needAbout(cartsNeighbour)).Fails("possible_duplicate").
		Has("error.open.#", 20).Has("error.open.0.ref", "h1")
	if size := len(held.Text()); size > 5000 {
		t.Errorf("the question takes %d bytes", size)
	}
	judged := held.Get("error.open.#.ref").Value().([]any)
	held = s.Call("find_specialist", needAbout(cartsNeighbour).With("distinct_from", judged)).Fails("possible_duplicate").
		Has("error.open.#", 5)
	judged = append(judged, held.Get("error.open.#.ref").Value().([]any)...)
	s.File(needAbout(cartsNeighbour).With("distinct_from", judged))
}

func TestRewordingsFromTwoProcessesMakeOnePost(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.API.Inject(fakeapi.Fault{Route: fakeapi.Needs, Delay: 300 * time.Millisecond})
	a, b := r.MCP(), r.MCP()
	first := a.Go("find_specialist", needAbout(cartsProblem))
	second := b.Go("find_specialist", needAbout(cartsReworded))
	if codes := first.Wait().Code() + second.Wait().Code(); codes != "possible_duplicate" {
		t.Errorf("the calls failed with %q, want one possible_duplicate", codes)
	}
	wantPosts(t, r, 1)
}

func TestAScriptIsToldWhichFlagToAdd(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Run(fileCommandAbout(cartsProblem, "--distinct-from", "")...).OK()
	wantWords(t, r.Run(fileCommandAbout(cartsNeighbour)...).Exits(1).Stderr, "h1", cartsProblem, "--distinct-from REF")
	wantWords(t, r.Run(fileCommandAbout(cartsNeighbour, "--dry-run")...).OK().Stdout, "h1", cartsProblem, "--distinct-from REF")
	r.Run(fileCommandAbout(cartsNeighbour, "--distinct-from", "h1")...).OK()
	r.Run(fileCommandAbout(cartsReworded, "--json")...).Exits(1).Has("error.open.#", 2)
	r.Run(fileCommandAbout(cartsReworded, "--distinct-from", "H2, h1,")...).OK()
	wantPosts(t, r, 3)
}

func TestAPersonIsShownTheOpenNeedsAndAsked(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Run(fileCommandAbout(cartsProblem + "\n\x1b[2K")...).OK()
	screen := r.Terminal(fileCommandAbout(cartsReworded)...).Answer("[y/N]", "").Wait().Exits(1).Stdout
	if strings.Count(screen, cartsProblem) != 1 || strings.Contains(screen, "\x1b") {
		t.Errorf("the open need is not shown once, as text: %q", screen)
	}
	wantPosts(t, r, 1)
	wantWords(t, r.Terminal(fileCommandAbout(cartsNeighbour)...).Answer("[y/N]", "y").Wait().OK().Stdout, "Filed as h2")
}

func TestTwoDraftsAreJudgedOnceByTheLaterFiler(t *testing.T) {
	r := filingAt(t, "high")
	s := r.MCP()
	first := askToFile(s, needAbout(cartsProblem))
	need := needAbout(cartsNeighbour)
	s.Call("find_specialist", need).Fails("possible_duplicate").Has("error.open.#.state", `["draft"]`)
	second := askToFile(s, distinctFrom(need, "h1"))
	if again := askToFile(s, need); again != second {
		t.Errorf("leaving out distinct_from made a second approval, %s", again)
	}

	approveAtTerminal(r, second).OK()
	wantWords(t, approveAtTerminal(r, first).OK().Stdout, "filed as h1") // which never named h2
	needsSent(t, r, 2)
	r.Run("audit", "verify").OK()
}

func TestDistinctFromDoesNotGetRoundADenial(t *testing.T) {
	r := filingAt(t, "high")
	s := r.MCP()
	need := needAbout(cartsProblem)
	r.Terminal("deny", askToFile(s, need)).Wait().OK()
	s.Call("find_specialist", distinctFrom(need, "h1", "h7")).Fails("permission_denied")
}

func TestNeedsThatDifferOnlyInASecretAreOneNeed(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := r.MCP()
	need, secret := needWithSecret()
	other, otherSecret := needWithSecret()
	s.File(need)
	s.Call("find_specialist", needAbout("get  /ORDERS gives 401 with authorization: Bearer "+secret+" since monday\n")).OK().
		Has("tracking.duplicate", true)
	repeat := s.Call("find_specialist", distinctFrom(other, "h1")).OK().Has("tracking.ref", "h1").Has("tracking.duplicate", true)
	wantWords(t, repeat.Get("note").Str, "Once masked it is the same need as h1", "allow_duplicate")
	if files := append(r.FilesWith(secret), r.FilesWith(otherSecret)...); len(files) > 0 {
		t.Errorf("a secret is in %v", files)
	}

	r.Terminal("erase", "h1").Answer("[y/N]", "y").Wait().OK()
	s.Call("find_specialist", other).OK().Has("tracking.ref", "h1").Has("tracking.duplicate", true)
	needsSent(t, r, 1)
}

func TestAnotherSecretDoesNotRefileAnUnconfirmedNeedUnapproved(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := r.MCP()
	need, _ := needWithSecret()
	other, _ := needWithSecret()
	r.API.Inject(fakeapi.Fault{Route: fakeapi.Needs, Times: 1, After: true, Cut: true})
	s.Call("find_specialist", need).Fails("outcome_unknown")
	s.Call("find_specialist", distinctFrom(other, "h1")).Fails("outcome_unknown")
	mustExec(t, r, "UPDATE handoffs SET sent_at = '2020-01-01T00:00:00.000Z'") // past the guard against doubled calls
	approval := askToFile(s, other.Regardless())
	needsSent(t, r, 1)

	approveAtTerminal(r, approval).OK()
	rowsAre(t, r, "SELECT ref, state FROM handoffs ORDER BY id", "h1|unconfirmed", "h2|pending")
	needsSent(t, r, 2)
}

func TestAResultSaysThatMaskingChangedAText(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := r.MCP()
	need, _ := needWithSecret()
	text := need["gap_summary"].(string)
	const masked = "GET /orders gives 401 with Authorization: Bearer *** since Monday"
	filed := s.Call("find_specialist", need).OK().Has("sent.gap_summary", masked)
	wantWords(t, filed.Get("note").Str, "gap_summary", "***")
	checked := s.Call("record_check", rig.Args{"handoff_id": "h1", "criterion": 1, "passed": false, "evidence": text})
	wantWords(t, checked.OK().Get("note").Str, "evidence", "***")
	updated := s.Call("update_handoff", aboutHandoff("h1").With("notes", text).With("acknowledged", true))
	wantWords(t, updated.OK().Get("note").Str, "notes", "***")
	plain := s.Call("find_specialist", rig.Need(2).With("domain_hint", "api-auth")).OK()
	if plain.Get("note").Exists() || plain.Get("sent").Exists() {
		t.Errorf("nothing was masked, yet: %s", plain.Text())
	}

	wantWords(t, r.Run(fileCommandAbout(text, "--distinct-from", "h1,h2")...).OK().Stdout, "replaced by ***", masked)
	wantWords(t, r.Run("update", "h1", "--notes", text).OK().Stdout, "replaced by ***")
	wantWords(t, r.Run("check", "h1", "--criterion", "1", "--passed", "--evidence", text).OK().Stdout, "replaced by ***")
}
