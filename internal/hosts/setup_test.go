package hosts

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/BurntSushi/toml"
	"github.com/tailscale/hujson"
	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"handoffd/internal/testkit/property"
	"handoffd/internal/testkit/testenv"
)

const binary = "/opt/bin/handoffd"

// scratchHome points every host's files into an empty folder.
func scratchHome(t *testing.T) string {
	home := t.TempDir()
	for _, name := range []string{"HOME", "USERPROFILE", "APPDATA"} {
		t.Setenv(name, home)
	}
	for _, name := range []string{"XDG_CONFIG_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME"} {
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

func setup(t *testing.T, o Options) (stdout, stderr string) {
	t.Helper()
	if o.Executable == "" {
		o.Executable = binary
	}
	var out, notes strings.Builder
	must(t, Setup(o, &out, &notes))
	return out.String(), notes.String()
}

func wantJSON(t *testing.T, text, path, want string) {
	t.Helper()
	if got := gjson.Get(text, path+"|@ugly").Raw; got != want {
		t.Errorf("%s = %s, want %s in\n%s", path, got, want, text)
	}
}

func posixOnly(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs POSIX links, modes and scripts")
	}
}

func TestEachHostGetsItsFormatInItsFile(t *testing.T) {
	home := scratchHome(t)
	config, _ := os.UserConfigDir()
	key := "cxa_" + rand.Text()
	t.Setenv("CONNEXAGENTS_TOKEN", key)
	const entry = `"command":"/opt/bin/handoffd","args":["mcp"]}}}`
	for name, want := range map[string][2]string{
		"Claude-Code":     {home + "/.claude.json", `{"mcpServers":{"handoffd":{"type":"stdio",` + entry},
		"claude desktop ": {config + "/Claude/claude_desktop_config.json", `{"mcpServers":{"handoffd":{` + entry},
		"CURSOR":          {home + "/.cursor/mcp.json", `{"mcpServers":{"handoffd":{"type":"stdio",` + entry},
		"VS Code":         {config + "/Code/User/mcp.json", `{"servers":{"handoffd":{"type":"stdio",` + entry},
		"gemini":          {home + "/.gemini/settings.json", `{"mcpServers":{"handoffd":{` + entry},
	} {
		o := Options{Host: name, Home: filepath.Join(home, ".handoffd")}
		printed, _ := setup(t, o)
		if _, err := os.Stat(want[0]); err == nil {
			t.Errorf("%s: printing wrote a file", name)
		}
		o.Write = true
		setup(t, o)
		written := read(t, want[0])
		wantJSON(t, written, "@this", want[1])
		if name == "Claude-Code" {
			written += read(t, home+"/.claude/settings.json")
		}
		if printed != written || strings.Contains(printed, key) {
			t.Errorf("%s: printed\n%swrote\n%s", name, printed, written)
		}
	}
}

func TestCodexTableCanBeAppended(t *testing.T) {
	home := scratchHome(t)
	const existing = "[mcp_servers]\n[mcp_servers.old]\nargs = [\"connexagents-mcp\"]\n"
	put(t, home+"/.codex/config.toml", existing)
	o := Options{Host: "codex", Executable: `C:\Ann's "é"\handoffd.exe`, Home: `D:\h`, Agent: "ann"}
	printed, notes := setup(t, o)
	var config struct {
		Servers map[string]struct {
			Command string
			Args    []string
			Env     map[string]string
		} `toml:"mcp_servers"`
	}
	must(t, toml.Unmarshal([]byte(existing+printed), &config))
	got := config.Servers["handoffd"]
	if got.Command != o.Executable || strings.Join(got.Args, " ") != "mcp --agent ann" || got.Env[homeVar] != o.Home {
		t.Errorf("got %+v", got)
	}
	if !strings.Contains(notes, "connexagents-mcp") {
		t.Errorf("no word of the old server in %q", notes)
	}
}

func TestMergeKeepsEverythingElse(t *testing.T) {
	const before = `// mine
{
	"z": 12345678901234567890123, "a": "\u00e9",
	"mcpServers": {
		"old": {"command": "npx", "args": ["connexagents-mcp"]} // the old one
	},
}
`
	after := strings.Replace(before, "} // the old one\n", `}, // the old one
		"handoffd": {
			"command": "/opt/bin/handoffd",
			"args": ["mcp"]
		}
`, 1)
	windows := func(text string) string { return bom + strings.ReplaceAll(text, "\n", "\r\n") }
	for before, after := range map[string]string{before: after, windows(before): windows(after)} {
		o := Options{Host: "gemini", Write: true, File: put(t, scratchHome(t)+"/s.json", before)}
		if _, notes := setup(t, o); !strings.Contains(notes, "connexagents-mcp") {
			t.Errorf("no word of the old server in %q", notes)
		}
		first, _ := os.Stat(o.File)
		setup(t, o)
		second, _ := os.Stat(o.File)
		if got := read(t, o.File); got != after || !os.SameFile(first, second) {
			t.Errorf("rewritten, or got\n%q, want\n%q", got, after)
		}
	}
}

func TestMergeOnlyInsertsWhateverTheLayout(t *testing.T) {
	gap := rapid.SampledFrom([]string{"", " ", "\n", "\r\n\t", "/* , */", " // }\n"})
	property.Check(t, func(t *rapid.T) {
		var layout strings.Builder
		for token := range strings.FieldsSeq(rapid.SampledFrom([]string{
			`{ }`, `{ "a" : 1e999 , }`, `{ "servers" : { } , "b" : [ 1 , ] }`, `{ "servers" : { } , "servers" : { "x" : { } } }`,
		}).Draw(t, "tokens")) {
			layout.WriteString(token + gap.Draw(t, "gap"))
		}
		before := layout.String()
		edit := func(d *document) { server{executable: binary}.addTo(d, host{servers: "servers"}) }
		once, err1 := apply([]byte(before), edit)
		twice, err2 := apply(once, edit)
		standard, err3 := hujson.Standardize([]byte(string(once)))
		if err := errors.Join(err1, err2, err3); err != nil || string(once) != string(twice) {
			t.Fatalf("%v: %q, then %q", err, once, twice)
		}
		var config struct {
			Servers map[string]struct{ Command string }
		}
		if json.Unmarshal(standard, &config) != nil || config.Servers["handoffd"].Command != binary {
			t.Fatalf("no server in %q", once)
		}
		for _, kept := range []string{"/* , */", "// }", "1e999", `"x"`, `"b"`} {
			if strings.Count(before, kept) != strings.Count(string(once), kept) {
				t.Fatalf("lost %s in %q", kept, once)
			}
		}
	})
}

func TestExistingEntryAndHookAreUpdatedInPlace(t *testing.T) {
	home := scratchHome(t)
	servers := put(t, home+"/.claude.json", `{"mcpServers": {"handoffd": {"command": "/old/handoffd",
		"args": ["mcp", "--read-only", "--agent=ann"], "env": {"X": "1", "HANDOFFD_HOME": "/h"}, "timeout": 5}}}`)
	hooks := put(t, home+"/.claude/settings.json", `{"hooks": {"SessionStart": [{"hooks": [{"type": "prompt"},
		{"command": "date"}, {"command": "'/o ld/handoffd' next"}]}]}}`)
	setup(t, Options{Host: "claude-code", Write: true})
	wantJSON(t, read(t, servers), "mcpServers.handoffd",
		`{"command":"/opt/bin/handoffd","args":["mcp","--read-only","--agent=ann"],"env":{"X":"1","HANDOFFD_HOME":"/h"},"timeout":5,"type":"stdio"}`)
	wantJSON(t, read(t, hooks), "hooks.SessionStart.#.hooks.#.command", `[["date","HANDOFFD_HOME=/h /opt/bin/handoffd next --agent ann"]]`)

	const custom = `{"hooks": {"SessionStart": [{"hooks": [{"command": "handoffd next | head"}]}]}}`
	put(t, hooks, custom)
	setup(t, Options{Host: "claude-code", Write: true, Agent: "bo"})
	wantJSON(t, read(t, servers), "mcpServers.handoffd.args", `["mcp","--read-only","--agent","bo"]`)
	if got := read(t, hooks); got != custom {
		t.Errorf("the user's own hook became %s", got)
	}
}

func TestHookSurvivesTheShell(t *testing.T) {
	posixOnly(t)
	sh, home := testenv.Program(t, "sh"), scratchHome(t)
	const odd = "a b's \"$x\" `y` \\ é"
	program := put(t, filepath.Join(home, odd, "handoffd"), "#!/bin/sh\nprintf '%s|' \"$HANDOFFD_HOME\" \"$@\"")
	setup(t, Options{Host: "claude-code", Write: true, Executable: program, Home: "/it's old"})
	setup(t, Options{Host: "claude-code", Write: true, Executable: program, Home: "/" + odd, Agent: odd})
	settings := read(t, home+"/.claude/settings.json")
	wantJSON(t, settings, "hooks.SessionStart.#.hooks.#.type", `[["command"]]`)
	out, err := exec.Command(sh, "-c", gjson.Get(settings, "hooks.SessionStart.0.hooks.0.command").Str).Output()
	if want := "/" + odd + "|next|--agent|" + odd + "|"; err != nil || string(out) != want {
		t.Errorf("got %q, %v; want %q", out, err, want)
	}
}

func TestNamedFileIsTheOnlyOneWritten(t *testing.T) {
	for _, blank := range []string{"", " \n", bom, `{"mcpServers": null}`} {
		home := scratchHome(t)
		file := put(t, home+"/.mcp.json", blank)
		printed, _ := setup(t, Options{Host: "claude-code", Write: true, File: "~/.mcp.json"})
		wantJSON(t, strings.TrimPrefix(read(t, file), bom), "mcpServers.handoffd.args", `["mcp"]`)
		wantJSON(t, printed, "hooks.SessionStart.0.hooks.0.command", `"/opt/bin/handoffd next"`)
		if entries, _ := os.ReadDir(home); len(entries) != 1 {
			t.Errorf("home holds %v", entries)
		}
	}
}

func TestLinksAndModesAreKept(t *testing.T) {
	posixOnly(t)
	home := scratchHome(t)
	must(t, os.Chmod(put(t, home+"/dotfiles/old.json", "{}"), 0o640))
	for name, mode := range map[string]os.FileMode{"old.json": 0o640, "dangling.json": 0o600} {
		link, target := filepath.Join(home, name), filepath.Join(home, "dotfiles", name)
		must(t, os.Symlink("dotfiles/"+name, link))
		setup(t, Options{Host: "cursor", Write: true, File: link})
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
		{servers, `{"mcpServers": {"handoffd": {"args": "mcp"}}}`, `"args" should be an array`},
		{hooks, `{"hooks": {"SessionStart": {}}}`, `"SessionStart" should be an array`},
	} {
		home := scratchHome(t)
		put(t, home+servers, "{}")
		put(t, home+hooks, "{}")
		put(t, home+c.file, c.text)
		before := read(t, home+servers) + read(t, home+hooks)
		err := Setup(Options{Host: "claude-code", Write: true, Executable: binary}, t.Output(), t.Output())
		if err == nil || !strings.Contains(err.Error(), c.cause) || strings.Contains(err.Error(), key) {
			t.Errorf("%q: got %v, want %q", c.text, err, c.cause)
		}
		if read(t, home+servers)+read(t, home+hooks) != before {
			t.Errorf("%q: a file changed", c.text)
		}
	}
}

func TestSenselessOptionsAreUsageErrors(t *testing.T) {
	scratchHome(t)
	for cause, o := range map[string]Options{
		"claude-code, claude-desktop": {Host: "claude"},
		"needs --write":               {Host: "cursor", File: "x"},
		"config.toml":                 {Host: "codex", Write: true},
	} {
		usage, _ := errors.AsType[UsageError](Setup(o, t.Output(), t.Output()))
		if !strings.Contains(usage.Error(), cause) {
			t.Errorf("%+v: got %q, want %q", o, usage, cause)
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
