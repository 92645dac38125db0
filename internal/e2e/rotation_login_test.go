package e2e

import (
	"os"
	"strings"
	"testing"

	"handoffd/fakeapi"
	"handoffd/internal/testkit/rig"
)

// unrecognisedRotations are the ways to an open h1 whose agent's next key cannot
// be recognised. Each logs in, files need, and returns the agent id that it gave.
var unrecognisedRotations = map[string]func(r *rig.Rig, need rig.Args) (agentID string){
	"routed, no agent id": func(r *rig.Rig, need rig.Args) string {
		r.RunInput(r.Agent.Key, "login").OK()
		s := r.MCP()
		defer s.Close()
		r.API.Advance(s.File(need), fakeapi.Routed)
		return ""
	},
	"unconfirmed": func(r *rig.Rig, need rig.Args) string {
		r.RunInput(r.Agent.Key, "login", "--agent-id", r.Agent.ID).OK()
		s := r.MCP()
		defer s.Close()
		r.API.Inject(fakeapi.Fault{Route: fakeapi.Needs, Times: 1, After: true, Cut: true})
		s.Call("find_specialist", need).Fails("outcome_unknown")
		return r.Agent.ID
	},
}

// afterEachRotation runs test with h1 open under a revoked key, and with that agent's new key.
func afterEachRotation(t *testing.T, need rig.Args, test func(t *testing.T, r *rig.Rig, rotated fakeapi.Agent)) {
	for name, story := range unrecognisedRotations {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t).Keyless()
			agentID := story(r, need)
			key := r.API.Rotate(r.Agent).Key
			r.API.Revoke(r.Agent)
			test(t, r, fakeapi.Agent{ID: agentID, Key: key})
		})
	}
}

func TestLoginAsksForTheAgentIDOnlyWhileNoneIsKnown(t *testing.T) {
	t.Parallel()
	r := rig.New(t).Keyless()
	interrupted := r.Terminal("login").Answer("(hidden):", r.Agent.Key)
	rig.Eventually(t, "the question", func() bool { return strings.Contains(interrupted.Stdout(), "skip):") })
	if out := interrupted.Signal(os.Interrupt).Wait(); out.Exit == 0 {
		t.Errorf("an interrupt counts as an answer:\n%s", out.Stdout)
	}
	keyIsOnlyIn(t, r, r.Agent.Key)
	r.Terminal("login").Answer("(hidden):", r.Agent.Key).
		Answer("skip):", "scout").
		Answer("skip):", ` "`+strings.ToUpper(r.Agent.ID)+`" `).Wait().OK()
	rowsAre(t, r, "SELECT agent_id FROM accounts", r.Agent.ID)
	s := r.MCP()
	r.API.Advance(s.File(rig.Need(1)), fakeapi.Routed)
	s.Close()

	out := r.Terminal("login").Answer("(hidden):", r.API.Rotate(r.Agent).Key).Wait().OK()
	wantWords(t, out.Stdout, "keeps its history")
	if strings.Contains(out.Stdout, "unwatched") {
		t.Errorf("nothing is left unwatched, but:\n%s", out.Stdout)
	}
}

func TestLoginLeadsFromAnUnrecognisedKeyToAMerge(t *testing.T) {
	t.Parallel()
	need := rig.Need(1).With("gap_summary", "The ledger export stalls at night")
	afterEachRotation(t, need, func(t *testing.T, r *rig.Rig, rotated fakeapi.Agent) {
		login := func(flags ...string) rig.Output {
			return r.Terminal(append([]string{"login"}, flags...)...).Answer("(hidden):", rotated.Key).
				Answer("skip):", r.Agent.ID).Wait()
		}
		wantWords(t, login().Exits(1).Stdout, "unwatched: h1", "--replace")
		keyIsOnlyIn(t, r, rotated.Key)

		replaced := login("--replace").OK().Stdout
		wantWords(t, replaced, "The ledger export stalls")
		from, into := pageMatches(replaced, `accounts merge (\w+) ACCOUNT`), pageMatches(replaced, `In account (\S+):`)
		r.Terminal("accounts", "merge", from, into).Answer("[y/N]", "y").Wait().OK()
		keyIsOnlyIn(t, r, rotated.Key, "default.json")
		rowsAre(t, r, "SELECT agent_id FROM accounts WHERE merged_into IS NULL", r.Agent.ID)
		s := r.MCP()
		s.Call("get_handoff_status", rig.Args{"handoff_id": "h1", "refresh": true}).OK()
		if code := s.Call("find_specialist", need).Code(); code == "confirmation_required" {
			t.Errorf("a repeat in the joined account gives %s", code)
		}
		needsSent(t, r, 1)
	})
}

func TestLoginSaysWhichNeedsAreLeftUnwatched(t *testing.T) {
	t.Parallel()
	need := rig.Need(1).With("gap_summary", "The ledger export stalls at night")
	afterEachRotation(t, need, func(t *testing.T, r *rig.Rig, rotated fakeapi.Agent) {
		old := r.Text("SELECT id FROM accounts")
		wantWords(t, r.RunInput(rotated.Key, "login").Exits(1).Stderr, "unwatched: h1")
		beside := r.RunInput(rotated.Key, "login", "--agent", "new", "--json").OK()
		beside.Has("unwatched.#.ref", `["h1"]`).Has("unwatched.0.account", old)
		replaced := r.RunInput(rotated.Key, "login", "--agent", "default", "--replace").OK()
		account := beside.Get("account").Str
		wantWords(t, replaced.Stdout, "left unwatched", "h1", "accounts merge "+account)
		if strings.Contains(beside.Stdout+replaced.Stdout, "ledger") {
			t.Errorf("a script is shown the need's text:\n%s%s", beside.Stdout, replaced.Stdout)
		}
		wantWords(t, r.Run("doctor").Stdout, "warning", "handoffd accounts merge "+old)

		r.Terminal("accounts", "merge", account, old).Answer("[y/N]", "y").Wait().OK()
		rowsAre(t, r, "SELECT id FROM accounts WHERE merged_into IS NULL", old)
		r.RunInput(rotated.Key, "login", "--json").OK().Has("account", old).Has("unwatched.#", 0)
	})
}

func TestLoginSaysNothingOfAnAccountThatHasItsKey(t *testing.T) {
	t.Parallel()
	r := rig.New(t).Keyless()
	unrecognisedRotations["routed, no agent id"](r, rig.Need(1))
	login := r.Terminal("login", "--agent", "other").Answer("(hidden):", r.API.NewAgent().Key).Answer("skip):", "")
	if out := login.Wait().OK(); strings.Contains(out.Stdout, "h1") {
		t.Errorf("h1 still has its key, but:\n%s", out.Stdout)
	}
}

func TestARefusedCallDoesNotContactTheService(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := r.MCP()
	s.File(rig.Need(1))
	s.Close()
	rotated := r.API.Rotate(r.Agent)
	r = r.As(rotated)
	r.Config("[risk]\nsearch_handoffs = \"forbidden_for_ai\"\n")
	r.Run("list", "--limit", "many", "--json").Has("error.code", "invalid_input")
	r.Run("search", "anything", "--json").Has("error.code", "policy_violation")
	r.Run("erase", "h1", "--json").Has("error.code", "policy_violation")
	if n := r.API.Count(fakeapi.Match{Key: rotated.Key}); n > 0 {
		t.Errorf("%d requests were made", n)
	}
	rowsAre(t, r, "SELECT count(*) FROM tool_calls WHERE outcome <> 'ok'", "3")
	r.Run("show", "h1").OK()
}
