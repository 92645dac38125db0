package realhosts

import (
	"path/filepath"
	"testing"

	"handoffd/fakeapi"
	"handoffd/internal/testkit/realhost"
	"handoffd/internal/testkit/rig"
)

// installPlugin installs this repository as a plugin, with the host's own commands.
func installPlugin(t *testing.T, m *realhost.Machine, verb string) {
	t.Helper()
	repository, err := filepath.Abs("../../..")
	if err != nil {
		t.Fatal(err)
	}
	m.Finish(m.Launch(m.Program(m.Host.Command, "plugin", "marketplace", "add", repository))).OK()
	m.Finish(m.Launch(m.Program(m.Host.Command, "plugin", verb, "handoffd@handoffd"))).OK()
}

// fileInProject files a need from the command line, and returns its id.
func fileInProject(m *realhost.Machine, summary string, flags ...string) string {
	args := []string{"file", "--json", "--summary", summary, "--criterion", "It works again", "--deadline", "7d"}
	return m.Launch(m.Program("handoffd", append(args, flags...)...)).Wait().OK().Get("handoff_id").Str
}

// wantWokenBy delivers a need, and waits for the idle model's next call.
func wantWokenBy(m *realhost.Machine, host *rig.Terminal, id string) {
	m.Model.Then(realhost.Call{Tool: "get_next_actions", Args: rig.Args{}})
	m.API.Advance(id, fakeapi.Delivered)
	m.Await(host.Process, "a turn that nobody typed", func() bool { return len(m.Model.Results()) == 2 })
}

const pluginNeed = "The nightly invoice export stops halfway through"

func TestPluginBriefsServesAndWakesClaudeCode(t *testing.T) {
	realhost.Each(t, []realhost.Host{realhost.ClaudeCode}, func(t *testing.T, m *realhost.Machine) {
		installPlugin(t, m, "install")
		m.WriteFile(filepath.Join(m.Project, ".claude", "settings.local.json"),
			`{"permissions": {"allow": ["mcp__plugin_handoffd_handoffd"]}}`)
		m.Config(`schedule = "@every 1s"`)
		m.API.Advance(fileInProject(m, pluginNeed), fakeapi.Delivered)
		m.Run("poll").OK()

		host := m.Open(fileNeed(2))
		m.AwaitIdle(host)
		filed := m.API.Handoffs()
		if len(filed) != 2 || !m.Model.Saw(pluginNeed) {
			t.Fatalf("the service has %v, and the model was given %q", filed, m.Model.Results())
		}
		wantWokenBy(m, host, filed[1].ID)
	})
}

func TestPluginBriefsServesAndWakesCodex(t *testing.T) {
	realhost.Each(t, []realhost.Host{realhost.Codex}, func(t *testing.T, m *realhost.Machine) {
		installPlugin(t, m, "add")
		// Codex passes on only the variables that the plugin names.
		m.Rig = m.As(m.API.NewAgent()).With("HANDOFFD_HOME=" + t.TempDir())
		m.Config(`schedule = "@every 1s"`)
		m.API.Advance(fileInProject(m, pluginNeed), fakeapi.Delivered)
		m.Run("poll").OK()

		m.Model.Then(fileNeed(2))
		const allow = `plugins.handoffd@handoffd.mcp_servers.handoffd.default_tools_approval_mode="approve"`
		host := m.LaunchTerminal(m.Program("codex", "-c", allow, "Carry on."))
		m.Trust(host)
		m.AwaitIdle(host)
		filed := m.API.Handoffs()
		if len(filed) != 2 || filed[1].Requester != m.Agent.ID || !m.Model.Saw(pluginNeed) {
			t.Fatalf("the service has %v, and the model was given %q", filed, m.Model.Results())
		}
		m.Run("show", "h2").OK()
		wantWokenBy(m, host, filed[1].ID)
	})
}
