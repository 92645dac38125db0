// Package autostart runs "handoffd daemon" as a per-user service: a systemd user unit, a launchd agent, or a script
// in the Startup folder on Windows. None needs administrator rights, and none holds a key.
package autostart

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/natefinch/atomic"

	"handoffd/internal/config"
)

// Service is the daemon's entry with this system's service manager.
type Service struct {
	// File is where the unit is, or would be, installed.
	File string

	home       string
	url        string // the daemon's CONNEXAGENTS_API_URL, if it is not the default
	rehearsing bool
	manager    manager
}

// A manager is what differs between systems.
type manager struct {
	unit func(daemon) string
	// ready fails if the manager is out of reach. start follows writing the
	// unit, and replaces a running daemon; stop precedes removing it.
	ready, start, stop func(context.Context) error
	state              func(context.Context) (string, error)
	hint               string
}

// A daemon is what a unit runs.
type daemon struct {
	executable, home string
	env              []variable
}

// New returns the service of a daemon with the home and the URL of these settings.
func New(settings *config.Settings) (*Service, error) { return newFor(runtime.GOOS, settings) }

func newFor(goos string, settings *config.Settings) (*Service, error) {
	s := &Service{home: settings.Home, rehearsing: settings.Rehearsing()}
	if settings.URL != config.DefaultURL {
		s.url = settings.URL
	}
	dir, err := os.UserConfigDir()
	switch goos {
	case "darwin":
		dir, err = os.UserHomeDir()
		s.File = filepath.Join(dir, "Library", "LaunchAgents", label+".plist")
		s.manager = launchd(s.File, s.home)
	case "windows":
		s.File = filepath.Join(dir, "Microsoft", "Windows", "Start Menu", "Programs", "Startup", "handoffd.cmd")
		s.manager = startupFolder()
	default:
		s.File = filepath.Join(dir, "systemd", "user", unitName)
		s.manager = systemd()
	}
	if err != nil {
		return nil, fmt.Errorf("finding the folder for services: %w", err)
	}
	return s, nil
}

// Unit returns the file that Install would write, but with *** for a proxy's user and password.
func (s *Service) Unit(executable string) (string, error) {
	return s.unit(executable, withoutPasswords(inherited()))
}

// UpToDate reports whether the unit is installed as Install would write it.
func (s *Service) UpToDate(executable string) bool {
	installed, err := os.ReadFile(s.File)
	if err != nil {
		return false
	}
	unit, err := s.unit(executable, inherited())
	return err == nil && unit == string(installed)
}

func (s *Service) unit(executable string, env []variable) (string, error) {
	if !filepath.IsAbs(executable) || !filepath.IsAbs(s.home) {
		return "", fmt.Errorf("a service needs absolute paths, not %q and %q", executable, s.home)
	}
	env = append([]variable{{name: "HANDOFFD_HOME", value: s.home}}, env...)
	if s.url != "" {
		env = append(env, variable{name: "CONNEXAGENTS_API_URL", value: s.url})
	}
	for _, v := range append([]variable{{name: "the program's path", value: executable}}, env...) {
		if strings.ContainsFunc(v.value, unicode.IsControl) || !utf8.ValidString(v.value) {
			return "", fmt.Errorf("%s has a control character or is not UTF-8", v.name)
		}
	}
	return s.manager.unit(daemon{executable: executable, home: s.home, env: env}), nil
}

// A user has only one service, which is for real work.
var errRehearsal = errors.New("this is a rehearsal, which has no service; `handoffd daemon` watches it")

// Install writes the unit, enables it and, except on Windows, starts or
// restarts the daemon. If the service manager is out of reach it writes nothing.
func (s *Service) Install(ctx context.Context, executable string) error {
	if s.rehearsing {
		return errRehearsal
	}
	unit, err := s.unit(executable, inherited())
	if err != nil {
		return err
	}
	if err := s.manager.ready(ctx); err != nil {
		return fmt.Errorf(`cannot reach this user's service manager: %w; run "handoffd daemon" some other way`, err)
	}
	if err := cmp.Or(os.MkdirAll(s.home, 0o700), os.MkdirAll(filepath.Dir(s.File), 0o700)); err != nil {
		return err
	}
	// The unit may hold a proxy's password. WriteFile keeps the mode of a file that it replaces.
	if err := os.Chmod(s.File, 0o600); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := atomic.WriteFile(s.File, strings.NewReader(unit)); err != nil {
		return err
	}
	if err := s.manager.start(ctx); err != nil {
		return fmt.Errorf("wrote %s, but could not start it: %w", s.File, err)
	}
	return nil
}

// Uninstall stops the daemon, except on Windows, and removes the unit if there
// is one. handoffd's home stays.
func (s *Service) Uninstall(ctx context.Context) error {
	if !s.Installed() {
		return nil
	}
	if s.rehearsing {
		return errRehearsal
	}
	if err := s.manager.stop(ctx); err != nil {
		return fmt.Errorf("could not stop the service, so %s stays: %w", s.File, err)
	}
	return os.Remove(s.File)
}

// Status is what is known of the service.
type Status struct {
	Installed bool   `json:"installed"`
	File      string `json:"file"`
	// State is "running", "not installed", or the manager's own word.
	State string `json:"state"`
	Hint  string `json:"hint"`
}

const running = "running"

// Running reports whether the service manager has started the daemon.
func (s Status) Running() bool { return s.State == running }

// Status asks the service manager about the daemon.
func (s *Service) Status(ctx context.Context) (Status, error) {
	if !s.Installed() {
		return Status{File: s.File, State: "not installed", Hint: "To install it: handoffd service install"}, nil
	}
	state, err := s.manager.state(ctx)
	return Status{Installed: true, File: s.File, State: state, Hint: s.manager.hint}, err
}

// Installed reports whether the unit is there.
func (s *Service) Installed() bool {
	_, err := os.Lstat(s.File)
	return err == nil
}

// output returns a command's output, even if it fails. An error quotes the
// command and its complaint.
func output(ctx context.Context, command ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute) // systemd allows 90 s for a stop
	defer cancel()
	var complaint bytes.Buffer
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Stderr = &complaint
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w", strings.Join(command, " "), err)
		if text := strings.TrimSpace(complaint.String()); text != "" {
			err = fmt.Errorf("%w: %s", err, text)
		}
	}
	return strings.TrimSpace(string(out)), err
}

// steps returns a function that runs commands until one fails.
func steps(commands ...[]string) func(context.Context) error {
	return func(ctx context.Context) error {
		for _, command := range commands {
			if _, err := output(ctx, command...); err != nil {
				return err
			}
		}
		return nil
	}
}

type variable struct{ name, value string }

var (
	proxyVariables       = []string{"HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "NO_PROXY", "no_proxy"}
	certificateVariables = []string{"SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS"}
)

// inherited returns what the daemon needs of the present environment: where
// identity files are, PATH for the on_event command, and how to reach the service.
func inherited() []variable {
	var env []variable
	for _, name := range slices.Concat([]string{"CONNEXAGENTS_HOME", "PATH"}, proxyVariables, certificateVariables) {
		value := strings.TrimSpace(os.Getenv(name))
		if value == "" {
			continue
		}
		if slices.Contains(certificateVariables, name) {
			value = absolutePaths(value) // the daemon starts in another folder
		}
		env = append(env, variable{name: name, value: value})
	}
	return env
}

func absolutePaths(list string) string {
	paths := filepath.SplitList(list)
	for i, path := range paths {
		if absolute, err := filepath.Abs(path); err == nil && path != "" {
			paths[i] = absolute
		}
	}
	return strings.Join(paths, string(filepath.ListSeparator))
}

// withoutPasswords does not parse a proxy's URL, which may lack its scheme or hold an unescaped password.
func withoutPasswords(env []variable) []variable {
	userInfo := regexp.MustCompile(`(?s)^(\w+://)?.*@`)
	shown := slices.Clone(env)
	for i, v := range shown {
		if slices.Contains(proxyVariables, v.name) {
			shown[i].value = userInfo.ReplaceAllString(v.value, "${1}***@")
		}
	}
	return shown
}
