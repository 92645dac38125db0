package hosts

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"handoffd/internal/config"
	"handoffd/internal/testkit/testenv"
)

const binary = "/opt/bin/handoffd"

// scratchHome points every host's files into an empty folder.
func scratchHome(t *testing.T) string {
	home := t.TempDir()
	for _, name := range []string{"HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"} {
		t.Setenv(name, home)
	}
	for _, name := range append([]string{
		"XDG_CONFIG_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "COPILOT_HOME",
		"CONNEXAGENTS_HOME", "XDG_CACHE_HOME", "PATH", config.RehearsalVariable, homeVar, urlVar, keyVar,
	}, config.OverridingVariables...) {
		t.Setenv(name, "")
	}
	return home
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func put(t *testing.T, path, text string) string {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(text), 0o700))
	return path
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

// An invocation is one use of the setup command.
type invocation struct {
	Options
	Home, Agent string
	goos        string
}

func (r invocation) open() (*Setup, error) {
	r.Executable = cmp.Or(r.Executable, binary)
	settings, err := config.Defaults(os.Getenv)
	if err != nil {
		return nil, err
	}
	settings.Home = cmp.Or(r.Home, settings.Home)
	settings.Agent = r.Agent
	r.Settings = settings
	r.SaveKey = func(_ context.Context, id config.Identity) error { // with no check, since these tests have no service
		id.Source = filepath.Join(settings.AgentsDir(), id.Name+".json")
		_, err := settings.SaveKey(id)
		return err
	}
	s, err := New(r.Options)
	if err == nil {
		s.goos = cmp.Or(r.goos, "linux")
	}
	return s, err
}

func (r invocation) write(t *testing.T) error {
	s, err := r.open()
	if err != nil {
		return err
	}
	return errors.Join(s.Connect(t.Context(), false).Problems...)
}

func (r invocation) print(t *testing.T) string {
	s, err := r.open()
	must(t, err)
	return s.Snippets()[0].Text
}

func (r invocation) remove(t *testing.T) {
	s, err := r.open()
	must(t, err)
	must(t, errors.Join(s.Remove(t.Context()).Problems...))
}

func on(host string) invocation { return invocation{Options: Options{Host: host}} }

func wantJSON(t *testing.T, text, path, want string) {
	t.Helper()
	if got := gjson.Get(text, path+"|@ugly").Raw; got != want {
		t.Errorf("%s = %s, want %s in\n%s", path, got, want, text)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func posixOnly(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs POSIX links, modes and scripts")
	}
}

func TestLinksAndModesAreKept(t *testing.T) {
	posixOnly(t)
	home := scratchHome(t)
	must(t, os.Chmod(put(t, home+"/dotfiles/old.json", "{}"), 0o640))
	for name, mode := range map[string]os.FileMode{"old.json": 0o640, "dangling.json": 0o600} {
		link, target := filepath.Join(home, name), filepath.Join(home, "dotfiles", name)
		must(t, os.Symlink("dotfiles/"+name, link))
		must(t, invocation{Options: Options{Host: "cursor", File: link}}.write(t))
		wantJSON(t, read(t, target), "mcpServers.handoffd.args", `["mcp"]`)
		if info, _ := os.Stat(target); info.Mode() != mode || !sameFile(link, target) {
			t.Errorf("%s: mode %v, or no longer a link", name, info.Mode())
		}
	}
}

func TestFileNotUnderstoodStopsAllWriting(t *testing.T) {
	key := "cxa_" + rand.Text()
	const servers, hooks = "/.claude.json", "/.claude/settings.json"
	for _, c := range []struct{ file, text, cause string }{
		{servers, "{\n\"a\": 1", "line 2"},
		{servers, `{"token": ` + key + `}`, "invalid literal"},
		{servers, "\xff\xfe{\x00}\x00", "UTF-16"},
		{servers, `[]`, "the top level should be an object"},
		{servers, `{"mcpServers": []}`, `"mcpServers" should be an object`},
		{servers, `{"mcpServers": {"handoffd": {"command": "handoffd", "args": "mcp"}}}`, `"args" should be an array`},
		{hooks, `{"hooks": {"SessionStart": {}}}`, `"SessionStart" should be an array`},
	} {
		home := scratchHome(t)
		put(t, home+servers, "{}")
		put(t, home+hooks, "{}")
		put(t, home+c.file, c.text)
		before := read(t, home+servers) + read(t, home+hooks)
		err := on("claude-code").write(t)
		if err == nil || !strings.Contains(err.Error(), c.cause) || strings.Contains(err.Error(), key) {
			t.Errorf("%q: got %v, want %q", c.text, err, c.cause)
		}
		if read(t, home+servers)+read(t, home+hooks) != before {
			t.Errorf("%q: a file changed", c.text)
		}
	}
}

func TestStablePathPrefersLinksAndRefusesGoRun(t *testing.T) {
	posixOnly(t)
	dir := t.TempDir()
	self := put(t, dir+"/v1.2/handoffd", "")
	put(t, dir+"/other/handoffd", "")
	must(t, os.Symlink("v1.2", dir+"/current"))
	t.Chdir(dir)
	for _, c := range []struct{ startedAs, search, want string }{
		{self, dir + "/other:" + dir + "/current", dir + "/current/handoffd"},
		{"./current/handoffd", dir + "/other", dir + "/current/handoffd"},
		{"./other/handoffd", "current", self},
	} {
		if got, err := stablePath(self, c.startedAs, c.search); got != c.want {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
	for _, temporary := range []string{"/tmp/go-build123/b001/exe/handoffd", "/cache/ab/" + strings.Repeat("ab", 32) + "-d/handoffd"} {
		if _, err := stablePath(temporary, temporary, ""); err == nil || !strings.Contains(err.Error(), "go install") {
			t.Errorf("%s: got %v", temporary, err)
		}
	}
}

func TestEachHostGetsItsFormatInItsFile(t *testing.T) {
	home := scratchHome(t)
	dir, _ := os.UserConfigDir()
	const entry = `"command":"/opt/bin/handoffd","args":["mcp"]}}}`
	const plain = `{"mcpServers":{"handoffd":{` + entry
	const typed = `{"mcpServers":{"handoffd":{"type":"stdio",` + entry
	for _, c := range []struct{ host, file, want string }{
		{"Claude-Code", home + "/.claude.json", typed},
		{"claude desktop ", dir + "/Claude/claude_desktop_config.json", plain},
		{"CURSOR", home + "/.cursor/mcp.json", typed},
		{"VS Code", dir + "/Code/User/mcp.json", `{"servers":{"handoffd":{"type":"stdio",` + entry},
		{"copilot", home + "/.copilot/mcp-config.json", typed},
		{"opencode", home + "/.config/opencode/opencode.json",
			`{"mcp":{"handoffd":{"type":"local","command":["/opt/bin/handoffd","mcp"]}}}`},
	} {
		printed := on(c.host).print(t)
		if exists(c.file) {
			t.Errorf("%s: printing wrote a file", c.host)
		}
		must(t, on(c.host).write(t))
		wantJSON(t, read(t, c.file), "@this", c.want)
		if !strings.HasPrefix(printed, read(t, c.file)) {
			t.Errorf("%s: printed\n%swrote\n%s", c.host, printed, read(t, c.file))
		}
		on(c.host).remove(t)
		if exists(c.file) {
			t.Errorf("%s: the file that setup made is left with %s", c.host, read(t, c.file))
		}
	}
}

func TestMergeKeepsEverythingElseAndIsUndoneToTheByte(t *testing.T) {
	const json = `// mine
{
	"z": 12345678901234567890123, "a": "\u00e9",
	"mcpServers": {
		"other": {"command": "npx", "args": ["other-mcp"]} // the other one
	},
}
`
	const toml = "# mine\nmodel = 'x' # why\n\n[mcp_servers.other]\nargs = [\n  'a', # first\n]\n"
	windows := func(text string) string { return bom + strings.ReplaceAll(text, "\n", "\r\n") }
	for _, c := range []struct{ host, file, before, after string }{
		{"cursor", "/.cursor/mcp.json", json, strings.Replace(json, "} // the other one\n", `}, // the other one
		"handoffd": {
			"type": "stdio",
			"command": "/opt/bin/handoffd",
			"args": ["mcp"]
		}
`, 1)},
		{"codex", "/.codex/config.toml", toml,
			toml + "\n[mcp_servers.handoffd]\ncommand = \"/opt/bin/handoffd\"\nargs = [\"mcp\"]\n"},
	} {
		for before, after := range map[string]string{c.before: c.after, windows(c.before): windows(c.after)} {
			file := put(t, scratchHome(t)+c.file, before)
			must(t, on(c.host).write(t))
			first, _ := os.Stat(file)
			must(t, on(c.host).write(t))
			second, _ := os.Stat(file)
			if got := read(t, file); got != after || !os.SameFile(first, second) {
				t.Errorf("rewritten, or got\n%q, want\n%q", got, after)
			}
			on(c.host).remove(t)
			if got := read(t, file); got != before {
				t.Errorf("removing left\n%q, want\n%q", got, before)
			}
		}
	}
}

func TestExistingEntryAndHookAreUpdatedInPlace(t *testing.T) {
	home := scratchHome(t)
	servers := put(t, home+"/.claude.json", `{"mcpServers": {"handoffd": {"command": "/old/handoffd",
		"args": ["mcp", "--read-only", "--agent=ann"], "env": {"X": "1", "HANDOFFD_HOME": "/h"}, "timeout": 5}}}`)
	hooks := put(t, home+"/.claude/settings.json", `{"hooks": {"SessionStart": [{"hooks": [{"type": "prompt"},
		{"command": "date"}, {"command": "HANDOFFD_HOME=/h '/o ld/handoffd' next --agent ann"}]}]}}`)
	wantError(t, on("claude-code").write(t), "another HANDOFFD_HOME")
	its := on("claude-code")
	its.Home = filepath.ToSlash(filepath.Join(home, "h"))
	put(t, servers, strings.Replace(read(t, servers), `"/h"`, `"`+its.Home+`"`, 1))
	must(t, its.write(t))
	wantJSON(t, read(t, servers), "mcpServers.handoffd", `{"command":"/opt/bin/handoffd",`+
		`"args":["mcp","--read-only","--agent=ann"],"env":{"X":"1","HANDOFFD_HOME":"`+its.Home+`"},"timeout":5}`)
	wantJSON(t, read(t, hooks), "hooks.SessionStart.#.hooks.#.command",
		`[["date","/opt/bin/handoffd brief --format json --agent ann --env HANDOFFD_HOME=`+its.Home+`"]]`)

	const custom = `{"hooks": {"SessionStart": [{"hooks": [{"command": "handoffd next | head"}]}]}}`
	put(t, hooks, custom)
	must(t, its.write(t))
	its.remove(t)
	wantJSON(t, read(t, hooks), "hooks.SessionStart.#.hooks.#.command", `[["handoffd next | head"]]`)
}

func TestHookSurvivesTheShell(t *testing.T) {
	posixOnly(t)
	sh := testenv.Program(t, "sh")
	home := scratchHome(t)
	const odd = "a b's \"$x\" `y` \\ é"
	r := on("codex")
	r.Executable = put(t, filepath.Join(home, odd, "handoffd"), "#!/bin/sh\nprintf '%s|' \"$@\"")
	r.Home = home + "/" + odd
	r.Agent = odd
	must(t, r.write(t))
	must(t, r.write(t))
	hooks := read(t, home+"/.codex/hooks.json")
	wantJSON(t, hooks, "hooks.SessionStart.#.hooks.#.type", `[["command"]]`)
	out, err := exec.Command(sh, "-c", gjson.Get(hooks, "hooks.SessionStart.0.hooks.0.command").Str).Output()
	want := "brief|--format|json|--agent|" + odd + "|--env|HANDOFFD_HOME=" + r.Home + "|"
	if err != nil || string(out) != want {
		t.Errorf("got %q, %v; want %q", out, err, want)
	}
}

func TestHooksOnWindowsNeedNoPOSIXShell(t *testing.T) {
	home := scratchHome(t)
	const program = "C:/Ann's tools/handoffd.exe"
	const line = `"& 'C:/Ann''s tools/handoffd.exe' brief --format `
	for _, c := range []struct{ host, file, path, want string }{
		{"claude-code", "/.claude/settings.json", "hooks.SessionStart.#.hooks",
			`[[{"type":"command","command":"` + program + `","args":["brief","--format","json"]}]]`},
		{"gemini", "/.gemini/settings.json", "hooks.SessionStart.#.hooks.#.command", "[[" + line + `json"]]`},
		{"copilot", "/.copilot/hooks/handoffd.json", "hooks.sessionStart.#.powershell", "[" + line + `copilot"]`},
	} {
		r := invocation{Options: Options{Host: c.host, Executable: program}, goos: "windows"}
		must(t, r.write(t))
		must(t, r.write(t))
		wantJSON(t, read(t, home+c.file), c.path, c.want)
		r.remove(t)
		if exists(home + c.file) {
			t.Errorf("%s is left with %s", c.file, read(t, home+c.file))
		}
	}
}

func TestClaudeDesktopsPackagedFileIsUsedOnlyIfItIsThere(t *testing.T) {
	scratchHome(t)
	roaming, _ := os.UserConfigDir()
	local, _ := os.UserCacheDir()
	const name = "/Claude/claude_desktop_config.json"
	const others = `{"mcpServers": {"other": {"command": "other"}}}`
	usual := put(t, roaming+name, others)
	packaged := local + "/Packages/Claude_abc123/LocalCache/Roaming" + name
	must(t, os.MkdirAll(filepath.Dir(packaged), 0o700))
	must(t, on("claude-desktop").write(t))
	wantJSON(t, read(t, usual), "mcpServers.@keys", `["other","handoffd"]`)
	if exists(packaged) {
		t.Error("a new file in the package hides the user's other servers")
	}
	on("claude-desktop").remove(t)

	put(t, packaged, others)
	must(t, on("claude-desktop").write(t))
	wantJSON(t, read(t, packaged), "mcpServers.@keys", `["other","handoffd"]`)
	wantJSON(t, read(t, usual), "mcpServers.@keys", `["other"]`)
}

func TestNamedFileIsTheOnlyOneWritten(t *testing.T) {
	for _, blank := range []string{"", " \n", bom, `{"mcpServers": null}`} {
		home := scratchHome(t)
		file := put(t, home+"/.mcp.json", blank)
		must(t, invocation{Options: Options{Host: "claude-code", File: "~/.mcp.json"}}.write(t))
		wantJSON(t, strings.TrimPrefix(read(t, file), bom), "mcpServers.handoffd.args", `["mcp"]`)
		if exists(home+"/.claude") || exists(home+"/.claude.json") {
			t.Error("the host's own files were written")
		}
	}
}

func TestHandoffdsOwnPluginIsNotDoubled(t *testing.T) {
	home := scratchHome(t)
	const claude = `{"enabledPlugins": {"handoffd@handoffd": true}}`
	const codex = "[plugins.\"handoffd@handoffd\"]\nenabled = true\n"
	put(t, home+"/.claude/settings.json", claude)
	put(t, home+"/.codex/config.toml", codex)
	must(t, on("claude-code").write(t))
	must(t, on("codex").write(t))
	unchanged := read(t, home+"/.claude/settings.json") == claude && read(t, home+"/.codex/config.toml") == codex
	if !unchanged || exists(home+"/.claude.json") || exists(home+"/.codex/hooks.json") {
		t.Error("an entry or a hook was added")
	}
}

func TestSenselessOptionsAreUsageErrors(t *testing.T) {
	scratchHome(t)
	for cause, o := range map[string]Options{
		"claude-code, claude-desktop": {Host: "claude"},
		"need a HOST":                 {File: "x"},
		".toml":                       {Host: "codex", File: "x.json"},
		"one project":                 {Host: "claude-desktop", Project: "."},
	} {
		usage, _ := errors.AsType[UsageError](invocation{Options: o}.write(t))
		if !strings.Contains(usage.Error(), cause) {
			t.Errorf("%+v: got %q, want %q", o, usage, cause)
		}
	}
}

func TestNoHomeChangesOrRemovesTheEntryOfAnother(t *testing.T) {
	file := scratchHome(t) + "/.cursor/mcp.json"
	other := on("cursor")
	other.Home = t.TempDir()
	must(t, other.write(t))
	wantError(t, on("cursor").write(t), "another HANDOFFD_HOME")

	must(t, os.Remove(file))
	must(t, on("cursor").write(t))
	settled := read(t, file)
	wantError(t, other.write(t), "another HANDOFFD_HOME")
	other.remove(t)
	if got := read(t, file); got != settled {
		t.Errorf("the other home left %s", got)
	}
}

func TestHooksFollowTheAgentsOfAHost(t *testing.T) {
	const shop = `"shop": {"command": "handoffd", "args": ["mcp", "--agent", "shop"]}`
	const billing = `"billing": {"command": "handoffd", "args": ["mcp", "--agent", "billing"]}`
	for _, c := range []struct{ host, servers, hooks string }{
		{host: "copilot", servers: "/.copilot/mcp-config.json", hooks: "/.copilot/hooks/handoffd.json"},
		{host: claudeCode, servers: "/.claude.json", hooks: "/.claude/settings.json"},
	} {
		home := scratchHome(t)
		for _, entries := range [][]string{{shop, billing}, {shop}, {shop, billing}} {
			put(t, home+c.servers, `{"mcpServers": {`+strings.Join(entries, ",")+"}}")
			must(t, on(c.host).write(t))
			if hooks := read(t, home+c.hooks); strings.Count(hooks, " brief ") != len(entries) {
				t.Errorf("%d entries have the hooks %s", len(entries), hooks)
			}
		}
		on(c.host).remove(t)
		if exists(home + c.hooks) {
			t.Errorf("%s is left with %s", c.hooks, read(t, home+c.hooks))
		}
	}
}
