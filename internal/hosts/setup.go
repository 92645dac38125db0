package hosts

import (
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
