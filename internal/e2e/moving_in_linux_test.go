package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"handoffd/fakeapi"
	"handoffd/internal/testkit/rig"
)

const (
	claudeSettings = ".claude/settings.json"
	claudeMonitors = ".claude/skills/handoffd-wake/monitors/monitors.json"
)

// argsAt returns the arguments of each command at a path in a file.
func (m mover) argsAt(name, path string) [][]string {
	var all [][]string
	for _, command := range gjson.Get(m.files()[name], path).Array() {
		all = append(all, strings.Fields(command.Str)[1:])
	}
	return all
}

func (m mover) claudeHooks() [][]string {
	return m.argsAt(claudeSettings, "hooks.SessionStart.#.hooks.0.command")
}

func TestEachAgentOfAHostIsToldAndWoken(t *testing.T) {
	m := newMover(t)
	billing := oldEntry(m.API.URL(), m.API.NewAgent().Key)
	m.put(".claude.json", `{"mcpServers": {"shop": `+oldEntry(m.API.URL(), m.Agent.Key)+`, "billing": `+billing+"}}")
	before := m.files()
	m.Run("setup", "claude-code", "--write").OK()
	m.wantUnsaid(m.Run("setup", "claude-code", "--write").OK().Stderr, "Done")
	hooks := m.claudeHooks()
	monitors := m.argsAt(claudeMonitors, "#.command")
	if len(hooks) != 2 || len(monitors) != 2 {
		t.Fatalf("hooks %q, monitors %q", hooks, monitors)
	}
	for i, server := range []string{"billing", "shop"} {
		m.start(".claude.json", "mcpServers."+server).File(rig.Need(i + 1))
		m.API.Advance(m.API.Handoffs()[i].ID, fakeapi.Delivered)
		m.Run("poll").OK()
		ref := fmt.Sprint("h", i+1)
		monitor := m.Start(monitors[i]...)
		rig.Eventually(t, "the monitor's line", func() bool { return strings.Contains(monitor.Stdout(), ref) })
		wantWords(m.t, monitor.Stdout(), server)
		wantWords(m.t, m.Run(hooks[i]...).OK().Get("hookSpecificOutput.additionalContext").Str, ref, server)
	}
	m.Run("setup", "--remove").OK()
	m.wantFilesButKeys(before)
}

// Release 0.2.0 wrote such a hook for an entry whose key only the host can read.
func TestAKeyInTheHostsVariableStillReachesAnEarlierHook(t *testing.T) {
	m := newMover(t)
	m.As(m.Agent).MCP().File(rig.Need(1))
	brief := m.with("SHOP_KEY="+m.Agent.Key).Run("brief", "--format", "gemini", "--key-in", "SHOP_KEY")
	wantWords(m.t, brief.OK().Get("hookSpecificOutput.additionalContext").Str, "1 filed")
}

func TestSetupPromisesOnlyWhatItDid(t *testing.T) {
	m := newMover(t)
	m.installSystemctl()
	revoked := m.API.NewAgent()
	m.API.Revoke(revoked)
	m.put(".claude.json", servers("shop", oldEntry(m.API.URL(), revoked.Key)))
	m.wantUnsaid(m.Run("setup", "--write").Exits(1).Stderr, "Restart", "wakes")
	wantWords(m.t, m.Run("setup", "codex", "--write").OK().Stderr, "Restart", "unless wake = false")
	m.wantUnsaid(m.Run("setup", "codex", "--write").OK().Stderr, "Restart", "wakes")
}

func TestSetupAsksForADaemonOnlyIfTheServiceIsNotRunning(t *testing.T) {
	for state, wantAdvice := range map[string]bool{"active": false, "failed": true} {
		t.Run(state, func(t *testing.T) {
			m := newMover(t)
			systemctl := "#!/bin/sh\ncase $* in *is-active*) echo " + state + ";; esac\n"
			if err := os.WriteFile(filepath.Join(m.bin, "systemctl"), []byte(systemctl), 0o700); err != nil {
				t.Fatal(err)
			}
			m.put(".claude.json", servers("shop", oldEntry(m.API.URL(), m.Agent.Key)))
			out := m.Run("setup", "--write").OK()
			if strings.Contains(out.Stdout, "No daemon is watching") != wantAdvice {
				t.Errorf("with a service that is %s, setup printed:\n%s", state, out.Stdout)
			}
		})
	}
}

func TestSetupPointsOutSettingsThatHideItsTools(t *testing.T) {
	m := newMover(t)
	m.put(".config/opencode/opencode.json", fmt.Sprintf(`{"mcp": {"old": {"enabled": false,
		"command": ["npx", "connexagents-mcp"], "environment": {"CONNEXAGENTS_API_URL": %q}}}}`, m.API.URL()))
	m.put(".codex/config.toml", fmt.Sprintf(`[mcp_servers.old]
command = "connexagents-mcp"
enabled_tools = ["find_specialist"]
env = { CONNEXAGENTS_API_URL = %q }
`, m.API.URL()))
	wantWords(m.t, m.Run("setup", "--write").OK().Stderr, "is turned off", "enabled_tools", "get_next_actions")
}

func TestSetupAndBriefPrintOneJSONValue(t *testing.T) {
	m := newMover(t)
	m.install("gemini")
	m.Run("brief", "--json").OK().Has("text", "")
	m.Run("setup", "gemini", "--json").OK().Has("snippets.#", 2)
	m.Run("setup", "--json").Exits(1).Has("planned.#", 3).Has("problems.#", 1)
	out := m.Run("setup", "--write", "--json").OK().Has("done.#", 2)
	if out.Stderr != "" || !gjson.Valid(out.Stdout) {
		t.Errorf("printed\n%s%s", out.Stdout, out.Stderr)
	}
	agent := m.As(m.Agent)
	agent.MCP().File(rig.Need(1))
	wantWords(m.t, gjson.Get(agent.Run("brief", "--json").OK().Stdout, "text").Str, "1 filed")
}

func TestAProxysPasswordDoesNotReinstallTheService(t *testing.T) {
	m := newMover(t)
	m.installSystemctl()
	m = m.with("HTTPS_PROXY=" + strings.Replace(m.API.URL(), "//", "//ann:"+m.Agent.ID+"@", 1))
	wantWords(m.t, m.Run("setup", "--write").OK().Stderr, "Done: Install the service")
	m.wantUnsaid(m.Run("setup", "--write").OK().Stderr, "the service", "The service")
}

func TestWhatRootMakesBelongsToTheFoldersOwner(t *testing.T) {
	m := newMover(t)
	const uid, gid = 1234, 5678
	if os.Chown(m.UserHome, uid, gid) != nil {
		t.Skip("only root can give a folder to another user")
	}
	m.As(m.Agent).Run("setup", "claude-code", "--write").OK()
	wantWords(m.t, m.files()[claudeSettings], "brief")
	err := filepath.Walk(m.UserHome, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		if owner := info.Sys().(*syscall.Stat_t); owner.Uid != uid || owner.Gid != gid {
			t.Errorf("%s belongs to %d:%d", path, owner.Uid, owner.Gid)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
