package realhosts

import (
	"slices"
	"strings"
	"testing"

	"handoffd/fakeapi"
	"handoffd/internal/testkit/realhost"
	"handoffd/internal/testkit/rig"
)

func fileNeed(n int) realhost.Call { return realhost.Call{Tool: "find_specialist", Args: rig.Need(n)} }

func wantText(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, part := range wanted {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

func TestModelFilesANeedAndReadsErrors(t *testing.T) {
	realhost.Each(t, realhost.All, func(t *testing.T, m *realhost.Machine) {
		m.Setup()
		results := m.Converse(fileNeed(1), realhost.Call{Tool: "get_handoff_status", Args: rig.Args{"handoff_id": "h9"}})
		filed := m.API.Handoffs()
		if len(filed) != 1 || filed[0].Need.GapSummary != rig.Need(1)["gap_summary"] {
			t.Fatalf("the service has %v, and the model was given %q", filed, results)
		}
		wantText(t, results[0], filed[0].ID)
		wantText(t, results[1], "not_found", "no handoff with that id", "list_handoffs")
	})
}

func TestModelGetsTheApprovalIDInHostsWithNoDialog(t *testing.T) {
	realhost.Each(t, []realhost.Host{realhost.Gemini, realhost.Opencode}, func(t *testing.T, m *realhost.Machine) {
		m.Setup()
		m.Config("[risk]\nfind_specialist = 'high'")
		refusal := m.Converse(fileNeed(1))[0]
		approvals := m.Strings("SELECT id FROM approvals WHERE state = 'pending'")
		if len(approvals) != 1 || len(m.API.Posts()) != 0 {
			t.Fatalf("approvals %q, posts %q", approvals, m.API.Posts())
		}
		wantText(t, refusal, "confirmation_required", approvals[0])
	})
}

func TestQuitInMidFilingKeepsTheID(t *testing.T) {
	realhost.Each(t, realhost.All, func(t *testing.T, m *realhost.Machine) {
		m.Setup()
		m.Config("timeout = '10m'")
		release := m.API.Inject(fakeapi.Fault{Route: fakeapi.Needs, After: true, Hold: true})
		host := m.Begin(fileNeed(1))
		m.Await(host, "the POST", func() bool { return len(m.API.Handoffs()) == 1 })

		m.Quit(host)
		m.Until("the host to let go of its server", func() bool { return !slices.ContainsFunc(m.Processes(), isServer) })
		if state := m.Text("SELECT state FROM handoffs"); state != "sending" {
			t.Fatalf("the need is %s before the service has replied", state)
		}
		release()
		m.Until("the id", func() bool {
			return m.Text("SELECT handoff_id FROM handoffs WHERE state = 'pending'") == m.API.Handoffs()[0].ID
		})
		if posts := m.API.Posts(); len(posts) != 1 {
			t.Errorf("the service got %q", posts)
		}
	})
}

func isServer(pid int) bool { return slices.Contains(rig.ProcessStrings(pid, "cmdline"), "mcp") }

func TestNewConversationStartsWithWhatNeedsAttention(t *testing.T) {
	withHooks := []realhost.Host{realhost.ClaudeCode, realhost.Codex, realhost.Gemini, realhost.Copilot}
	realhost.Each(t, withHooks, func(t *testing.T, m *realhost.Machine) {
		m.Setup()
		const summary = "GET /orders returns 401 at night"
		file := m.Program("handoffd", "file", "--summary", summary, "--criterion", "200", "--deadline", "2d")
		m.Launch(file).Wait().OK()
		m.API.Advance(m.API.Handoffs()[0].ID, fakeapi.Delivered)
		m.Run("poll").OK()
		brief := m.Launch(m.Program("handoffd", "brief")).Wait().OK().Stdout
		wantText(t, brief, "h1", summary)

		if m.Host.Name == realhost.Codex.Name { // it runs no hook until a person has trusted it, at a terminal
			host := m.Open()
			m.Trust(host)
			m.AwaitIdle(host)
		} else {
			m.Converse()
		}
		if !m.Model.Saw(summary) {
			t.Errorf("the model was not told:\n%s", brief)
		}
	})
}

func TestClaudeCodeOffersTheFirstToolsWithoutASearch(t *testing.T) {
	realhost.Each(t, []realhost.Host{realhost.ClaudeCode}, func(t *testing.T, m *realhost.Machine) {
		m.Rig = m.With("ENABLE_TOOL_SEARCH=true")
		m.Setup()
		m.Converse()
		requests := m.Model.Requests()
		offered := requests[len(requests)-1].Get("tools.#.name").Raw
		wantText(t, offered, "get_next_actions", "find_specialist")
		if strings.Contains(offered, "get_audit_log") {
			t.Errorf("the host held nothing back, so this shows nothing: %s", offered)
		}
	})
}
