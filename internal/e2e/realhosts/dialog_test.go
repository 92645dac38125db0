package realhosts

import (
	"testing"

	"handoffd/internal/testkit/realhost"
)

func TestPressingOnlyEnterInTheDialogFilesNothing(t *testing.T) {
	withDialogs := []realhost.Host{realhost.ClaudeCode, realhost.Codex, realhost.Copilot}
	realhost.Each(t, withDialogs, func(t *testing.T, m *realhost.Machine) {
		m.Setup()
		m.Config("[risk]\nfind_specialist = 'high'")
		host := m.Open(fileNeed(1))
		m.Trust(host)
		m.AwaitScreen(host, "Approve")
		m.Await(host.Process, "the call's result", func() bool {
			host.Press("\r")
			return len(m.Model.Results()) == 1
		})
		wantText(t, m.Model.Results()[0], "confirmation_required")
		if posts := m.API.Posts(); len(posts) != 0 {
			t.Errorf("the service got %q", posts)
		}
	})
}
