package hosts

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"handoffd/internal/config"
	"handoffd/internal/mask"
)

const (
	serverName = "handoffd"
	oldClient  = "connexagents-mcp"

	homeVar    = "HANDOFFD_HOME"
	agentVar   = "HANDOFFD_AGENT"
	urlVar     = "CONNEXAGENTS_API_URL"
	keyVar     = "CONNEXAGENTS_TOKEN"
	agentIDVar = "CONNEXAGENTS_AGENT_ID"
	// pluginKeyVar comes before keyVar.
	pluginKeyVar = "CLAUDE_PLUGIN_OPTION_TOKEN"
)

// A program is what an entry runs.
type program int

const (
	runsOther program = iota
	runsHandoffd
	runsOldClient
	runsWrappedHandoffd // through a shell, a container or a secret manager
	runsWrappedOldClient
)

// An entry is one server in a host's list.
type entry struct {
	list place
	name string
	raw  json.RawMessage
	argv []string
	env  map[string]json.RawMessage
	runs program

	key config.Identity // the entry's own, if it can be saved; set by readKey
}

func (e entry) path() []string { return under(e.list.path, e.name) }

func (e entry) String() string {
	if e.list.project != "" {
		return fmt.Sprintf("%q for %s in %s", e.name, e.list.project, e.list.file)
	}
	return fmt.Sprintf("%q in %s", e.name, e.list.file)
}

func namesAt(d document, path []string) []string {
	var members map[string]json.RawMessage
	_ = json.Unmarshal(d.get(path), &members) // an edit reports a value of the wrong type
	return slices.Sorted(maps.Keys(members))
}

// readEntries returns the list's entries that run handoffd or connexagents-mcp.
func readEntries(f *file, h host, list place) ([]entry, error) {
	var entries []entry
	for _, name := range namesAt(f, list.path) {
		e, err := readEntry(f, h, list, name)
		if err != nil && (name == serverName || strings.Contains(string(e.raw), oldClient)) {
			return nil, f.cannotEdit(err)
		}
		if e.runs != runsOther {
			entries = append(entries, e)
		}
	}
	return entries, nil
}

func readEntry(d document, h host, list place, name string) (entry, error) {
	e := entry{list: list, name: name}
	e.raw = d.get(e.path())
	var members map[string]json.RawMessage
	if e.raw != nil && json.Unmarshal(e.raw, &members) != nil {
		return e, fmt.Errorf("%q should be an object", name)
	}
	var command string
	if !h.oneCommand && !decodeMember(members, "command", &command) {
		return e, fmt.Errorf(`"command" should be a string in %q`, name)
	}
	if !decodeMember(members, h.argsKey(), &e.argv) {
		return e, fmt.Errorf("%q should be an array of strings in %q", h.argsKey(), name)
	}
	if !decodeMember(members, h.envKey(), &e.env) {
		return e, fmt.Errorf("%q should be an object in %q", h.envKey(), name)
	}
	if command != "" {
		e.argv = slices.Insert(e.argv, 0, command)
	}
	e.runs = programOf(name, e.argv)
	return e, nil
}

func decodeMember[T any](members map[string]json.RawMessage, name string, into *T) (ok bool) {
	return members[name] == nil || json.Unmarshal(members[name], into) == nil
}

func (h host) argsKey() string {
	if h.oneCommand {
		return "command"
	}
	return "args"
}

func (h host) envKey() string {
	if h.oneCommand {
		return "environment"
	}
	return "env"
}

var (
	// namesOldClient matches the package, its program or a script of it, but not a folder given to another server.
	namesOldClient = regexp.MustCompile(`((^|[\s=:"']|bin/|:\w+/)` + oldClient + `(@\S+)?|^\S*/` + oldClient + `|` +
		`\b` + oldClient + `(\.cmd|\.exe|/\S+\.[cm]?[jt]s))($|[\s"'#])`)
	wrapsHandoffd = regexp.MustCompile(`(^|[\s/])` + serverName + `(\.exe)?["']? mcp\b`)
	launchers     = []string{
		oldClient, "npx", "npm", "pnpm", "pnpx", "yarn", "bun", "bunx", "node", "deno", "cmd",
	}
)

func programOf(name string, argv []string) program {
	if len(argv) == 0 {
		return runsOther
	}
	line := strings.ReplaceAll(strings.Join(argv, " "), `\`, "/")
	command := strings.ToLower(path.Base(strings.ReplaceAll(argv[0], `\`, "/")))
	command = strings.TrimSuffix(command, path.Ext(command))
	renamed := len(argv) > 1 && argv[1] == "mcp" && (name == serverName || strings.HasPrefix(command, serverName))
	switch {
	case command == serverName || renamed:
		return runsHandoffd
	case wrapsHandoffd.MatchString(line):
		return runsWrappedHandoffd
	case !namesOldClient.MatchString(line):
		return runsOther
	case slices.Contains(launchers, command) && !mayCarrySettings(argv[1:]):
		return runsOldClient
	}
	return runsWrappedOldClient
}

// mayCarrySettings reports whether replacing the arguments could lose a key, or put a secret in the record.
func mayCarrySettings(args []string) bool {
	line := strings.Join(args, " ")
	return strings.Contains(line, "CONNEXAGENTS_") || strings.Contains(line, "--env") || mask.New().Text(line) != line
}

// literal returns a variable as the file has it.
func (e entry) literal(variable string) string {
	var text string
	_ = json.Unmarshal(e.env[variable], &text) // hosts take only strings
	return text
}

// reference matches the ways in which hosts name a variable: ${A}, ${env:A}, ${A:-default}, {env:A} and $A.
var reference = regexp.MustCompile(`\$\{(?:env:)?(\w+)(:-[^}]*)?\}|\{env:(\w+)\}|^\$(\w+)$`)

// value returns a variable as the host would pass it on, were it started from this shell.
func (e entry) value(variable string) (text string, known bool) { return expand(e.literal(variable)) }

func expand(literal string) (text string, known bool) {
	known = true
	text = reference.ReplaceAllStringFunc(literal, func(match string) string {
		parts := reference.FindStringSubmatch(match)
		if value := os.Getenv(parts[1] + parts[3] + parts[4]); value != "" {
			return value
		}
		fallback, hasDefault := strings.CutPrefix(parts[2], ":-")
		known = known && hasDefault
		return fallback
	})
	onlyHostKnows := strings.Contains(text, "{") // such as ${input:key} and {file:path}
	return strings.TrimSpace(text), known && !onlyHostKnows
}

// hasKey reports whether the entry brings a key, whether or not it can be read.
func (e entry) hasKey() bool {
	return strings.TrimSpace(e.literal(keyVar)+e.literal(pluginKeyVar)) != ""
}

// keyVariable returns the host's variable that is the entry's whole key, if there is one and its service is known.
func (e entry) keyVariable() string {
	text := strings.TrimSpace(e.literal(keyVar))
	parts := reference.FindStringSubmatch(text)
	_, addressKnown := e.value(urlVar)
	if parts == nil || parts[0] != text || !addressKnown {
		return ""
	}
	return parts[1] + parts[3] + parts[4]
}

// home returns the home that the entry's server uses.
func (e entry) home() string {
	if home, _ := e.value(homeVar); home != "" {
		return home
	}
	return defaultHome()
}

// agent returns the agent that the entry names, if any.
func (e entry) agent() string {
	if _, agent := cutAgent(e.argv); agent != "" && e.runs == runsHandoffd {
		return agent
	}
	agent, _ := e.value(agentVar)
	return agent
}

// cutAgent returns the arguments without --agent, and its value.
func cutAgent(args []string) (rest []string, agent string) {
	for i, arg := range args {
		if name, found := strings.CutPrefix(arg, "--agent="); found {
			return slices.Concat(args[:i], args[i+1:]), name
		}
		if arg == "--agent" && i+1 < len(args) {
			return slices.Concat(args[:i], args[i+2:]), args[i+1]
		}
	}
	return args, ""
}

// isSetups reports whether the entry is one that setup, of any version, would have added.
func (e entry) isSetups() bool { return e.name == serverName && e.runs == runsHandoffd && !e.hasKey() }

// A launch is how a host starts handoffd, as a server or in a hook.
type launch struct {
	executable string
	agent      string            // empty for the default one
	env        map[string]string // what must not depend on the host's own environment
	project    string            // the folder that it is for, if not all

	// These are for hooks and monitors, which do not get the variables of the entry.
	server      string // the entry's name
	keyInEntry  bool   // the entry keeps a key that is not saved
	keyVariable string // the host's variable that holds that key, if one does
}

// hasKey reports whether a hook or a monitor can act as the entry does.
func (l launch) hasKey() bool { return !l.keyInEntry || l.keyVariable != "" }

func (l launch) actsLike(other launch) bool { return slices.Equal(l.argv(), other.argv()) }

// baseLaunch carries the home and the service that setup itself runs with, if they are not the default ones.
func (s *Setup) baseLaunch() launch {
	l := launch{executable: s.Executable, agent: s.Settings.Agent, env: map[string]string{}}
	if s.Settings.Home != defaultHome() {
		l.env[homeVar] = s.Settings.Home
	}
	l.setURL(s.Settings.URL)
	return l
}

func (l launch) setURL(address string) {
	delete(l.env, urlVar)
	if address != "" && address != config.DefaultURL {
		l.env[urlVar] = address
	}
}

// argv returns the command line of a subcommand. Variables go as flags, since Windows may have no shell to set them.
func (l launch) argv(subcommand ...string) []string {
	argv := append([]string{l.executable}, subcommand...)
	if l.agent != "" {
		argv = append(argv, "--agent", l.agent)
	}
	if l.keyVariable != "" {
		argv = append(argv, "--key-in", l.keyVariable)
	}
	for _, name := range slices.Sorted(maps.Keys(l.env)) {
		argv = append(argv, "--env", name+"="+l.env[name])
	}
	return argv
}

var plainWord = regexp.MustCompile(`^[\w./:=-]+$`)

// commandLine quotes argv for the shell that hosts use: PowerShell on Windows, and a POSIX one elsewhere.
// On Windows, a line that needs no quotes also runs in cmd.exe.
func commandLine(goos string, argv []string) string {
	quote := `'\''`
	if goos == "windows" {
		quote = "''"
	}
	words := make([]string, len(argv))
	for i, word := range argv {
		words[i] = word
		if goos == "windows" {
			words[i] = filepath.ToSlash(word)
		}
		if !plainWord.MatchString(words[i]) {
			words[i] = "'" + strings.ReplaceAll(words[i], "'", quote) + "'"
		}
	}
	line := strings.Join(words, " ")
	if goos == "windows" && strings.HasPrefix(line, "'") {
		return "& " + line
	}
	return line
}
