package hosts

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// tell gives the conversations of all projects, and then of each, a hook and a monitor for each of their agents.
func (r *run) tell(h host, byProject map[string][]launch) error {
	if h.hookFile == "" || r.File != "" {
		return nil
	}
	var everywhere []string
	if f, err := load(h.hookFile); err == nil { // or else the edit reports it
		for _, k := range r.findHooks(h, f.json()) {
			everywhere = append(everywhere, k.line())
		}
	}
	for _, project := range slices.Sorted(maps.Keys(byProject)) {
		wanted := h.hooksFor(r.goos, byProject[project])
		c := change{Kind: hookChange, Host: h.name, File: h.hookFile, Path: h.hooksPath(), Project: project}
		switch {
		case project == "":
			everywhere = append(everywhere, wanted[0].line())
		case !exists(project), len(wanted) == 1 && slices.Contains(everywhere, wanted[0].line()):
			continue
		default:
			c.File = filepath.Join(project, h.projectHookFile)
		}
		what := "Start each conversation with what needs attention, by a hook in " + c.File
		err := r.edit(what, c, func(f *file) { r.putHooks(h, f.json(), wanted) })
		if err == nil && h.name == claudeCode {
			err = r.putMonitors(h, project, byProject[project])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// A hook is one command that a host runs when a conversation starts.
type hook struct {
	Type       string   `json:"type"`
	Command    string   `json:"command,omitempty"`
	Args       []string `json:"args,omitempty"`
	Bash       string   `json:"bash,omitempty"`
	PowerShell string   `json:"powershell,omitempty"`
}

func (k hook) line() string {
	if k.Args != nil {
		return commandLine("", append([]string{k.Command}, k.Args...))
	}
	return k.Command + k.Bash + k.PowerShell
}

func (h host) hooksPath() []string {
	if h.name == copilot {
		return []string{"hooks", "sessionStart"}
	}
	return []string{"hooks", "SessionStart"}
}

func (h host) hooksFor(goos string, launches []launch) (hooks []hook) {
	format := "json"
	if h.name == copilot {
		format = copilot
	}
	for _, argv := range commands(launches, "brief", "--format", format) {
		k := hook{Type: "command"}
		switch line := commandLine(goos, argv); {
		case h.name == copilot && goos == "windows":
			k.PowerShell = line
		case h.name == copilot:
			k.Bash = line
		case h.name == claudeCode && goos == "windows": // whose shell may be Git Bash or PowerShell
			k.Command = argv[0]
			k.Args = argv[1:]
		default:
			k.Command = line
		}
		hooks = append(hooks, k)
	}
	return hooks
}

const (
	shellWord = `(?:[\w./:=-]|'[^']*'|\\')+`
	runsBrief = serverName + `[^\s/]* (next|brief)\b`
	// plainHook matches what any release's setup writes, and no command that a user has added to.
	plainHook = `^(& |HANDOFFD_HOME=` + shellWord + ` )?` + shellWord + ` (next|brief)( --[\w-]+ ` + shellWord + `)*$`
)

// A foundHook is a hook that runs handoffd, and where it is.
type foundHook struct {
	hook
	list  node
	index int
	group int // of the list in the event's, for hosts that have groups
}

func (k foundHook) isExtended() bool { return !matches(plainHook, k.line()) }

func (s *Setup) findHooks(h host, d *jsonDocument) (found []foundHook) {
	event := d.at(h.hooksPath())
	lists := []node{event}
	if h.name != copilot {
		lists = nil
		for _, group := range event.elements() {
			lists = append(lists, group.get("hooks"))
		}
	}
	thisProgram := commandLine(s.goos, []string{s.Executable, "brief"})
	for group, list := range lists {
		for i, element := range list.elements() {
			k := foundHook{list: list, index: i, group: group}
			_ = json.Unmarshal(element.json(), &k.hook) // a hook of another shape is not handoffd's
			if matches(runsBrief, k.line()) || strings.HasPrefix(k.line(), thisProgram) {
				found = append(found, k)
			}
		}
	}
	return found
}

// putHooks makes handoffd's hooks the wanted ones, and keeps members such as a time-out.
// If the user has added to a command, the hooks are theirs, and stay.
func (s *Setup) putHooks(h host, d *jsonDocument, wanted []hook) {
	old := s.findHooks(h, d)
	if slices.ContainsFunc(old, foundHook.isExtended) {
		return
	}
	for i, k := range wanted {
		switch {
		case i < len(old):
			for name, value := range gjson.ParseBytes(encode(k)).ForEach {
				old[i].list.elements()[old[i].index].member(name.Str).set([]byte(value.Raw))
			}
		case h.name == copilot:
			d.set([]string{"version"}, encode(1))
			d.make(h.hooksPath()).push().set(encode(k))
		default:
			d.make(h.hooksPath()).push().member("hooks").push().set(encode(k))
		}
	}
	for _, k := range slices.Backward(old[min(len(old), len(wanted)):]) { // so that the others keep their places
		k.list.removeElement(k.index)
		switch {
		case len(k.list.elements()) > 0:
		case h.name != copilot:
			d.at(h.hooksPath()).removeElement(k.group)
		case len(namesAt(d, []string{"hooks"})) == 1:
			d.remove([]string{"version"})
		}
	}
}

// The files of a Claude Code plugin that has only monitors: commands of which each line starts a turn.
// Claude Code loads any plugin in its skills folder. The server's entry stays outside, since moving it
// would rename its tools and undo the user's permissions.
const (
	manifestFile = ".claude-plugin/plugin.json"
	monitorsFile = "monitors/monitors.json"
)

// A pluginPart is the manifest, or a monitor.
type pluginPart struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Command     string `json:"command,omitempty"`
}

func (r *run) putMonitors(h host, project string, launches []launch) error {
	const about = "handoffd's news"
	name := "handoffd-wake"
	wake := []string{"wake"}
	if project != "" {
		name += fmt.Sprintf("-%.8x", sha256.Sum256([]byte(project)))
		wake = append(wake, "--only-in", project)
	}
	var monitors []pluginPart
	for i, argv := range commands(launches, wake...) {
		monitor := pluginPart{Name: fmt.Sprint(serverName, "-", i+1), Description: about}
		monitor.Command = commandLine("", argv) // monitors run in a POSIX shell
		monitors = append(monitors, monitor)
	}
	c := change{Kind: monitorChange, Host: h.name, File: filepath.Join(h.folder, "skills", name), Project: project}
	if present, _ := os.ReadFile(filepath.Join(c.File, monitorsFile)); bytes.Equal(present, encode(monitors)) {
		return nil
	}
	return r.do(h.name+": Wake an idle conversation on its turn, by a plugin in "+c.File, func() error {
		manifest := encode(pluginPart{Name: name, Description: about})
		if err := r.write(c, filepath.Join(c.File, manifestFile), manifest); err != nil {
			return err
		}
		return writeFile(filepath.Join(c.File, monitorsFile), encode(monitors))
	})
}
