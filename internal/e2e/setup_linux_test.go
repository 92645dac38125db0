package e2e

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"handoffd/fakeapi"
	"handoffd/internal/testkit/rig"
)

const serviceUnit = ".config/systemd/user/handoffd.service"

// A mover is a user whose shell has no key, and whose PATH has only what the test puts there.
type mover struct {
	*rig.Rig
	t   *testing.T
	bin string
}

func newMover(t *testing.T) mover {
	t.Parallel()
	bin := t.TempDir()
	return mover{Rig: rig.New(t).Keyless().With("PATH=" + bin), t: t, bin: bin}
}

func (m mover) with(settings ...string) mover {
	m.Rig = m.With(settings...)
	return m
}

func (m mover) install(program string) {
	if err := os.WriteFile(filepath.Join(m.bin, program), nil, 0o700); err != nil {
		m.t.Fatal(err)
	}
}

// installSystemctl stands in for the service manager with a program that does nothing.
func (m mover) installSystemctl() {
	if err := os.Symlink("/bin/true", filepath.Join(m.bin, "systemctl")); err != nil {
		m.t.Fatal(err)
	}
}

func (m mover) put(name, text string) { m.WriteFile(filepath.Join(m.UserHome, name), text) }

func (m mover) login(name string, a fakeapi.Agent) {
	m.RunInput(a.Key, "login", "--agent", name, "--agent-id", a.ID).OK()
}

// files returns what the user's home holds, but for the database and the files that go with it.
func (m mover) files() map[string]string {
	files := map[string]string{}
	err := fs.WalkDir(os.DirFS(m.UserHome), ".", func(name string, entry fs.DirEntry, err error) error {
		ofDatabase := strings.HasPrefix(name, ".handoffd/handoffd.") || strings.HasSuffix(name, ".lock")
		if err != nil || entry.IsDir() || ofDatabase {
			return err
		}
		text, err := os.ReadFile(filepath.Join(m.UserHome, name))
		files[name] = string(text)
		return err
	})
	if err != nil {
		m.t.Fatal(err)
	}
	return files
}

func (m mover) wantFiles(want map[string]string) {
	m.t.Helper()
	if got := m.files(); !maps.Equal(got, want) {
		m.t.Errorf("the files are\n%v\nwant\n%v", got, want)
	}
}

// wantFilesButKeys is wantFiles after a removal, which leaves the saved keys.
func (m mover) wantFilesButKeys(want map[string]string) {
	m.t.Helper()
	want = maps.Clone(want)
	for name, text := range m.files() {
		if strings.HasPrefix(name, ".handoffd/agents/") || name == ".handoffd/default-agent" {
			want[name] = text
		}
	}
	m.wantFiles(want)
}

func (m mover) wantValue(name, path, want string) {
	m.t.Helper()
	if got := gjson.Get(m.files()[name], path+"|@ugly").Raw; got != want {
		m.t.Errorf("%s is %s, want %s in\n%s", path, got, want, m.files()[name])
	}
}

// start runs an entry as its host would.
func (m mover) start(name, path string) *rig.Session {
	entry := gjson.Get(m.files()[name], path)
	host := rig.Host{Program: entry.Get("command").Str}
	for _, arg := range entry.Get("args").Array() {
		host.Args = append(host.Args, arg.Str)
	}
	r := m.Rig
	for variable, value := range entry.Get("env").Map() {
		r = r.With(variable + "=" + value.Str)
	}
	return r.Connect(host)
}

func oldEntry(address, key string) string {
	return fmt.Sprintf(`{"command": "npx", "args": ["-y", "connexagents-mcp"], "env": {
  "CONNEXAGENTS_API_URL": %q,
  "CONNEXAGENTS_TOKEN": %q
}}`, address, key)
}

func servers(name, entry string) string { return `{"mcpServers": {"` + name + `": ` + entry + "}}\n" }

func TestSetupShowsItsPlanAsksAndUndoesAll(t *testing.T) {
	m := newMover(t)
	m.login("shop", m.Agent)
	m.installSystemctl()
	m.install("copilot")
	m.put(".codex/config.toml", "model = 'x' # mine\n")
	m.put(".gemini/settings.json", "{\n  \"theme\": \"dark\"\n}\n")
	before := m.files()

	wantWords(m.t, m.Run("setup").Exits(2).Stderr, "codex: Add", "--write", "wake = false")
	m.Terminal("setup").Answer("Go ahead?", "n").Wait().Exits(1)
	m.wantFiles(before)

	screen := m.Terminal("setup").Answer("Go ahead?", "y").Wait().OK().Stdout
	wantWords(m.t, screen, "Done: codex", "Done: gemini", "Done: copilot", "Done: Install the service", "database")
	if strings.Contains(screen, "cursor") {
		t.Errorf("a host that is not installed is in\n%s", screen)
	}
	brief := func(format string) string {
		return rig.Binary(t) + " brief --format " + format + " --env CONNEXAGENTS_API_URL=" + m.API.URL()
	}
	m.wantValue(".gemini/settings.json", "hooks.SessionStart.#.hooks.#.command",
		`[["`+brief("json")+`"]]`)
	m.wantValue(".copilot/hooks/handoffd.json", "@this",
		`{"version":1,"hooks":{"sessionStart":[{"type":"command","bash":"`+brief("copilot")+`"}]}}`)
	m.start(".gemini/settings.json", "mcpServers.handoffd").File(rig.Need(1))

	connected := m.files()
	if out := m.Run("setup", "--write").OK(); strings.Contains(out.Stderr, "Done") {
		t.Errorf("the second run said\n%s", out.Stderr)
	}
	m.wantFiles(connected)

	wantWords(m.t, m.Run("setup", "--remove").OK().Stdout, "still open", "h1")
	m.wantFiles(before)
}

func TestSetupKeepsTheHostsWhenTheServiceOrOneHostFails(t *testing.T) {
	m := newMover(t)
	m.install("gemini")
	wantWords(m.t, m.Run("setup", "--write").OK().Stderr, "not done: Install the service", "service manager")
	m.wantValue(".gemini/settings.json", "mcpServers.handoffd.args", `["mcp"]`)

	m.put(".codex/config.toml", "model = ")
	m.install("copilot")
	wantWords(m.t, m.Run("setup", "--write").Exits(1).Stderr, "codex was left as it is", "line 1")
	m.wantValue(".copilot/mcp-config.json", "mcpServers.handoffd.args", `["mcp"]`)
}

func TestSetupTakesOverTheOldClientAndGivesItBack(t *testing.T) {
	m := newMover(t)
	billing := m.API.NewAgent()
	m = m.with("BILLING_KEY=" + billing.Key)
	m.put(".cursor/mcp.json", servers("connexagents", oldEntry(m.API.URL(), m.Agent.Key)))
	m.put(".gemini/settings.json", servers("billing", oldEntry(m.API.URL(), "${BILLING_KEY}")))
	m.put(".codex/config.toml", fmt.Sprintf(`[mcp_servers.connex] # the old one
command = "npx" # pinned
args = ["connexagents-mcp@0.2.2"]

[mcp_servers.connex.env]
CONNEXAGENTS_API_URL = %q
CONNEXAGENTS_TOKEN = %q
CONNEXAGENTS_AGENT_ID = %q
`, m.API.URL(), m.Agent.Key, m.Agent.ID))
	before := m.files()

	out := m.Run("setup", "--write").OK()
	after := m.files()
	for name, text := range after {
		if strings.Contains(text, "cxa_") && !strings.HasPrefix(name, ".handoffd/agents/") {
			t.Errorf("%s holds a key", name)
		}
	}
	if strings.Contains(out.Stdout+out.Stderr, m.Agent.Key) || len(m.FilesWith(m.Agent.Key)) != 1 {
		t.Errorf("the key was shown, or is in %v", m.FilesWith(m.Agent.Key))
	}
	m.wantValue(".cursor/mcp.json", "mcpServers.@keys", `["connexagents"]`)
	m.wantValue(".gemini/settings.json", "mcpServers.billing.args", `["mcp","--agent","billing"]`)
	wantWords(m.t, after[".handoffd/agents/default.json"], m.API.URL(), m.Agent.ID)
	wantWords(m.t, after[".codex/config.toml"], "# the old one", "# pinned", `args = ["mcp", "--agent", "default"]`)
	m.start(".cursor/mcp.json", "mcpServers.connexagents").File(rig.Need(1))
	m.start(".gemini/settings.json", "mcpServers.billing").File(rig.Need(2))
	if accounts := m.Int("SELECT count(DISTINCT account) FROM handoffs"); accounts != 2 {
		t.Errorf("the two agents filed on %d accounts", accounts)
	}
	m.Run("setup", "--write").OK()
	m.wantFiles(after)

	wantWords(m.t, m.Run("setup", "--remove").OK().Stdout, "h1", "h2")
	m.wantFilesButKeys(before)
}

func TestSetupSendsNoKeyToAnotherServiceThanItsEntrys(t *testing.T) {
	m := newMover(t)
	other := rig.New(t)
	m.put(".cursor/mcp.json", servers("old", oldEntry(other.API.URL(), other.Agent.Key)))
	before := m.files()
	wantWords(m.t, m.Run("setup", "cursor", "--write").Exits(1).Stderr, "differs from CONNEXAGENTS_API_URL")
	m.wantFiles(before)

	m.with("CONNEXAGENTS_API_URL="+other.API.URL()).Run("setup", "cursor", "--write").OK()
	wantWords(m.t, m.files()[".handoffd/agents/old.json"], other.API.URL())
	if requests := m.API.Count(fakeapi.Match{}); requests != 0 {
		t.Errorf("the shell's service had %d requests", requests)
	}
}

func TestSetupLeavesAKeyThatItCannotCheck(t *testing.T) {
	m := newMover(t)
	m.API.Revoke(m.Agent)
	m.put(".cursor/mcp.json", servers("old", oldEntry(m.API.URL(), m.Agent.Key)))
	before := m.files()
	wantWords(m.t, m.Run("setup", "cursor", "--write").Exits(1).Stderr, "401")
	m.wantFiles(before)

	for _, value := range []string{"${NOT_SET}", "${input:key}"} {
		m.put(".cursor/mcp.json", servers("old", oldEntry(m.API.URL(), value)))
		before = m.files()
		wantWords(m.t, m.Run("setup", "cursor", "--write").Exits(1).Stderr, "only the host can read", "handoffd login")
		m.wantFiles(before)
	}
}

func TestSetupPointsOutASecondEntryForOneAgent(t *testing.T) {
	m := newMover(t)
	m.put(".cursor/mcp.json", `{"mcpServers": {"handoffd": {"command": "/old/handoffd", "args": ["mcp"],
		"env": {"CONNEXAGENTS_API_URL": "`+m.API.URL()+`"}},
		"old": `+oldEntry(m.API.URL(), m.Agent.Key)+"}}")
	wantWords(m.t, m.Run("setup", "cursor", "--write").OK().Stderr, "same agent as another entry")
	m.wantValue(".cursor/mcp.json", "mcpServers.@keys", `["handoffd","old"]`)
	m.start(".cursor/mcp.json", "mcpServers.old").File(rig.Need(1))
}

func TestSetupTakesOverAProjectsEntryInClaudeCode(t *testing.T) {
	m := newMover(t)
	m.put(".claude.json", `{"projects": {"/shop": `+servers("old", oldEntry(m.API.URL(), m.Agent.Key))+"}}")
	m.Run("setup", "claude-code", "--write").OK()
	m.wantValue(".claude.json", "@keys", `["projects"]`)
	m.start(".claude.json", "projects./shop.mcpServers.old").File(rig.Need(1))
}

func TestSetupAddsNothingBesideTheOldPlugin(t *testing.T) {
	m := newMover(t)
	m.login("shop", m.Agent)
	m.put(claudeSettings, `{"enabledPlugins": {"connexagents-mcp@m": true}}`)
	before := m.files()
	said := m.Run("setup", "claude-code", "--write").Exits(1).Stderr
	wantWords(m.t, said, "connexagents-mcp@m", "handoffd login", "disable the plugin")
	m.wantFiles(before)

	m.put(claudeSettings, `{"enabledPlugins": {"connexagents-mcp@m": false}}`)
	m.Run("setup", "claude-code", "--write").OK()
	m.start(".claude.json", "mcpServers.handoffd").File(rig.Need(1))
}

func TestSetupNamesAWrappedEntryAndItsAdviceWorks(t *testing.T) {
	m := newMover(t)
	m.login("billing", m.API.NewAgent())
	m.install("gemini")
	m.put(".env", "CONNEXAGENTS_TOKEN="+m.Agent.Key)
	wrapped := servers("shop",
		`{"command": "npx", "args": ["-y", "dotenv-cli", "-e", ".env", "--", "npx", "-y", "connexagents-mcp"]}`)
	m.put(cursorServers, wrapped)
	said := m.Run("setup", "--write").Exits(1).Stderr
	wantWords(m.t, said, "cursor was left as it is", `"shop" in`, "handoffd login", "--agent", "Done: gemini")
	if got := m.files()[cursorServers]; got != wrapped {
		t.Errorf("the entry became %s", got)
	}

	m.login("shop", m.Agent)
	m.put(cursorServers, servers("shop", `{"command": "npx", "args": ["connexagents-mcp"]}`))
	m.Run("setup", "cursor", "--write", "--agent", "shop").OK()
	m.wantFiledBy(m.start(cursorServers, "mcpServers.shop"), m.Agent)
}

// wantFiledBy files the service's first need.
func (m mover) wantFiledBy(server *rig.Session, agent fakeapi.Agent) {
	m.t.Helper()
	server.File(rig.Need(1))
	if got := m.API.Handoffs()[0].Requester; got != agent.ID {
		m.t.Errorf("the need was filed by %s, want %s", got, agent.ID)
	}
}

func TestARefusedKeyIsGivenToNoOtherHost(t *testing.T) {
	m := newMover(t)
	revoked := m.API.NewAgent()
	m.API.Revoke(revoked)
	refused := servers("billing", oldEntry(m.API.URL(), revoked.Key))
	m.put(cursorServers, refused)
	m.put(".gemini/settings.json", servers("shop", oldEntry(m.API.URL(), m.Agent.Key)))
	m.install("copilot")
	wantWords(m.t, m.Run("setup", "--write").Exits(1).Stderr, "cursor was left as it is", "401")
	if got := m.files()[cursorServers]; got != refused {
		t.Errorf("the entry became %s", got)
	}
	m.wantFiledBy(m.start(".copilot/mcp-config.json", "mcpServers.handoffd"), m.Agent)
}

func TestAKeyThatAShellGetsLaterDoesNotBeatOneThatWasTakenOver(t *testing.T) {
	m := newMover(t)
	m.takeOver()
	later := m.with("CONNEXAGENTS_TOKEN=" + m.API.NewAgent().Key)
	m.wantFiledBy(later.start(cursorServers, "mcpServers.shop"), m.Agent)
}

func TestSetupRefusesToSwapAgentsAndOffersOneProject(t *testing.T) {
	m := newMover(t)
	m.login("shop", m.Agent)
	m.login("billing", m.API.NewAgent())
	m.put("invoices/README", "")
	for _, first := range [][]string{nil, {"--agent", "shop"}} {
		m.Run(append([]string{"setup", "gemini", "--write"}, first...)...).OK()
		before := m.files()
		refusal := m.Run("setup", "gemini", "--write", "--agent", "billing").Exits(1)
		wantWords(m.t, refusal.Stderr, "acts as shop", "--project")
		m.wantFiles(before)

		m.Run("setup", "gemini", "--write", "--agent", "billing", "--project", "invoices").OK()
		m.wantValue("invoices/.gemini/settings.json", "mcpServers.handoffd.args", `["mcp","--agent","billing"]`)
		m.Run("setup", "gemini", "--remove", "--project", "invoices").OK()
		m.wantFiles(before)
	}
}

func TestTheShellsKeyDoesNotBeatAnEntrysAgent(t *testing.T) {
	m := newMover(t)
	m.login("shop", m.Agent)
	billing := m.API.NewAgent()
	m.login("billing", billing)
	m = m.with("CONNEXAGENTS_TOKEN=" + billing.Key)
	m.Run("setup", "cursor", "--write", "--agent", "shop").OK()
	m.start(".cursor/mcp.json", "mcpServers.handoffd").File(rig.Need(1))
	m.Run("list", "--json").OK().Has("handoffs.#", 0)
}

func TestTheHomeAndTheServiceAreCarriedIntoEntryHookAndUnit(t *testing.T) {
	user := newMover(t)
	user.installSystemctl()
	user.install("gemini")
	home := t.TempDir()
	m := user.with("HANDOFFD_HOME="+home, "CONNEXAGENTS_TOKEN="+user.Agent.Key)
	m.Run("setup", "--write").OK()
	wantWords(m.t, m.files()[serviceUnit], "HANDOFFD_HOME="+home, "CONNEXAGENTS_API_URL="+m.API.URL())

	// The host passes on none of the shell's variables.
	user = user.with("CONNEXAGENTS_API_URL=" + rig.New(t).API.URL())
	user.start(".gemini/settings.json", "mcpServers.handoffd").File(rig.Need(1))
	hook := gjson.Get(m.files()[".gemini/settings.json"], "hooks.SessionStart.0.hooks.0.command").Str
	wantWords(m.t, user.Run(strings.Fields(hook)[1:]...).OK().Stdout, "additionalContext")
}

func TestARehearsalChangesOnlyThePlaceThatItNames(t *testing.T) {
	for name, home := range map[string]string{"a scratch home": "HANDOFFD_HOME", "a chosen home": "HANDOFFD_HOME=" + t.TempDir()} {
		t.Run(name, func(t *testing.T) {
			user := newMover(t).with(home)
			user.installSystemctl()
			user.put(serviceUnit, "[Service]\n")
			user.put(cursorServers, servers("old", oldEntry(user.API.URL(), user.Agent.Key)))
			user.put(".gemini/settings.json", servers("handoffd", `{"command": "/bin/handoffd", "args": ["mcp"]}`))
			user.put("trial/README", "")
			before := user.files()
			m := user.with(slices.Collect(maps.Values(rehearsalLines(t, user.Rig)))...)
			for _, args := range []string{"setup", "setup --write", "setup cursor --write"} {
				wantWords(t, m.Run(strings.Fields(args)...).Exits(2).Stderr, "rehearsal", "--project", "For real work")
			}
			for _, verb := range []string{"install", "uninstall"} {
				wantWords(t, m.Run("service", verb).Exits(1).Stderr, "rehearsal")
			}
			m.wantFiles(before)

			m.Run("setup", "cursor", "--write", "--project", "trial").OK()
			m.wantValue("trial/.cursor/mcp.json", "mcpServers.@keys", `["old"]`)
			user.start("trial/.cursor/mcp.json", "mcpServers.old").File(rig.Need(1))
			m.Run("setup", "cursor", "--remove", "--project", "trial").OK()
			m.Run("setup", "cursor", "--write", "--file", "trial/other.json").OK()
			m.Run("setup", "cursor", "--remove", "--file", "trial/other.json").OK()
			m.wantFiles(before)
			if n := user.API.Count(fakeapi.Match{}); n > 0 {
				t.Errorf("%d requests reached the user's own service", n)
			}
		})
	}
}

func TestABareRemovalInARehearsalUndoesNoRealWork(t *testing.T) {
	user := newMover(t)
	user.takeOver()
	user.put("trial/README", "")
	before := user.files()
	inRealHome := user.with(slices.Collect(maps.Values(rehearsalLines(t, user.Rig)))...)
	wantWords(t, inRealHome.Run("setup", "--remove").Exits(2).Stderr, "rehearsal")

	inScratchHome := user.with(slices.Collect(maps.Values(rehearsalLines(t, user.With("HANDOFFD_HOME"))))...)
	inScratchHome.Run("setup", "gemini", "--write", "--project", "trial").OK()
	inScratchHome.Run("setup", "--remove").OK()
	user.wantFiles(before)
}
