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
	Keys       Keys
	Services   []string // the URLs that the home has accounts at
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

var errNoHome = errors.New("cannot tell where the host's configuration is; set HOME, or name it with --file")

func defaultHome() string {
	home, _ := os.UserHomeDir()
	return filepath.Join(home, ".handoffd")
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

// A place is a path in a file.
type place struct {
	file    string
	path    []string
	project string // the folder that it is for, if not all
}

// listOf returns the list of servers that the options ask for.
func (s *Setup) listOf(h host) place {
	switch {
	case s.File != "":
		return place{file: s.File, path: []string{h.servers}}
	case s.Project == "":
		return place{file: h.file, path: []string{h.servers}}
	case h.name == claudeCode:
		return claudeProjectList(h.file, filepath.ToSlash(s.Project))
	}
	return h.projectList(s.Project)
}

func (h host) projectList(project string) place {
	path := filepath.Join(project, h.projectFile)
	if h.oneCommand {
		path = jsonOrJSONC(path)
	}
	return place{file: path, path: []string{h.servers}, project: project}
}

// claudeProjectList is in the user's own file, where "claude mcp add" puts an entry, and not in the shared .mcp.json.
func claudeProjectList(file, project string) place {
	return place{file: file, path: []string{"projects", project, "mcpServers"}, project: filepath.FromSlash(project)}
}

func claudeProjectLists(f *file) []place {
	var lists []place
	for _, project := range namesAt(f, []string{"projects"}) {
		lists = append(lists, claudeProjectList(f.path, project))
	}
	return lists
}

// entriesOf returns the entries in f that the options are about. In Claude Code's file that is each project's too.
func (s *Setup) entriesOf(h host, f *file) ([]entry, error) {
	lists := []place{s.listOf(h)}
	if h.name == claudeCode && s.File == "" && s.Project == "" {
		lists = append(lists, claudeProjectLists(f)...)
	}
	var all []entry
	for _, list := range lists {
		entries, err := readEntries(f, h, list)
		if err != nil {
			return nil, err
		}
		all = append(all, entries...)
	}
	return all, nil
}

// readableEntries is entriesOf for a file that is only consulted, so one that cannot be read has none.
func (s *Setup) readableEntries(h host) []entry {
	f, err := load(s.listOf(h).file)
	if err != nil {
		return nil
	}
	entries, _ := s.entriesOf(h, f)
	return entries
}

// planService installs the daemon. A service that cannot be installed is a note: the hosts work without it.
func (p *planner) planService() {
	service, err := NewService(p.Settings)
	if err == nil {
		err = service.CheckRehearsal()
	}
	if err != nil {
		p.note("The service is left as it is: %s.", err)
		return
	}
	if service.UpToDate(p.Executable) {
		p.note("The service is already installed.")
		return
	}
	what := "Install the service that watches while no host is open, in " + service.File
	p.add(Step{What: what, optional: true, apply: func(ctx context.Context) error {
		return p.installService(ctx, service)
	}})
}

// installService records only a service that the user did not have, so that theirs outlasts a removal.
func (s *Setup) installService(ctx context.Context, service *Service) error {
	unit, err := os.ReadFile(service.File)
	if err != nil || config.StartsRehearsal(string(unit)) {
		if err := s.record.add(change{Kind: serviceChange, File: service.File}); err != nil {
			return err
		}
	}
	failure := service.Install(ctx, s.Executable)
	if exists(service.File) { // also if it did not start
		return failure
	}
	return errors.Join(failure, s.record.drop(change{Kind: serviceChange, File: service.File}))
}

func (r *remover) undoService(c change) error {
	service, err := NewService(r.Settings)
	if err != nil {
		return err
	}
	isReal := service.CheckRehearsal() != nil
	if isReal || !exists(service.File) {
		return r.record.drop(c)
	}
	r.add(Step{What: "Stop and remove the service", apply: func(ctx context.Context) error {
		if err := service.Uninstall(ctx); err != nil {
			return err
		}
		return r.record.drop(c)
	}})
	return nil
}
