package hosts

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

const (
	serverName = "handoffd"
	homeVar    = "HANDOFFD_HOME"
)

// A server is how a host should run handoffd. Agent and home may be empty.
type server struct{ executable, agent, home string }

// addTo adds or updates the host's handoffd entry. It returns the server that
// the entry then describes, since an agent or home already there stays unless
// s names another.
func (s server) addTo(d *document, h host) server {
	entry := d.root().member(h.servers).member(serverName)
	args := entry.get("args").texts()
	if !strings.Contains(entry.get("command").text(), serverName) && slices.Index(args, "mcp") != 0 {
		args = nil // they were meant for another program
	}
	args, s.agent = withAgent(args, s.agent)
	if h.typed {
		entry.member("type").setText("stdio")
	}
	entry.member("command").setText(s.executable)
	entry.member("args").setTexts(args)
	if s.home != "" {
		entry.member("env").member(homeVar).setText(s.home)
	}
	s.home = entry.get("env").get(homeVar).text()
	return s
}

// withAgent completes the arguments of the mcp command, keeping flags such as
// --read-only, and returns them with the agent that they name.
func withAgent(args []string, agent string) ([]string, string) {
	if !slices.Contains(args, "mcp") {
		args = slices.Insert(args, 0, "mcp")
	}
	for i, arg := range args {
		old, found := strings.CutPrefix(arg, "--agent=")
		end := i + 1
		if arg == "--agent" && end < len(args) {
			old = args[end]
			found = true
			end++
		}
		if found && (agent == "" || agent == old) {
			return args, old
		}
		if found {
			return slices.Replace(args, i, end, "--agent", agent), agent
		}
	}
	if agent != "" {
		args = append(args, "--agent", agent)
	}
	return args, agent
}

// toml returns the entry as a table that can be appended to a file which already
// has other servers. What JSON writes for a string, TOML reads alike.
func (s server) toml(h host) string {
	quote := func(text string) string { return string(hujson.String(text)) }
	args, _ := withAgent(nil, s.agent)
	for i, arg := range args {
		args[i] = quote(arg)
	}
	text := fmt.Sprintf("[%s.%s]\ncommand = %s\nargs = [%s]\n",
		h.servers, serverName, quote(s.executable), strings.Join(args, ", "))
	if s.home != "" {
		text += fmt.Sprintf("env = { %s = %s }\n", homeVar, quote(s.home))
	}
	return text
}

// addHookTo makes Claude Code run "handoffd next" when a session starts. A hook
// of the form that hookCommand gives is updated; one that the user has extended
// is left to do the job.
func (s server) addHookTo(d *document) {
	const word = `(?:[\w./:-]|'[^']*'|\\')+`
	plain := regexp.MustCompile(`^(` + homeVar + `=` + word + ` )?` + word + ` next( --agent ` + word + `)?$`)
	runsNext := regexp.MustCompile(serverName + `[^\s/]* next\b`)
	groups := d.root().member("hooks").member("SessionStart")
	for _, group := range groups.elements() {
		for _, hook := range group.get("hooks").elements() {
			command := hook.get("command")
			if command.text() != s.hookCommand() && !runsNext.MatchString(command.text()) {
				continue
			}
			if plain.MatchString(command.text()) {
				command.setText(s.hookCommand())
			}
			return
		}
	}
	hook := groups.push().member("hooks").push()
	hook.member("type").setText("command")
	hook.member("command").setText(s.hookCommand())
}

// hookCommand is for a POSIX shell; on Windows, Claude Code uses Git Bash.
func (s server) hookCommand() string {
	command := shellQuote(filepath.ToSlash(s.executable)) + " next"
	if s.agent != "" {
		command += " --agent " + shellQuote(s.agent)
	}
	if s.home != "" {
		command = homeVar + "=" + shellQuote(s.home) + " " + command
	}
	return command
}

func shellQuote(word string) string {
	if regexp.MustCompile(`^[\w./:-]+$`).MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
