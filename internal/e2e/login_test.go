package e2e

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"
	"golang.org/x/text/encoding/unicode"

	"handoffd/fakeapi"
	"handoffd/internal/testkit/rig"
)

// keyIsOnlyIn fails unless the named identity files, and no others, hold the key.
func keyIsOnlyIn(t *testing.T, r *rig.Rig, key string, want ...string) {
	t.Helper()
	var got []string
	for _, path := range r.FilesWith(key) {
		got = append(got, filepath.Base(path))
	}
	if !slices.Equal(got, want) {
		t.Errorf("the key is in %q, want %q", got, want)
	}
}

func TestLoginTakesAKeyHoweverItWasSaved(t *testing.T) {
	t.Parallel()
	r := rig.New(t).Keyless()
	key := r.Agent.Key
	s := r.MCP()
	s.Call("list_handoffs", nil).Fails("not_configured")
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(key + "\r\n")
	for _, stdin := range []string{key, "  " + key + " \r\n\r\n", "\ufeff" + key + "\n", utf16} {
		out := r.RunInput(stdin, "login", "--json", "--agent-id", strings.ToUpper(r.Agent.ID)).OK().Has("name", "default").Has("agent_id", r.Agent.ID)
		info, err := os.Stat(out.Get("file").Str)
		if err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 || strings.Contains(out.Stdout+out.Stderr, key) {
			t.Fatalf("%v %v\n%s%s", info, err, out.Stdout, out.Stderr)
		}
	}
	if n := r.API.Count(fakeapi.Match{Route: fakeapi.Matches}) + len(r.API.Posts()); n > 0 || r.Int("SELECT count(*) FROM audit_events WHERE action = 'login' AND outcome = 'ok'") != 4 {
		t.Errorf("%d requests beside the checks, or a login is not logged", n)
	}
	s.File(rig.Need(1)) // with no restart
	s.Call("login", nil).Fails("policy_violation")
	keyIsOnlyIn(t, r, key, "default.json")
}

func TestLoginAtATerminalHidesTheKey(t *testing.T) {
	t.Parallel()
	r := rig.New(t).Keyless()
	r.Config("")
	r.Terminal("login").Answer("(hidden):", r.Agent.Key+"\x03").Wait().Exits(1)
	keyIsOnlyIn(t, r, r.Agent.Key)
	if out := r.Terminal("login").Answer("(hidden):", r.Agent.Key).Answer("skip):", "").Wait().OK(); strings.Contains(out.Stdout, r.Agent.Key) {
		t.Errorf("the screen:\n%s", out.Stdout)
	}
	keyIsOnlyIn(t, r, r.Agent.Key, "default.json")
}

func TestLoginSavesNothingThatItCannotTrust(t *testing.T) {
	t.Parallel()
	r := rig.New(t).Keyless()
	key, unknown := r.Agent.Key, strings.Repeat("plainword", 3)
	for _, c := range []struct {
		stdin, flags, says string
		exit, requests     int
	}{
		{"\n", "", "no key was given", 1, 0},
		{"cxo_" + unknown, "", "registration only", 1, 0},
		{key + "\n" + key, "", "no key has", 1, 0},
		{key, "--agent ../up", "only letters", 1, 0},
		{key, "--agent-id 7", "must be a UUID", 1, 0},
		{"", key, "usage", 2, 0},
		{unknown, "", "401", 1, 1},
	} {
		out := r.RunInput(c.stdin, strings.Fields("login "+c.flags)...).Exits(c.exit)
		if !strings.Contains(out.Stderr, c.says) || strings.Contains(out.Stderr, key) || r.API.Count(fakeapi.Match{}) != c.requests {
			t.Errorf("%s: %d requests, and %s", c.says, r.API.Count(fakeapi.Match{}), out.Stderr)
		}
	}
	r.API.Close()
	r.RunInput(key, "login", "--json").Exits(1).Has("error.code", "service_unavailable")
	keyIsOnlyIn(t, r, key)
	keyIsOnlyIn(t, r, unknown)
}

func TestLoginReplacesOnlyTheSameAgentsKey(t *testing.T) {
	t.Parallel()
	r := rig.New(t).Keyless()
	account := r.RunInput(r.Agent.Key, "login", "--agent", "Scout", "--agent-id", r.Agent.ID, "--json").OK().Get("account").Str
	r.MCP().File(rig.Need(1))

	rotated, other := r.API.Rotate(r.Agent), r.API.NewAgent()
	r.RunInput(rotated.Key, "login", "--json").OK().Has("name", "Scout").Has("account", account).Has("known", true).Has("agent_id", r.Agent.ID)
	keyIsOnlyIn(t, r, r.Agent.Key)
	r.Run("show", "h1").OK()

	r.Identity("registered", r.API.NewAgent())
	for _, name := range []string{"scout", "registered"} {
		r.RunInput(other.Key, "login", "--agent", name, "--agent-id", r.Agent.ID, "--json").Exits(1).Has("error.code", "permission_denied")
	}
	keyIsOnlyIn(t, r, other.Key)
	if n := r.Int("SELECT count(*) FROM accounts"); n != 1 {
		t.Errorf("%d accounts after refused logins", n)
	}
	r.RunInput(other.Key, "login", "--agent", "scout", "--replace", "--json").OK().Has("known", false).Has("agent_id", nil)
	keyIsOnlyIn(t, r, other.Key, "Scout.json")
	r.Run("show", "h1", "--agent", "scout", "--json").Exits(1).Has("error.code", "not_found")
}

func TestDaemonPicksUpALoginAndStopsCleanly(t *testing.T) {
	t.Parallel()
	r := rig.New(t).Keyless().With("HANDOFFD_SCHEDULE=@every 1s")
	daemon := r.Start("daemon")
	rig.Eventually(t, "a word about the missing key", func() bool { return strings.Contains(daemon.Stderr(), "there is no key") })
	r.RunInput(r.Agent.Key, "login").OK()
	s := r.MCP()
	id := s.File(rig.Need(1))
	s.Close()
	r.API.Advance(id, fakeapi.Delivered)
	rig.Eventually(t, "the delivery in the log", func() bool { return strings.Contains(daemon.Stderr(), "msg=delivered ref=h1") })
	doctorFinds(t, r, 0, "account", "ok", "by a daemon")
	out := daemon.Signal(syscall.SIGTERM).Wait().OK()
	if !strings.Contains(out.Stderr, "stopped") || strings.Contains(out.Stderr, r.Agent.Key) {
		t.Errorf("the log:\n%s", out.Stderr)
	}
	doctorFinds(t, r, 0, "account", "warning", "No daemon is watching")
	r.Config("schedule = 5")
	r.Run("daemon").Exits(2) // which a service manager does not retry
}

func TestSetupWritesAServerThatStartsAndNoKey(t *testing.T) {
	t.Parallel()
	r := rig.New(t).With("PATH=" + t.TempDir())
	for _, args := range [][]string{{"setup", "claude-code"}, {"setup", "Codex"}, {"service", "install", "--print"}} {
		if out := r.Run(args...).OK(); !strings.Contains(out.Stdout, filepath.Base(rig.Binary(t))) || strings.Contains(out.Stdout, r.Agent.Key) {
			t.Errorf("%v:\n%s", args, out.Stdout)
		}
	}
	for _, args := range []string{"setup", "setup emacs", "setup cursor --file x", "service"} {
		r.Run(strings.Fields(args)...).Exits(2)
	}

	r.Identity("scout", r.Agent)
	path := filepath.Join(r.UserHome, "my project", "mcp.json")
	write := func(exit int) string {
		r.Run("setup", "cursor", "--write", "--file", path, "--agent", "scout").Exits(exit)
		text, _ := os.ReadFile(path)
		return string(text)
	}
	if r.WriteFile(path, `{"theme": `); write(1) != `{"theme": ` {
		t.Error("a file that cannot be parsed was changed")
	}
	r.WriteFile(path, `{"theme": "dark"}`)
	text := write(0)
	server := gjson.Get(text, "mcpServers.handoffd")
	if write(0) != text || gjson.Get(text, "theme").Str != "dark" || strings.Contains(text, r.Agent.Key) || !filepath.IsAbs(server.Get("command").Str) {
		t.Errorf("wrote %s", text)
	}
	var host rig.Host
	for _, arg := range server.Get("args").Array() {
		host.Args = append(host.Args, arg.Str)
	}
	r.Identity("other", r.API.NewAgent())
	r.Keyless().Connect(host).File(rig.Need(1))
}
