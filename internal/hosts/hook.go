package hosts

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// A hook is one command that a host runs when a conversation starts.
type hook struct {
	Type       string   `json:"type"`
	Command    string   `json:"command,omitempty"`
	Args       []string `json:"args,omitempty"`
	Bash       string   `json:"bash,omitempty"`
	PowerShell string   `json:"powershell,omitempty"`
}

func (h host) isCopilot() bool { return h.briefFormat == "copilot" }

func (h host) hooksPath() []string {
	if h.isCopilot() {
		return []string{"hooks", "sessionStart"}
	}
	return []string{"hooks", "SessionStart"}
}

func (h host) hooksFor(goos string, a audience) []hook {
	var hooks []hook
	for _, argv := range a.commands("brief", "--format", h.briefFormat) {
		hooks = append(hooks, h.hookFor(goos, argv))
	}
	return hooks
}

func (h host) hookFor(goos string, argv []string) hook {
	line := commandLine(goos, argv)
	switch {
	case h.isCopilot() && goos == "windows":
		return hook{Type: "command", PowerShell: line}
	case h.isCopilot():
		return hook{Type: "command", Bash: line}
	case h.name == claudeCode && goos == "windows": // whose shell may be Git Bash or PowerShell
		return hook{Type: "command", Command: argv[0], Args: argv[1:]}
	}
	return hook{Type: "command", Command: line}
}

func (k hook) line() string {
	if k.Args != nil {
		return commandLine("", append([]string{k.Command}, k.Args...))
	}
	return k.Command + k.Bash + k.PowerShell
}

const shellWord = `(?:[\w./:=-]|'[^']*'|\\')+`

var (
	runsBrief = regexp.MustCompile(serverName + `[^\s/]* (next|brief)\b`)
	// plainHook matches what any version of setup has written, and no command that a user has added to.
	plainHook = regexp.MustCompile(`^(& |` + homeVar + `=` + shellWord + ` )?` + shellWord +
		` (next|brief)( --(agent|format|env|key-in|server) ` + shellWord + `)*$`)
)

// A foundHook is a hook that runs handoffd, and where it is.
type foundHook struct {
	hook
	list  node
	index int
	group int // of the list in the event's, for hosts that have groups
}

// isExtended reports whether the user has added to the command.
func (k foundHook) isExtended() bool { return !plainHook.MatchString(k.line()) }

func (s *Setup) findHooks(h host, d *jsonDocument) []foundHook {
	event := d.at(h.hooksPath())
	lists := []node{event}
	if !h.isCopilot() {
		lists = nil
		for _, group := range event.elements() {
			lists = append(lists, group.get("hooks"))
		}
	}
	thisProgram := commandLine(s.goos, []string{s.Executable, "brief"})
	var found []foundHook
	for group, list := range lists {
		for i, element := range list.elements() {
			k := foundHook{list: list, index: i, group: group}
			_ = json.Unmarshal(element.json(), &k.hook) // a hook of another shape is not handoffd's
			if runsBrief.MatchString(k.line()) || strings.HasPrefix(k.line(), thisProgram) {
				found = append(found, k)
			}
		}
	}
	return found
}

// putHooks makes handoffd's hooks the wanted ones. If the user has extended one, they are left to do the job.
func (s *Setup) putHooks(h host, d *jsonDocument, wanted []hook) {
	old := s.findHooks(h, d)
	if slices.ContainsFunc(old, foundHook.isExtended) {
		return
	}
	for i, k := range wanted {
		switch {
		case i < len(old):
			updateHook(old[i].list.elements()[old[i].index], k)
		case h.isCopilot():
			d.set([]string{"version"}, encode(1))
			d.make(h.hooksPath()).push().set(encode(k))
		default:
			d.make(h.hooksPath()).push().member("hooks").push().set(encode(k))
		}
	}
	if len(old) > len(wanted) {
		h.removeHooks(d, old[len(wanted):])
	}
}

// updateHook keeps members such as a time-out.
func updateHook(n node, wanted hook) {
	var members map[string]json.RawMessage
	_ = json.Unmarshal(encode(wanted), &members) // it is an object
	for _, name := range []string{"command", "args", "bash", "powershell"} {
		if members[name] == nil {
			n.removeMember(name)
			continue
		}
		n.member(name).set(members[name])
	}
}

// planHooks gives each audience a hook for each of its agents.
func (p *planner) planHooks(v *visit) error {
	if v.hookFile == "" || v.ownPlugin || p.File != "" {
		return nil
	}
	for _, a := range p.audiences(v) {
		wanted := v.hooksFor(p.goos, a)
		c := change{Kind: hookChange, Host: v.name, File: v.hookFile, Path: v.hooksPath(), Project: a.project}
		if a.project != "" {
			c.File = filepath.Join(a.project, v.projectHookFile)
		}
		if p.Project != "" && p.hasHooks(v.host, v.hookFile, wanted) {
			continue
		}
		if err := p.planHook(v, c, wanted); err != nil {
			return err
		}
	}
	return nil
}

func (p *planner) planHook(v *visit, c change, wanted []hook) error {
	if slices.ContainsFunc(p.hooksIn(v.host, c.File), p.sparesHook) {
		p.note("The hook in %s stays, since this is a rehearsal.", c.File)
		return nil
	}
	steps := len(p.Steps)
	what := "Start each conversation with what needs attention, by a hook in " + c.File
	err := p.planEdit(what, c, func(f *file) error {
		p.putHooks(v.host, f.document.(*jsonDocument), wanted)
		return nil
	})
	if len(p.Steps) > steps && v.name == "codex" {
		p.noteOnceDone("Codex asks once whether to trust the hook.")
	}
	return err
}

func (s *Setup) sparesHook(k foundHook) bool { return s.spares(k.line()) }

func (s *Setup) hasHooks(h host, path string, wanted []hook) bool {
	sameLine := func(found foundHook, k hook) bool { return found.line() == k.line() }
	return slices.EqualFunc(s.hooksIn(h, path), wanted, sameLine)
}

// hooksIn finds nothing in a file that cannot be read, which an edit then reports.
func (s *Setup) hooksIn(h host, path string) []foundHook {
	f, err := load(path)
	if err != nil {
		return nil
	}
	return s.findHooks(h, f.document.(*jsonDocument))
}

func (r *remover) undoHook(c change) error {
	h, err := lookup(c.Host)
	if err != nil {
		return err
	}
	f, err := load(c.File)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(r.findHooks(h, f.document.(*jsonDocument)), foundHook.isExtended) {
		r.note("The hook in %s stays, since you have added to its command.", c.File)
	}
	if len(r.removableHooks(h, f)) == 0 {
		return r.record.drop(c)
	}
	r.planUndo(fmt.Sprintf("Remove the hook from %s", c.File), c, func(f *file) {
		h.removeHooks(f.document.(*jsonDocument), r.removableHooks(h, f))
	})
	return nil
}

func (s *Setup) removableHooks(h host, f *file) []foundHook {
	found := s.findHooks(h, f.document.(*jsonDocument))
	return slices.DeleteFunc(found, func(k foundHook) bool { return k.isExtended() || s.sparesHook(k) })
}

// removeHooks begins with the last, so that the others keep their places.
func (h host) removeHooks(d *jsonDocument, hooks []foundHook) {
	for _, k := range slices.Backward(hooks) {
		k.list.removeElement(k.index)
		switch {
		case len(k.list.elements()) > 0:
		case !h.isCopilot():
			d.at(h.hooksPath()).removeElement(k.group)
		case len(namesAt(d, []string{"hooks"})) == 1:
			d.remove([]string{"version"})
		}
	}
}

// An audience is the conversations of one project, or of all, and the agents that they hear about.
type audience struct {
	project  string
	launches []launch
}

// audiences returns one audience for all projects, and one for each project that has other agents.
func (p *planner) audiences(v *visit) []audience {
	var general audience
	for _, l := range v.launches {
		if l.project == "" {
			general.add(l)
		}
	}
	if len(general.launches) == 0 && len(v.launches) > 0 && p.Project == "" {
		general.add(v.launches[0])
	}
	var all []audience
	if len(general.launches) > 0 {
		all = append(all, general)
	}
	for _, l := range v.launches {
		if !exists(l.project) || slices.ContainsFunc(general.launches, l.actsLike) {
			continue
		}
		i := slices.IndexFunc(all, func(a audience) bool { return a.project == l.project })
		if i < 0 {
			i = len(all)
			all = append(all, audience{project: l.project})
		}
		all[i].add(l)
	}
	return all
}

func (a *audience) add(l launch) {
	if !slices.ContainsFunc(a.launches, l.actsLike) {
		a.launches = append(a.launches, l)
	}
}

// commands returns a command line for each agent. With several, each says which server has its needs.
func (a audience) commands(subcommand ...string) [][]string {
	var commands [][]string
	for _, l := range a.launches {
		argv := l.argv(subcommand...)
		if len(a.launches) > 1 && l.server != "" {
			argv = append(argv, "--server", l.server)
		}
		commands = append(commands, argv)
	}
	return commands
}
