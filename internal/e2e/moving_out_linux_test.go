package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"handoffd/internal/testkit/rig"
)

const cursorServers = ".cursor/mcp.json"

// takeOver moves in from the old client, whose entry in Cursor is named shop.
func (m mover) takeOver() (before map[string]string) {
	m.put(cursorServers, servers("shop", oldEntry(m.API.URL(), m.Agent.Key)))
	before = m.files()
	m.Run("setup", "cursor", "--write").OK()
	return before
}

func (m mover) wantUnsaid(text string, parts ...string) {
	m.t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			m.t.Errorf("%q is in\n%s", part, text)
		}
	}
}

func TestRemovalListsOpenNeedsWhoseKeyIsGone(t *testing.T) {
	m := newMover(t)
	m.takeOver()
	m.start(cursorServers, "mcpServers.shop").File(rig.Need(1))
	m.Run("setup", "--remove").OK()
	m.Run("logout").OK()
	wantWords(m.t, m.Run("setup", "--remove").OK().Stdout, "still open", "h1")
	m.Run("setup", "--remove", "--json").OK().Has("open.#.ref", `["h1"]`)
	wantWords(m.t, m.Terminal("setup", "--remove").Wait().OK().Stdout, "h1", rig.Need(1)["gap_summary"].(string))
}

func TestLogoutWarnsAndRemovalWaitsForTheKey(t *testing.T) {
	m := newMover(t)
	before := m.takeOver()
	m.start(cursorServers, "mcpServers.shop").File(rig.Need(1))
	movedIn := m.files()
	declined := m.Terminal("logout").Answer("Remove the key?", "n").Wait().Exits(1)
	wantWords(m.t, declined.Stdout, "cursor stops working", "only copy")
	m.wantFiles(movedIn)

	out := m.Run("logout").OK()
	wantWords(m.t, out.Stderr, "cursor stops working", "only copy")
	wantWords(m.t, out.Stdout, rig.Need(1)["gap_summary"].(string)[:20])
	out = m.Run("setup", "--remove").Exits(1)
	wantWords(m.t, out.Stderr+out.Stdout, "cannot be put back", "handoffd login", "h1")
	if got := m.files()[cursorServers]; got != movedIn[cursorServers] {
		t.Errorf("the entry became %s", got)
	}

	m.login("another name", m.Agent)
	m.Run("setup", "--remove").OK()
	m.wantUnsaid(m.Run("logout").OK().Stderr, "cursor", "only copy")
	m.wantFiles(before)
}

func TestRemovalPointsOutARenamedEntryAndKeepsItsKey(t *testing.T) {
	m := newMover(t)
	m.takeOver()
	m.put(cursorServers, strings.Replace(m.files()[cursorServers], `"shop":`, `"store":`, 1))
	said := m.with("CONNEXAGENTS_TOKEN="+m.Agent.Key).Run("setup", "--remove").OK().Stderr
	wantWords(m.t, said, `"store" in`, "still runs handoffd", "Saved keys stay")
	m.wantUnsaid(said, "Done")
	m.start(cursorServers, "mcpServers.store").File(rig.Need(1))
}

func TestRemovalKeepsTheKeyThatItSavedFromTheShell(t *testing.T) {
	m := newMover(t)
	m.with("CONNEXAGENTS_TOKEN="+m.Agent.Key).Run("setup", "cursor", "--write").OK()
	wantWords(m.t, m.Run("setup", "--remove").OK().Stderr, "Saved keys stay", "handoffd logout")
	m.wantFiledBy(m.MCP(), m.Agent)
}

func TestRemovalLeavesNoFolderThatSetupMade(t *testing.T) {
	m := newMover(t)
	m.installSystemctl()
	for _, program := range []string{"claude", "copilot", "opencode", "code"} {
		m.install(program)
	}
	if err := os.Mkdir(filepath.Join(m.UserHome, ".cursor"), 0o700); err != nil {
		t.Fatal(err)
	}
	m.Run("setup", "--write").OK()
	m.Run("setup", "--remove").OK()
	left, _ := filepath.Glob(filepath.Join(m.UserHome, "*"))
	if len(left) != 2 || filepath.Base(left[0]) != ".cursor" || left[1] != m.Home {
		t.Errorf("the home folder holds %q", left)
	}
}
