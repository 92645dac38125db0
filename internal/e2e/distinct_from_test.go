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

func TestAFilingIsHeldUntilItNamesTheOpenNeedsLikeIt(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := r.MCP()
	first := s.File(needAbout(cartsProblem).With("project", "shop"))
	s.File(rig.Need(2))
	open := `[{"ref":"h1","state":"pending","gap_summary":"` + cartsProblem + `","project":"shop"}]`
	held := s.Call("find_specialist", needAbout(cartsReworded)).Fails("possible_duplicate").Has("error.open", open)
	wantWords(t, held.Get("error.hint").Str, `"distinct_from":["h1"]`)
	s.Call("find_specialist", needAbout(cartsReworded).With("dry_run", true)).OK().
		Has("dry_run.outcome", "possible_duplicate").Has("dry_run.open", open)
	s.Call("find_specialist", distinctFrom(needAbout(cartsNeighbour), "h1").With("dry_run", true)).OK().
		Has("dry_run.outcome", "would_send")
	wantPosts(t, r, 2)

	s.File(distinctFrom(needAbout(cartsNeighbour), strings.ToUpper(first)))
	held = s.Call("find_specialist", distinctFrom(needAbout(cartsReworded), "h1")).Fails("possible_duplicate").
		Has("error.open.#.ref", `["h3"]`)
	wantWords(t, held.Get("error.hint").Str, `"h1"`, `"h3"`)
	s.File(distinctFrom(needAbout(cartsReworded), " H1, h3 "))
	s.Call("find_specialist", distinctFrom(needAbout(cartsProblem), "h1", "h3", "h4")).OK().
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
	elsewhere.Call("find_specialist", rig.Need(2)).Fails("possible_duplicate").Has("error.open.0.gap_summary", nil)
	elsewhere.File(distinctFrom(rig.Need(2), "h1"))
}

func TestOneShortAnswerSettlesManyOpenNeeds(t *testing.T) {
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
	s.File(needAbout(cartsNeighbour).With("distinct_from", held.Get("error.open.#.ref").Value()))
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
	wantWords(t, r.Run(fileCommandAbout(cartsNeighbour)...).Exits(1).Stderr, cartsProblem, "--distinct-from h1")
	wantWords(t, r.Run(fileCommandAbout(cartsNeighbour, "--dry-run")...).OK().Stdout, cartsProblem, "--distinct-from h1")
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

func TestAnApprovedFilingIsCheckedAgain(t *testing.T) {
	r := filingAt(t, "high")
	s := r.MCP()
	first := askToFile(s, needAbout(cartsProblem))
	reworded := askToFile(s, needAbout(cartsReworded))
	need := needAbout(cartsNeighbour)
	neighbour := askToFile(s, need)
	if again := askToFile(s, distinctFrom(need, "h1")); again != neighbour {
		t.Errorf("distinct_from made a second approval, %s", again)
	}
	approveAtTerminal(r, first).OK()
	wantWords(t, r.Terminal("approve", reworded).Wait().Exits(1).Stdout, "h1 was filed meanwhile")
	needsSent(t, r, 1)
	wantWords(t, s.Call("get_next_actions", rig.Args{}).Get(`actions.#(ref=="h2").why`).Str, "same problem", "again")

	s.Call("find_specialist", need).Fails("possible_duplicate")
	approveAtTerminal(r, neighbour).OK()
	needsSent(t, r, 2)
}

func TestDistinctFromDoesNotGetRoundADenial(t *testing.T) {
	r := filingAt(t, "high")
	s := r.MCP()
	need := needAbout(cartsProblem)
	r.Terminal("deny", askToFile(s, need)).Wait().OK()
	s.Call("find_specialist", distinctFrom(need, "h1", "h7")).Fails("permission_denied")
}

func TestNeedsThatDifferOnlyInASecretAreAskedAbout(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := r.MCP()
	need, secret := needWithSecret()
	other, otherSecret := needWithSecret()
	s.File(need)
	s.Call("find_specialist", needAbout("get  /ORDERS gives 401 with authorization: Bearer "+secret+" since monday\n")).OK().
		Has("tracking.duplicate", true)
	s.Call("find_specialist", other).Fails("possible_duplicate").Has("error.open.#.ref", `["h1"]`)
	s.File(distinctFrom(other, "h1"))
	s.Call("find_specialist", other).OK().Has("tracking.ref", "h2").Has("tracking.duplicate", true)
	if files := append(r.FilesWith(secret), r.FilesWith(otherSecret)...); len(files) > 0 {
		t.Errorf("a secret is in %v", files)
	}

	r.As(r.API.NewAgent()).MCP().File(need)
	rowsAre(t, r, "SELECT count(DISTINCT need_digest), count(DISTINCT masked_digest) FROM handoffs", "1|3")
	r.Terminal("erase", "h1").Answer("[y/N]", "y").Wait().OK()
	s.Call("find_specialist", distinctFrom(need, "h1", "h2")).OK().Has("tracking.ref", "h1").Has("tracking.duplicate", true)
	third, _ := needWithSecret()
	s.Call("find_specialist", third).Fails("possible_duplicate").Has("error.open.#.ref", `["h2","h1"]`)
}

func TestAnotherSecretDoesNotRefileAnUnconfirmedNeedUnapproved(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := r.MCP()
	need, _ := needWithSecret()
	other, _ := needWithSecret()
	r.API.Inject(fakeapi.Fault{Route: fakeapi.Needs, Times: 1, After: true, Cut: true})
	s.Call("find_specialist", need).Fails("outcome_unknown")
	s.Call("find_specialist", distinctFrom(need, "h1")).Fails("outcome_unknown")
	approval := askToFile(s, distinctFrom(other, "h1"))
	needsSent(t, r, 1)

	approveAtTerminal(r, approval).OK()
	s.Call("find_specialist", other).OK().Has("tracking.ref", "h2").Has("tracking.duplicate", true)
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

	wantWords(t, r.Run(fileCommandAbout(text, "--distinct-from", "h1")...).OK().Stdout, "replaced by ***", masked)
	wantWords(t, r.Run("update", "h1", "--notes", text).OK().Stdout, "replaced by ***")
	wantWords(t, r.Run("check", "h1", "--criterion", "1", "--passed", "--evidence", text).OK().Stdout, "replaced by ***")
}
