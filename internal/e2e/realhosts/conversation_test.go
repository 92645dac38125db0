package realhosts

import (
	"testing"

	"handoffd/internal/testkit/realhost"
	"handoffd/internal/testkit/rig"
)

func fileNeed(n int) realhost.Call { return realhost.Call{Tool: "find_specialist", Args: rig.Need(n)} }

func TestConversationAtATerminalFilesANeed(t *testing.T) {
	realhost.Each(t, []realhost.Host{realhost.ClaudeCode, realhost.Codex}, func(t *testing.T, m *realhost.Machine) {
		m.Setup()
		host := m.Open(fileNeed(1))
		m.AwaitIdle(host)
		if filed := m.API.Handoffs(); len(filed) != 1 || !m.Model.Saw(filed[0].ID) {
			t.Errorf("the service has %v, and the model was given %q", filed, m.Model.Results())
		}
	})
}
