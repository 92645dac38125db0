// Package hosts prints, or merges into a host's own files, the configuration
// that makes an MCP host start handoffd. It never handles a key.
package hosts

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// A host is a program that starts MCP servers. Its files are the user-level
// ones, and are relative if the user's home folder is unknown.
type host struct {
	name     string
	file     string // lists the servers
	hookFile string // holds start-up hooks, if the host has them
	servers  string // the key of the server list
	typed    bool   // entries say "type": "stdio"
	toml     bool
}

func all() []host {
	home, _ := os.UserHomeDir()
	config, _ := os.UserConfigDir()
	claude := os.Getenv("CLAUDE_CONFIG_DIR")
	codex := cmp.Or(os.Getenv("CODEX_HOME"), filepath.Join(home, ".codex"))
	gemini := cmp.Or(os.Getenv("GEMINI_CLI_HOME"), home)
	return []host{
		{
			name: "claude-code", servers: "mcpServers", typed: true,
			file:     filepath.Join(cmp.Or(claude, home), ".claude.json"),
			hookFile: filepath.Join(cmp.Or(claude, filepath.Join(home, ".claude")), "settings.json"),
		},
		{
			name:    "claude-desktop",
			servers: "mcpServers",
			file:    filepath.Join(config, "Claude", "claude_desktop_config.json"),
		},
		{name: "cursor", servers: "mcpServers", typed: true, file: filepath.Join(home, ".cursor", "mcp.json")},
		{name: "vscode", servers: "servers", typed: true, file: filepath.Join(config, "Code", "User", "mcp.json")},
		{name: "codex", servers: "mcp_servers", toml: true, file: filepath.Join(codex, "config.toml")},
		{name: "gemini", servers: "mcpServers", file: filepath.Join(gemini, ".gemini", "settings.json")},
	}
}

// Names lists the hosts that Setup knows.
func Names() []string {
	var names []string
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
