// Package hosts moves handoffd into the programs that start MCP servers, and out again.
//
// It changes only an entry that it fully understands. Any other that may be the old client is named, and its host is
// left as it is. A step notes in the record how to undo it before it acts. No message or record holds a key: one that
// is taken from a host's file lives on only where login saves it.
package hosts

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const (
	claudeCode = "claude-code"
	copilot    = "copilot"
)

// A host is a program that starts MCP servers. Its files are relative if the user's home folder is unknown.
type host struct {
	name    string
	program string // on PATH if the host is installed
	folder  string // there if the host has been used

	file        string   // lists the user's servers
	packaged    string   // a pattern, below the cache folder, of a file that is read instead if it exists
	besides     []string // patterns, from the folder of a list, of other files that are read as well
	projectFile string   // lists a project's, below its folder
	servers     string   // the key of those lists
	entryType   string   // what entries say they are, if anything
	oneCommand  bool     // an entry has its arguments in "command", and its variables in "environment"

	hookFile        string // holds start-of-conversation hooks, if the host has them
	projectHookFile string
	pluginFile      string // says which plugins are enabled
}

// all returns the hosts. Every start calls it, so it reads no file.
func all() []host {
	home, _ := os.UserHomeDir()
	config, _ := os.UserConfigDir()
	claude := cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), filepath.Join(home, ".claude"))
	codex := cmp.Or(os.Getenv("CODEX_HOME"), filepath.Join(home, ".codex"))
	gemini := filepath.Join(cmp.Or(os.Getenv("GEMINI_CLI_HOME"), home), ".gemini")
	desktop := filepath.Join(config, "Claude")
	copilotHome := cmp.Or(os.Getenv("COPILOT_HOME"), filepath.Join(home, ".copilot"))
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
		pluginFile:      filepath.Join(claude, "settings.json"),
	}, {
		name:     "claude-desktop",
		folder:   desktop,
		file:     filepath.Join(desktop, "claude_desktop_config.json"),
		packaged: "Packages/Claude_*/LocalCache/Roaming/Claude/claude_desktop_config.json",
		servers:  "mcpServers",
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
		besides:     []string{"profiles/*/mcp.json"},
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
	}, {
		name:            copilot,
		program:         "copilot",
		folder:          copilotHome,
		file:            filepath.Join(copilotHome, "mcp-config.json"),
		projectFile:     ".github/mcp.json",
		servers:         "mcpServers",
		entryType:       "stdio",
		hookFile:        filepath.Join(copilotHome, "hooks", "handoffd.json"),
		projectHookFile: ".github/hooks/handoffd.json",
	}, {
		name:        "opencode",
		program:     "opencode",
		folder:      opencode,
		file:        filepath.Join(opencode, "opencode.json"),
		besides:     []string{"opencode.jsonc", "config.json"},
		projectFile: "opencode.json",
		servers:     "mcp",
		entryType:   "local",
		oneCommand:  true,
	}}
}

// userFile is never a packaged one that setup would have to create, since that would hide the user's other servers.
func (h host) userFile() string {
	cache, _ := os.UserCacheDir() // on Windows, LOCALAPPDATA
	return append(matching(cache, h.packaged), h.file)[0]
}

// matching returns the files below folder that match the patterns.
func matching(folder string, patterns ...string) (files []string) {
	for _, pattern := range patterns {
		names, _ := fs.Glob(os.DirFS(folder), pattern) // the patterns are sound
		for _, name := range names {
			files = append(files, filepath.Join(folder, name))
		}
	}
	return files
}

func (h host) installed() bool {
	_, err := exec.LookPath(h.program)
	return err == nil || exists(h.folder) || exists(h.userFile())
}

// Names lists the hosts that Setup knows.
func Names() (names []string) {
	for _, h := range all() {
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
