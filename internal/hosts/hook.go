package hosts

import (
	"crypto/sha256"
	"encoding/hex"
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

func (h host) hookFor(goos string, l launch) hook {
	argv := l.argv("brief", "--format", h.briefFormat)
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

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:8])
}

const shellWord = `(?:[\w./:=-]|'[^']*'|\\')+`

var (
	runsBrief = regexp.MustCompile(serverName + `[^\s/]* (next|brief)\b`)
	// plainHook matches what any version of setup has written, and no command that a user has added to.
	plainHook = regexp.MustCompile(`^(& |` + homeVar + `=` + shellWord + ` )?` + shellWord +
		` (next|brief)( --(agent|format|env) ` + shellWord + `)*$`)
)

// A foundHook is a hook that runs handoffd, and where it is.
type foundHook struct {
	hook
	list  node
	index int
	group int // of the list in the event's, for hosts that have groups
}

func (k foundHook) isPlain() bool { return plainHook.MatchString(k.line()) }

func (s *Setup) findHook(h host, d *jsonDocument) (_ foundHook, found bool) {
	event := d.at(h.hooksPath())
	lists := []node{event}
	if !h.isCopilot() {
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
			if runsBrief.MatchString(k.line()) || strings.HasPrefix(k.line(), thisProgram) {
				return k, true
			}
		}
	}
	return foundHook{}, false
}

// putHook adds the hook, or updates the one that is there. One that the user has extended is left to do the job.
func (s *Setup) putHook(h host, d *jsonDocument, wanted hook) {
	old, found := s.findHook(h, d)
	switch {
	case found && old.isPlain():
		updateHook(old.list.elements()[old.index], wanted)
	case found:
	case h.isCopilot():
		d.set([]string{"version"}, encode(1))
		d.make(h.hooksPath()).push().set(encode(wanted))
	default:
		d.make(h.hooksPath()).push().member("hooks").push().set(encode(wanted))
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

// planHooks gives the host one hook for all projects, and another to each project whose entry differs.
func (p *planner) planHooks(v *visit) error {
	if v.hookFile == "" || v.ownPlugin || p.File != "" {
		return nil
	}
	general, _ := p.hookIn(v.host, v.hookFile)
	covered := general.line()
	var planned []string
	for i, l := range v.launches {
		wanted := v.hookFor(p.goos, l)
		c := change{Kind: hookChange, Host: v.name, Path: v.hooksPath(), Written: digest(wanted.line())}
		switch {
		case i == 0 && p.Project == "":
			c.File = v.hookFile
			covered = wanted.line()
		case l.project != "" && exists(l.project) && wanted.line() != covered:
			c.File = filepath.Join(l.project, v.projectHookFile)
			c.Project = l.project
		}
		if c.File == "" || slices.Contains(planned, c.File) {
			continue
		}
		planned = append(planned, c.File)
		if err := p.planHook(v, c, wanted); err != nil {
			return err
		}
	}
	return nil
}

func (p *planner) planHook(v *visit, c change, wanted hook) error {
	_, found := p.hookIn(v.host, c.File)
	if found && p.rehearsing() && len(v.entries) == 0 && !p.record.has(c) {
		p.note("The hook in %s stays, since this is a rehearsal.", c.File)
		return nil
	}
	steps := len(p.Steps)
	what := "Start each conversation with what needs attention, by a hook in " + c.File
	err := p.planEdit(what, c, func(f *file) error {
		p.putHook(v.host, f.document.(*jsonDocument), wanted)
		return nil
	})
	if len(p.Steps) > steps && v.name == "codex" {
		p.note("Codex asks once whether to trust the hook.")
	}
	return err
}

// hookIn finds nothing in a file that cannot be read, which an edit then reports.
func (s *Setup) hookIn(h host, path string) (_ foundHook, found bool) {
	f, err := load(path)
	if err != nil {
		return foundHook{}, false
	}
	return s.findHook(h, f.document.(*jsonDocument))
}

func (r *remover) undoHook(c change) error {
	h, err := lookup(c.Host)
	if err != nil {
		return err
	}
	if _, err := load(c.File); err != nil {
		return err
	}
	k, found := r.hookIn(h, c.File)
	if found && !k.isPlain() {
		r.note("The hook in %s stays, since you have added to its command.", c.File)
	}
	if !found || !k.isPlain() || r.rehearsing() && c.Written != "" && digest(k.line()) != c.Written {
		r.forget(c)
		return nil
	}
	r.planUndo(fmt.Sprintf("Remove the hook from %s", c.File), c, func(f *file) {
		r.removeHook(h, f.document.(*jsonDocument))
	})
	return nil
}

func (s *Setup) removeHook(h host, d *jsonDocument) {
	k, found := s.findHook(h, d)
	if !found {
		return
	}
	k.list.removeElement(k.index)
	switch {
	case len(k.list.elements()) > 0:
	case !h.isCopilot():
		d.at(h.hooksPath()).removeElement(k.group)
	case len(namesAt(d, []string{"hooks"})) == 1:
		d.remove([]string{"version"})
	}
}
