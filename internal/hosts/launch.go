package hosts

import (
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"handoffd/internal/config"
)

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
