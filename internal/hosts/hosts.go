// Package hosts moves handoffd into the programs that start MCP servers, and out again.
//
// Setup.Plan reads the hosts' files and returns small steps, without changing anything. A step notes in the
// record how to undo it before it acts, and Setup.Removal turns the record into steps again. No step, message
// or record holds a key: one that is taken from a host's file lives on only where login saves it.
//
//   - hosts.go says where each host keeps things; plan.go and removal.go make the steps. Start there.
//   - entry*.go, hook.go, monitor.go, plugin.go, keys.go and service.go each plan and undo one kind of step.
//   - rehearsal.go keeps trials with a fake service away from what is real.
//   - document.go, json*.go, toml*.go, file.go and folder.go edit a file and leave the rest of it as it was.
package hosts

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

const claudeCode = "claude-code"

// A host is a program that starts MCP servers. Its files are relative if the user's home folder is unknown.
type host struct {
	name    string
	program string // on PATH if the host is installed
	folder  string // there if the host has been used

	file        string // lists the user's servers
	projectFile string // lists a project's, below its folder
	servers     string // the key of those lists
	entryType   string // what entries say they are, if anything
	oneCommand  bool   // an entry has its arguments in "command", and its variables in "environment"

	hookFile        string // holds start-of-conversation hooks, if the host has them
	projectHookFile string
	briefFormat     string
	pluginFile      string // says which plugins are enabled
}

// all returns the hosts, each with the files that it uses on this machine.
func all() []host {
	config, _ := os.UserConfigDir()
	return known(claudeDesktopFolder(runtime.GOOS, config), jsonOrJSONC)
}

// known reads no file: the two places that depend on what is on disk are the caller's to choose.
func known(desktop string, opencodeFile func(path string) string) []host {
	home, _ := os.UserHomeDir()
	config, _ := os.UserConfigDir()
	claude := cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), filepath.Join(home, ".claude"))
	codex := cmp.Or(os.Getenv("CODEX_HOME"), filepath.Join(home, ".codex"))
	gemini := filepath.Join(cmp.Or(os.Getenv("GEMINI_CLI_HOME"), home), ".gemini")
	copilot := cmp.Or(os.Getenv("COPILOT_HOME"), filepath.Join(home, ".copilot"))
	opencode := filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "opencode")
	return []host{{
		name:            claudeCode,
		program:         "claude",
		folder:          claude,
		file:            filepath.Join(cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), home), ".claude.json"),
		projectFile:     ".mcp.json",
		servers:         "mcpServers",
		entryType:       "stdio",
		hookFile:        filepath.Join(claude, "settings.json"),
		projectHookFile: ".claude/settings.local.json",
		briefFormat:     "text",
		pluginFile:      filepath.Join(claude, "settings.json"),
	}, {
		name:    "claude-desktop",
		folder:  desktop,
		file:    filepath.Join(desktop, "claude_desktop_config.json"),
		servers: "mcpServers",
	}, {
		name:        "cursor",
		program:     "cursor",
		folder:      filepath.Join(home, ".cursor"),
		file:        filepath.Join(home, ".cursor", "mcp.json"),
		projectFile: ".cursor/mcp.json",
		servers:     "mcpServers",
		entryType:   "stdio",
	}, {
		name:        "vscode",
		program:     "code",
		folder:      filepath.Join(config, "Code", "User"),
		file:        filepath.Join(config, "Code", "User", "mcp.json"),
		projectFile: ".vscode/mcp.json",
		servers:     "servers",
		entryType:   "stdio",
	}, {
		name:            "codex",
		program:         "codex",
		folder:          codex,
		file:            filepath.Join(codex, "config.toml"),
		projectFile:     ".codex/config.toml",
		servers:         "mcp_servers",
		hookFile:        filepath.Join(codex, "hooks.json"),
		projectHookFile: ".codex/hooks.json",
		briefFormat:     "text",
		pluginFile:      filepath.Join(codex, "config.toml"),
	}, {
		name:            "gemini",
		program:         "gemini",
		folder:          gemini,
		file:            filepath.Join(gemini, "settings.json"),
		projectFile:     ".gemini/settings.json",
		servers:         "mcpServers",
		hookFile:        filepath.Join(gemini, "settings.json"),
		projectHookFile: ".gemini/settings.json",
		briefFormat:     "gemini",
	}, {
		name:            "copilot",
		program:         "copilot",
		folder:          copilot,
		file:            filepath.Join(copilot, "mcp-config.json"),
		projectFile:     ".github/mcp.json",
		servers:         "mcpServers",
		entryType:       "stdio",
		hookFile:        filepath.Join(copilot, "hooks", "handoffd.json"),
		projectHookFile: ".github/hooks/handoffd.json",
		briefFormat:     "copilot",
	}, {
		name:        "opencode",
		program:     "opencode",
		folder:      opencode,
		file:        opencodeFile(filepath.Join(opencode, "opencode.json")),
		projectFile: "opencode.json",
		servers:     "mcp",
		entryType:   "local",
		oneCommand:  true,
	}}
}

// claudeDesktopFolder prefers the private folder that Windows gives the packaged application.
func claudeDesktopFolder(goos, config string) string {
	if goos == "windows" {
		packages := filepath.Join(os.Getenv("LOCALAPPDATA"), "Packages")
		entries, _ := os.ReadDir(packages) // without it, nothing is packaged
		for _, entry := range entries {
			if strings.HasPrefix(entry.Name(), "Claude_") {
				return filepath.Join(packages, entry.Name(), "LocalCache", "Roaming", "Claude")
			}
		}
	}
	return filepath.Join(config, "Claude")
}

// jsonOrJSONC picks between two files that opencode merges: the .jsonc one if it is alone or lists servers.
func jsonOrJSONC(path string) string {
	jsonc, err := load(path + "c")
	if err != nil || jsonc.exists && (!exists(path) || jsonc.get([]string{"mcp"}) != nil) {
		return path + "c"
	}
	return path
}

func (h host) installed() bool {
	_, err := exec.LookPath(h.program)
	return err == nil || exists(h.folder) || exists(h.file)
}

// Names lists the hosts that Setup knows. Every start calls it, so it reads no file.
func Names() []string {
	var names []string
	for _, h := range known("", filepath.Clean) {
		names = append(names, h.name)
	}
	return names
}

// lookup ignores letter case and separators, so "VS Code" finds vscode.
func lookup(name string) (host, error) {
	squeeze := strings.NewReplacer(" ", "", "-", "", "_", "").Replace
	for _, h := range all() {
		if strings.EqualFold(squeeze(strings.TrimSpace(name)), squeeze(h.name)) {
			return h, nil
		}
	}
	return host{}, UsageError(fmt.Sprintf("unknown host %q; choose one of %s", name, strings.Join(Names(), ", ")))
}
