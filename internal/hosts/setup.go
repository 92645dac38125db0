package hosts

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"handoffd/internal/config"
)

// Options are the arguments of the setup command, and what it works with.
type Options struct {
	Host       string // one of Names, in any letter case; empty for all hosts and the service
	File       string // edit only this file of Host
	Project    string // make the entry for this folder only
	Executable string // from the function Executable
	Settings   *config.Settings

	// SaveKey checks a key at its URL and saves it under its name, as login does.
	SaveKey func(context.Context, config.Identity) error
}

// UsageError reports options that make no sense, as opposed to a failure.
type UsageError string

func (e UsageError) Error() string { return string(e) }

// A Setup is one run of the setup command.
type Setup struct {
	Options
	goos   string
	hosts  []host // the one that was named, or all
	record *record
}

// New checks the options, and reads the record of earlier runs.
func New(o Options) (*Setup, error) {
	s := &Setup{Options: o, goos: runtime.GOOS, hosts: all()}
	if o.Host == "" && (o.File != "" || o.Project != "") {
		return nil, UsageError("--file and --project need a HOST")
	}
	if o.File != "" && o.Project != "" {
		return nil, UsageError("give --file or --project, not both")
	}
	if o.Host != "" {
		h, err := lookup(o.Host)
		if err != nil {
			return nil, err
		}
		s.hosts = []host{h}
	}
	if err := s.settlePaths(); err != nil {
		return nil, err
	}
	var err error
	s.record, err = readRecord(o.Settings.Home)
	return s, err
}

func (s *Setup) settlePaths() (err error) {
	s.File, err = absolute(s.File)
	if err != nil {
		return err
	}
	h := s.hosts[0]
	if s.File != "" && isTOML(s.File) != isTOML(h.file) {
		return UsageError("--file must be a " + filepath.Ext(h.file) + " file for " + h.name)
	}
	if s.Project == "" {
		return nil
	}
	if h.projectFile == "" {
		return UsageError(h.name + " has no entries for one project")
	}
	s.Project, err = absolute(s.Project)
	if err != nil {
		return err
	}
	s.Project, err = filepath.EvalSymlinks(s.Project) // as the host will see it
	return err
}

func absolute(path string) (string, error) {
	if path == "" {
		return "", nil
	}
	rest, inHome := strings.CutPrefix(path, "~/") // shells leave --file=~/x alone
	if !inHome {
		return filepath.Abs(path)
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, rest), err
}

func defaultHome() string {
	home, _ := os.UserHomeDir()
	return filepath.Join(home, ".handoffd")
}

// CheckRehearsal keeps a rehearsal to the one place that it names. Its own record has nothing else to undo.
func (s *Setup) CheckRehearsal(removing bool) error {
	if !s.Settings.Rehearsing() || s.File+s.Project != "" || removing && config.IsRehearsalHome(s.Settings.Home) {
		return nil
	}
	return UsageError("this is a rehearsal, so setup needs a HOST with --project or --file. " +
		"For real work, use a shell without the lines that `handoffd fakeapi` printed")
}

// GiveHomeToUser hands what root has made in handoffd's home to the user whose home folder holds it.
// Their hosts could not read their keys otherwise.
func (s *Setup) GiveHomeToUser() error {
	userHome := filepath.Dir(defaultHome())
	if os.Geteuid() != 0 || !isInside(s.Settings.Home, userHome) || !exists(s.Settings.Home) {
		return nil
	}
	return filepath.WalkDir(s.Settings.Home, func(path string, _ fs.DirEntry, err error) error {
		if err == nil {
			err = inheritOwner(path)
		}
		if errors.Is(err, fs.ErrNotExist) { // the database's journal comes and goes
			return nil
		}
		return err
	})
}

// listOf returns the list of servers that the options ask for, where a new entry goes.
func (s *Setup) listOf(h host) place {
	switch {
	case s.File != "":
		return place{file: s.File, path: []string{h.servers}}
	case s.Project == "":
		return h.userList()
	case h.name == claudeCode:
		return claudeProjectList(h.file, filepath.ToSlash(s.Project))
	}
	return h.projectList(s.Project)
}

func (h host) userList() place { return place{file: h.userFile(), path: []string{h.servers}} }

func (h host) projectList(project string) place {
	return place{file: filepath.Join(project, h.projectFile), path: []string{h.servers}, project: project}
}

// claudeProjectList is in the user's own file, where "claude mcp add" puts an entry, and not in the shared .mcp.json.
func claudeProjectList(file, project string) place {
	return place{file: file, path: []string{"projects", project, "mcpServers"}, project: filepath.FromSlash(project)}
}

// withBesides returns list, and the others that the host reads at its level.
func (h host) withBesides(list place) []place {
	lists := []place{list}
	for _, file := range matching(filepath.Dir(list.file), h.besides...) {
		list.file = file
		lists = append(lists, list)
	}
	return lists
}

// listsOf returns all the lists that the options are about. Claude Code's file has each project's too.
func (s *Setup) listsOf(h host) []place {
	list := s.listOf(h)
	if s.File != "" {
		return []place{list}
	}
	lists := h.withBesides(list)
	if f, err := load(list.file); err == nil && h.name == claudeCode && s.Project == "" {
		for _, project := range namesAt(f, []string{"projects"}) {
			lists = append(lists, claudeProjectList(list.file, project))
		}
	}
	return lists
}

// A Snippet is configuration for a person to paste.
type Snippet struct {
	File   string `json:"file"`
	Text   string `json:"text"`
	Advice string `json:"advice"` // what to do with it
}

// Snippets returns the named host's entry, and then its hook if it has hooks.
func (s *Setup) Snippets() []Snippet {
	h := s.hosts[0]
	l := s.launchAs(s.Settings.Agent)
	snippet := func(file, advice string, edit func(document)) Snippet {
		d, _ := parse(nil, isTOML(file)) // an empty document parses, and takes any edit
		edit(d)
		text, _ := d.bytes()
		return Snippet{File: file, Text: string(text), Advice: advice + " add this to " + file + ":"}
	}
	list := s.listOf(h)
	snippets := []Snippet{snippet(list.file, "Unless it has "+oldClient+", which --write takes over,", func(d document) {
		h.putEntry(d, entry{list: list, name: serverName}, l)
	})}
	if h.hookFile == "" {
		return snippets
	}
	return append(snippets, snippet(h.hookFile, "To start each conversation with what needs attention,", func(d document) {
		s.putHooks(h, d.(*jsonDocument), h.hooksFor(s.goos, []launch{l}))
	}))
}
