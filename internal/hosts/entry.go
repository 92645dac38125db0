package hosts

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"handoffd/internal/config"
)

const (
	serverName = "handoffd"
	oldClient  = "connexagents-mcp"

	homeVar    = "HANDOFFD_HOME"
	agentVar   = "HANDOFFD_AGENT"
	urlVar     = "CONNEXAGENTS_API_URL"
	keyVar     = "CONNEXAGENTS_TOKEN"
	agentIDVar = "CONNEXAGENTS_AGENT_ID"
)

// A place is a list of servers in a file.
type place struct {
	file    string
	path    []string
	project string // the folder that it is for, if not all
}

// An entry is a server in a host's list that is, or may be, handoffd or the old client.
type entry struct {
	list place
	name string
	raw  gjson.Result
	argv []string
	env  gjson.Result
}

func (e entry) path() []string { return under(e.list.path, e.name) }

func (e entry) String() string {
	if e.list.project != "" {
		return fmt.Sprintf("%q for %s in %s", e.name, e.list.project, e.list.file)
	}
	return fmt.Sprintf("%q in %s", e.name, e.list.file)
}

// These match a command line whose words are parted by tabs.
const (
	runsHandoffd  = `(?i)^([^\t]*/)?handoffd([-_]v?\d[\w.-]*|\.exe)?(\t|$)`
	runsOldClient = `(?i)^(cmd(\.exe)?\t/c\t)?([^\t]*/)?(` +
		`(npx|bunx|pnpx|(pnpm|yarn)\tdlx|npm\texec)(\.cmd)?(\t(-y|--yes|--))*\tconnexagents-mcp(@[\w.^~-]+)?|` +
		`node(\.exe)?\t[^\t]*/connexagents-mcp(/\w+/index\.js)?|connexagents-mcp(\.cmd|\.exe)?)$`

	// namesEither finds a program, a package, a script or an image, but not a folder that is given to another server.
	namesEither = `(?i)^[^\t]*(handoffd|connexagents)[^/\t]*(\t|$)|handoffd\S*\smcp\b|` +
		`([\s=:"']|bin/|\s[\w.:-]+/([\w-]+/)?)connexagents-mcp\b|connexagents([\w-]*\.\w+(\s|$)|-mcp/\S+\.[cm]?[jt]s\b)`
)

// matches compiles the pattern when it is used, so that no start of the server pays for setup's.
func matches(pattern, text string) bool { return regexp.MustCompile(pattern).MatchString(text) }

func (e entry) runs(program string) bool {
	return matches(program, strings.ReplaceAll(strings.Join(e.argv, "\t"), `\`, "/"))
}

func (h host) readEntry(d document, list place, name string) entry {
	e := entry{list: list, name: name}
	e.raw = gjson.ParseBytes(d.get(e.path()))
	e.env = e.raw.Get(h.envKey())
	for _, word := range append(e.raw.Get("command").Array(), e.raw.Get("args").Array()...) {
		e.argv = append(e.argv, word.String())
	}
	return e
}

// entriesIn reads the lists.
func (h host) entriesIn(lists ...place) (entries []entry, err error) {
	for _, list := range lists {
		f, err := load(list.file)
		if err != nil {
			return nil, err
		}
		for _, name := range namesAt(f, list.path) {
			e := h.readEntry(f, list, name)
			isNamedSo := name == serverName || strings.Contains(strings.ToLower(name), "connexagents")
			if isNamedSo || e.runs(namesEither) || strings.Contains(e.raw.Raw, "CONNEXAGENTS_") {
				entries = append(entries, e)
			}
		}
	}
	return entries, nil
}

// reference matches the ways in which hosts name a variable: ${A}, ${env:A}, ${A:-default}, {env:A} and $A.
const reference = `^(?:\$?\{(?:env:)?|\$)(\w+)(?::-([^}]*))?\}?$`

// value returns a variable as the host would pass it on, were it started from this shell.
// A reference that only the host can resolve is returned as it is.
func (e entry) value(variable string) string {
	text := strings.TrimSpace(e.env.Get(variable).Str)
	if parts := regexp.MustCompile(reference).FindStringSubmatch(text); parts != nil {
		return cmp.Or(os.Getenv(parts[1]), parts[2], text)
	}
	return text
}

// agent returns the agent that the entry names, if any. The last flag counts, as it does for the server.
func (e entry) agent() string {
	agent := e.value(agentVar)
	for i, arg := range e.argv {
		if name, found := strings.CutPrefix(arg, "--agent="); found {
			agent = name
		}
		if i > 0 && e.argv[i-1] == "--agent" {
			agent = arg
		}
	}
	return agent
}

// isHere reports whether the entry runs handoffd on this run's home.
func (s *Setup) isHere(e entry) bool {
	isThisProgram := e.runs(runsHandoffd) || len(e.argv) > 0 && e.argv[0] == s.Executable
	return isThisProgram && cmp.Or(e.value(homeVar), defaultHome()) == s.Settings.Home
}

// keyOf returns the entry's own key, which has no Key if it brings none.
func (s *Setup) keyOf(e entry) config.Identity {
	if e.value(keyVar) == "" {
		return config.Identity{}
	}
	return s.Settings.Identity("", "its key", config.IdentityFile{
		Key:     e.value(keyVar),
		URL:     cmp.Or(e.value(urlVar), config.DefaultURL), // and never this shell's
		AgentID: e.value(agentIDVar),
	})
}

// understand says why setup may not change an entry, if it may not.
func (s *Setup) understand(e entry) error {
	var why string
	key := s.keyOf(e)
	switch {
	case !s.isHere(e) && e.runs(runsHandoffd):
		return fmt.Errorf("%s has another %s. Run setup with that one, or delete the entry", e, homeVar)
	case !s.isHere(e) && !e.runs(runsOldClient):
		why = "setup does not know what its command does"
	case e.raw.Get("envFile").Exists(), strings.Contains(e.env.Raw, "CLAUDE_PLUGIN_OPTION_"),
		strings.ContainsAny(key.Key+e.value(urlVar), "${"), strings.Contains(e.env.Get(keyVar).Str, ":-cxa"):
		why = "only the host can read its settings"
	case key.Err != nil:
		why = key.Err.Error()
	default:
		return nil
	}
	return fmt.Errorf("%s may be %s or handoffd, but %s. Save its key with `handoffd login`, make it a plain "+
		"`npx %[2]s` with no key or delete it, and run `handoffd setup HOST --write --agent NAME`",
		e, oldClient, why)
}

func (h host) envKey() string {
	if h.oneCommand {
		return "environment"
	}
	return "env"
}

// putEntry makes an entry start l. Its other members and variables stay, and so do handoffd's own flags.
func (h host) putEntry(d document, e entry, l launch) {
	path := e.path()
	if !e.raw.Exists() {
		d.set(path, encode(struct {
			Type string `json:"type,omitempty"`
		}{Type: h.entryType}))
	}
	argv := []string{l.executable, "mcp"}
	if e.raw.Exists() && !e.runs(runsOldClient) {
		argv = slices.Concat(argv[:1], e.argv[1:])
	}
	if l.agent != e.agent() {
		argv = append(argv, "--agent", l.agent)
	}
	if h.oneCommand {
		d.set(under(path, "command"), encode(argv))
	} else {
		d.set(under(path, "command"), encode(argv[0]))
		d.set(under(path, "args"), encode(argv[1:]))
	}
	for _, name := range slices.Sorted(maps.Keys(l.env)) {
		if e.value(name) == "" || name == keyVar {
			d.set(under(path, h.envKey(), name), encode(l.env[name]))
		}
	}
}

// A launch is how a host starts handoffd, as a server or in a hook.
type launch struct {
	executable string
	agent      string            // empty for the default one
	env        map[string]string // what must not depend on the host's own environment
	server     string            // the entry's name
}

// launchAs carries the home and the service that setup itself runs with, if they are not the default ones.
func (s *Setup) launchAs(agent string) launch {
	l := launch{executable: s.Executable, agent: agent, env: map[string]string{}}
	if s.Settings.Home != defaultHome() {
		l.env[homeVar] = s.Settings.Home
	}
	if s.Settings.URL != "" && s.Settings.URL != config.DefaultURL {
		l.env[urlVar] = s.Settings.URL
	}
	return l
}

// commands returns a command line for each agent. With several, each says which server has its needs.
// Variables go as flags, since Windows may have no shell to set them.
func commands(launches []launch, subcommand ...string) (all [][]string) {
	for _, l := range launches {
		argv := append([]string{l.executable}, subcommand...)
		if l.agent != "" {
			argv = append(argv, "--agent", l.agent)
		}
		for _, name := range slices.Sorted(maps.Keys(l.env)) {
			argv = append(argv, "--env", name+"="+l.env[name])
		}
		if len(launches) > 1 {
			argv = append(argv, "--server", l.server)
		}
		all = append(all, argv)
	}
	return all
}

const plainWord = `^[\w./:=-]+$`

// commandLine quotes argv for the shell that hosts use: PowerShell on Windows, and a POSIX one elsewhere.
// On Windows, a line that needs no quotes also runs in cmd.exe.
func commandLine(goos string, argv []string) string {
	quote := `'\''`
	if goos == "windows" {
		quote = "''"
	}
	words := slices.Clone(argv)
	for i := range words {
		words[i] = filepath.ToSlash(words[i])
		if !matches(plainWord, words[i]) {
			words[i] = "'" + strings.ReplaceAll(words[i], "'", quote) + "'"
		}
	}
	line := strings.Join(words, " ")
	if goos == "windows" && strings.HasPrefix(line, "'") {
		return "& " + line
	}
	return line
}
