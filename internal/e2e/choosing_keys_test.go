package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"handoffd/fakeapi"
	"handoffd/internal/testkit/rig"
)

// wantFiledBy starts a host, and checks whose account its nth need lands on.
func wantFiledBy(t *testing.T, r *rig.Rig, n int, want fakeapi.Agent, flags ...string) {
	t.Helper()
	s := r.Connect(rig.Host{Args: append([]string{"mcp"}, flags...)})
	defer s.Close()
	id := s.File(rig.Need(n))
	if got := r.API.Advance(id, fakeapi.Routed).Requester; got != want.ID {
		t.Errorf("need %d was filed by %s, want %s", n, got, want.ID)
	}
}

func TestHostsKeepTheFirstKeyAfterASecondLogin(t *testing.T) {
	t.Parallel()
	for name, saveFirst := range map[string]func(*rig.Rig){
		"saved by login": func(r *rig.Rig) { r.RunInput(r.Agent.Key, "login", "--agent", "shop").OK() },
		"registered":     func(r *rig.Rig) { r.Identity("shop", r.Agent) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t).Keyless()
			saveFirst(r)
			billing := r.API.NewAgent()
			wantWords(t, r.RunInput(billing.Key, "login", "--agent", "billing").OK().Stdout, "stay with shop")
			wantFiledBy(t, r, 1, r.Agent)
			wantFiledBy(t, r, 2, billing, "--agent", "billing")
		})
	}
}

func TestUnknownAgentListsTheNames(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Identity("shop", r.API.NewAgent())
	r.Identity("billing", r.API.NewAgent())
	for _, r := range []*rig.Rig{r, r.Keyless()} {
		for _, command := range []string{"list", "accounts", "logout", "setup cursor", "next", "doctor"} {
			out := r.Run(strings.Fields(command + " --agent shpo")...).Exits(1)
			wantWords(t, out.Stdout+out.Stderr, "billing, shop")
		}
		s := r.With("HANDOFFD_AGENT=shpo").MCP()
		wantWords(t, s.Call("find_specialist", rig.Need(1)).Fails("not_configured").Text(), "billing, shop")
	}
	wantPosts(t, r, 0)
}

func TestAgentIsFoundByItsRegisteredName(t *testing.T) {
	t.Parallel()
	r := rig.New(t).Keyless()
	r.Identity("other", r.API.NewAgent())
	path := r.Identity("My Agent (EU)", r.Agent)
	if err := os.Rename(path, filepath.Join(filepath.Dir(path), "my-agent-eu.json")); err != nil {
		t.Fatal(err)
	}
	wantFiledBy(t, r, 1, r.Agent, "--agent", " my agent (eu)")
	rotated := r.API.Rotate(r.Agent)
	r.RunInput(rotated.Key, "login", "--agent", "My Agent (EU)", "--json").OK().Has("name", "my-agent-eu")
	r.Run("show", "h1", "--agent", "My Agent (EU)").OK()
}

func TestLogoutRemovesOnlyTheSavedKey(t *testing.T) {
	t.Parallel()
	r := rig.New(t).Keyless()
	billing := r.API.NewAgent()
	r.Run("logout", "--json").Exits(1).Has("error.code", "not_configured")
	r.RunInput(r.Agent.Key, "login", "--agent", "shop").OK()
	r.RunInput(billing.Key, "login", "--agent", "billing").OK()
	wantFiledBy(t, r, 1, r.Agent)
	const handoffs = "SELECT id, state, account FROM handoffs"
	before := r.Strings(handoffs)

	wantWords(t, r.Run("logout").OK().Stdout, "shop.json", "still open", "h1")
	keyIsOnlyIn(t, r, r.Agent.Key)
	rowsAre(t, r, handoffs, before...)
	refused := r.MCP().Call("find_specialist", rig.Need(2)).Fails("not_configured") // rather than billing's
	wantWords(t, refused.Text(), "shop", "billing")

	registered := r.Identity("billing", billing)
	r.Run("logout", "--agent", "Billing", "--json").OK().Has("open.#", 0).Has("still_in.0", registered)
	r.Run("logout", "--agent", "billing", "--json").Exits(1).Has("error.code", "permission_denied")
	wantFiledBy(t, r, 3, billing, "--agent", "billing")
}
