package hosts

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"handoffd/internal/config"
)

func monitorCommands(t *testing.T, home string) (commands []string) {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(home, ".claude", "skills", "*", monitorsFile))
	must(t, err)
	for _, path := range files {
		commands = append(commands, gjson.Get(read(t, path), "0.command").Str)
	}
	return commands
}

func TestClaudeCodeGetsOneMonitorAndLosesItOnRemoval(t *testing.T) {
	home := scratchHome(t)
	skill := put(t, filepath.Join(home, ".claude", "skills", "mine", "SKILL.md"), "Mine.")
	must(t, on(claudeCode).write(t))
	must(t, on(claudeCode).write(t))
	if got := monitorCommands(t, home); len(got) != 1 || got[0] != binary+" wake" {
		t.Errorf("the monitors run %q", got)
	}
	on(claudeCode).remove(t)
	if exists(filepath.Join(home, ".claude", "skills", "handoffd-wake")) || !exists(skill) {
		t.Error("the plugin is still there, or the user's skill is not")
	}
}

func TestAProjectsOwnEntryGetsAMonitorForThatProject(t *testing.T) {
	home := scratchHome(t)
	project := invocation{Options: Options{Host: claudeCode, Project: t.TempDir()}}
	must(t, project.write(t))
	if got := monitorCommands(t, home); len(got) != 1 || !strings.Contains(got[0], " wake --only-in ") {
		t.Errorf("the monitors run %q", got)
	}
	project.remove(t)
	if got := monitorCommands(t, home); len(got) != 0 {
		t.Errorf("after removal the monitors run %q", got)
	}
}

func TestARehearsalLeavesTheRealMonitor(t *testing.T) {
	home := scratchHome(t)
	put(t, filepath.Join(home, ".claude", "skills", "handoffd-wake", monitorsFile), `[{"command": "handoffd wake"}]`)
	t.Setenv(config.RehearsalVariable, "1")
	rehearsal := invocation{Options: Options{Host: claudeCode, Project: t.TempDir()}, Home: t.TempDir()}
	must(t, rehearsal.write(t))
	rehearsal.remove(t)
	if got := monitorCommands(t, home); len(got) != 1 || got[0] != "handoffd wake" {
		t.Errorf("the monitors run %q", got)
	}
}
