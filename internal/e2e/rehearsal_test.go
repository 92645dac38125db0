package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"handoffd/fakeapi"
	"handoffd/internal/testkit/rig"
)

// rehearsalLines starts `handoffd fakeapi`, and returns its lines as NAME=value.
func rehearsalLines(t *testing.T, r *rig.Rig) map[string]string {
	t.Helper()
	fake := r.With("TMPDIR=" + t.TempDir()).Start("fakeapi")
	rig.Eventually(t, "the fake's settings", func() bool { return strings.HasSuffix(fake.Stdout(), "\n") })
	lines := map[string]string{}
	for line := range strings.Lines(fake.Stdout()) {
		name, value, _ := strings.Cut(strings.TrimPrefix(strings.TrimSpace(line), "export "), "=")
		lines[name] = name + "=" + strings.Trim(value, "'")
	}
	return lines
}

func TestRehearsalLeavesRealStateAlone(t *testing.T) {
	t.Parallel()
	user := rig.New(t).With("HANDOFFD_HOME", "HANDOFFD_AGENT=mine")
	user.Identity("mine", user.Agent)
	lines := rehearsalLines(t, user)
	pasted := user
	for _, line := range lines {
		pasted = pasted.With(line)
	}
	file := []string{"file", "--summary", "GET /orders returns 401 after a refresh", "--criterion", "It returns 200"}
	pasted.Run(append(file, "--deadline", "7d")...).OK()
	if out := pasted.Run("doctor").OK(); strings.Contains(out.Stdout, "mine") {
		t.Errorf("the user's own key was read:\n%s", out.Stdout)
	}

	// Some hosts pass on nothing but the home in their entry.
	host := user.Keyless().With("HANDOFFD_AGENT", lines["HANDOFFD_HOME"], lines["CONNEXAGENTS_API_URL"])
	host.MCP().Call("get_handoff_status", aboutHandoff("h1").With("refresh", true)).OK()
	host.Run("logout").OK()
	host.With("CONNEXAGENTS_API_URL="+user.API.URL()).MCP().Call("find_specialist", rig.Need(2)).Fails("not_configured")

	if _, err := os.Stat(filepath.Join(user.UserHome, ".handoffd")); !os.IsNotExist(err) {
		t.Errorf("the real home was made: %v", err)
	}
	if n := user.API.Count(fakeapi.Match{}); n > 0 {
		t.Errorf("%d requests reached the user's own service", n)
	}
}

func TestRehearsalKeepsAHomeThatIsSet(t *testing.T) {
	t.Parallel()
	if lines := rehearsalLines(t, rig.New(t)); lines["HANDOFFD_HOME"] != "" || lines["CONNEXAGENTS_HOME"] == "" {
		t.Errorf("printed %q", lines)
	}
}
