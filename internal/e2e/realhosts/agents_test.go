package realhosts

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"handoffd/fakeapi"
	"handoffd/internal/testkit/realhost"
)

func TestAKeyInTheHostsShellDoesNotBeatTheEntrysAgent(t *testing.T) {
	realhost.Each(t, realhost.All, func(t *testing.T, m *realhost.Machine) {
		shop := m.Agent
		m.Rig = m.As(m.API.NewAgent())
		m.Setup("--agent", "shop")
		results := m.Converse(fileNeed(1))
		if filed := m.API.Handoffs(); len(filed) != 1 || filed[0].Requester != shop.ID {
			t.Errorf("the service has %v, and the model was given %q", filed, results)
		}
	})
}

// addOldClient gives Codex an entry of connexagents-mcp.
func addOldClient(t *testing.T, m *realhost.Machine, name string, agent fakeapi.Agent) {
	t.Helper()
	path := filepath.Join(m.UserHome, ".codex", "config.toml")
	settings, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	m.WriteFile(path, fmt.Sprintf(`%s
[mcp_servers.%s]
command = "npx"
args = ["-y", "connexagents-mcp"]
env = { CONNEXAGENTS_API_URL = %q, CONNEXAGENTS_TOKEN = %q }
`, settings, name, m.API.URL(), agent.Key))
}

func TestCodexIsBriefedWithTwoAgents(t *testing.T) {
	realhost.Each(t, []realhost.Host{realhost.Codex}, func(t *testing.T, m *realhost.Machine) {
		addOldClient(t, m, "shop", m.Agent)
		addOldClient(t, m, "billing", m.API.NewAgent())
		m.Setup()
		summaries := map[string]string{"shop": "The basket empties at night", "billing": "Invoices lose their VAT line"}
		for agent, summary := range summaries {
			m.API.Advance(fileInProject(m, summary, "--agent", agent), fakeapi.Delivered)
		}
		m.Run("poll").OK()

		host := m.LaunchTerminal(m.Program("codex", "Carry on."))
		m.Trust(host)
		m.AwaitIdle(host)
		for agent, summary := range summaries {
			if !m.Model.Saw(summary) || !m.Model.Saw(fmt.Sprintf("On the MCP server %q", agent)) {
				t.Errorf("the model was not told of %s's need", agent)
			}
		}
	})
}

func TestACommandInCodexsSandboxPointsToTheTools(t *testing.T) {
	realhost.Each(t, []realhost.Host{realhost.Codex}, func(t *testing.T, m *realhost.Machine) {
		m.Setup()
		file := m.Program("codex", "sandbox", "--",
			"handoffd", "file", "--summary", pluginNeed, "--criterion", "It works again", "--deadline", "7d")
		wantText(t, m.Finish(m.Launch(file)).Exits(1).Stderr, "may not write to handoffd's home", "MCP tools")
	})
}
