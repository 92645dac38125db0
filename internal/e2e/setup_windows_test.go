package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"handoffd/internal/testkit/rig"
)

// newcomer returns a user whose shell has no key, and whose PATH has no host.
func newcomer(t *testing.T) *rig.Rig { return rig.New(t).Keyless().With("PATH=" + t.TempDir()) }

// startEntry runs an entry of a host's file as the host would.
func startEntry(t *testing.T, r *rig.Rig, file, name string) *rig.Session {
	t.Helper()
	entry := gjson.GetBytes(contentOf(t, file), "mcpServers."+name)
	if !entry.Exists() {
		t.Fatalf("%s is not in\n%s", name, contentOf(t, file))
	}
	host := rig.Host{Program: entry.Get("command").Str}
	for _, arg := range entry.Get("args").Array() {
		host.Args = append(host.Args, arg.Str)
	}
	for variable, value := range entry.Get("env").Map() {
		r = r.With(variable + "=" + value.Str)
	}
	return r.Connect(host)
}

func wantContent(t *testing.T, file, want string) {
	t.Helper()
	if got := string(contentOf(t, file)); got != want {
		t.Errorf("%s has\n%q\nwant\n%q", file, got, want)
	}
}

func TestSetupTakesOverInstallsTheServiceAndUndoesBoth(t *testing.T) {
	t.Parallel()
	r := newcomer(t)
	cursor := filepath.Join(r.UserHome, ".cursor", "mcp.json")
	script := filepath.Join(r.Getenv("APPDATA"), `Microsoft\Windows\Start Menu\Programs\Startup\handoffd.cmd`)
	old := strings.ReplaceAll(fmt.Sprintf(`{"mcpServers": {"old": {
  "command": "cmd",
  "args": ["/c", "npx", "-y", "connexagents-mcp"],
  "env": {"CONNEXAGENTS_API_URL": %q, "CONNEXAGENTS_TOKEN": %q}
}}}
`, r.API.URL(), r.Agent.Key), "\n", "\r\n")
	r.WriteFile(cursor, old)

	r.Terminal("setup").Answer("Go ahead?", "n").Wait().Exits(1)
	wantContent(t, cursor, old)

	wantWords(t, r.Terminal("setup").Answer("Go ahead?", "y").Wait().OK().Stdout, "Done: cursor")
	wantWords(t, string(contentOf(t, script)), rig.Binary(t)+`" daemon`, "HANDOFFD_HOME="+r.Home)
	if strings.Contains(string(contentOf(t, cursor)), r.Agent.Key) {
		t.Error("the key is still in the host's file")
	}
	startEntry(t, r, cursor, "old").File(rig.Need(1))

	wantWords(t, r.Run("setup", "--remove").OK().Stdout, "h1")
	wantContent(t, cursor, old)
	if _, err := os.Stat(script); !os.IsNotExist(err) {
		t.Errorf("the Startup script is still there (%v)", err)
	}
}

// Claude Desktop's package reads the file in APPDATA only while its own folder has none.
func TestSetupChangesTheFileThatClaudeDesktopsPackageReads(t *testing.T) {
	t.Parallel()
	const name, others = "claude_desktop_config.json", `{"mcpServers": {"files": {"command": "files.exe"}}}`
	r := newcomer(t)
	r.RunInput(r.Agent.Key, "login", "--agent", "shop", "--agent-id", r.Agent.ID).OK()
	plain := filepath.Join(r.Getenv("APPDATA"), "Claude", name)
	folder := filepath.Join(r.Getenv("LOCALAPPDATA"), `Packages\Claude_pzs8sxrjxfjjc\LocalCache\Roaming\Claude`)
	r.WriteFile(plain, others)
	if err := os.MkdirAll(folder, 0o700); err != nil {
		t.Fatal(err)
	}

	r.Run("setup", "claude-desktop", "--write").OK()
	if made, err := os.ReadDir(folder); err != nil || len(made) > 0 {
		t.Errorf("the package's folder has %v (%v)", made, err)
	}
	wantWords(t, string(contentOf(t, plain)), "files.exe")
	startEntry(t, r, plain, "handoffd").File(rig.Need(1))
	r.Run("setup", "--remove").OK()

	packaged := filepath.Join(folder, name)
	r.WriteFile(packaged, others)
	r.Run("setup", "claude-desktop", "--write").OK()
	wantContent(t, plain, others)
	startEntry(t, r, packaged, "handoffd").File(rig.Need(2))
}
