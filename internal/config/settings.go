// Package config reads handoffd's settings and finds the agents' keys.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/BurntSushi/toml"

	"handoffd/internal/handoff"
)

// Settings are the defaults, overridden by config.toml, overridden by the environment.
type Settings struct {
	Home      string
	Schedule  handoff.Schedule
	MaxAge    time.Duration
	Timeout   time.Duration
	RateLimit int
	Notify    bool
	OnEvent   []string
	Risk      map[string]handoff.Risk
	Agent     string // the identity file to use
	URL       string // set only if the environment names one

	// Sources has each setting's value and where it came from.
	Sources map[string]Source

	getenv func(string) string
}

// A Source is a setting's value as text, and where it came from.
type Source struct{ Value, From string }

// A RiskCheck refuses a [risk] entry that the capabilities do not allow.
type RiskCheck func(capability string, risk handoff.Risk) error

var scalars = map[string]struct {
	byDefault string
	set       func(*Settings, string) error
}{
	"schedule":   {"@every 1m", func(s *Settings, v string) (err error) { s.Schedule, err = ParseSchedule(v); return }},
	"max_age":    {"30s", func(s *Settings, v string) (err error) { s.MaxAge, err = parseSpan(v, 0); return }},
	"timeout":    {"10s", func(s *Settings, v string) (err error) { s.Timeout, err = parseSpan(v, time.Millisecond); return }},
	"rate_limit": {"1200", func(s *Settings, v string) (err error) { s.RateLimit, err = parseCount(v); return }},
	"notify":     {"true", func(s *Settings, v string) (err error) { s.Notify, err = parseBool(v); return }},
}

// Defaults returns the settings that say where things are, and the default for each other one.
func Defaults(getenv func(string) string) (*Settings, error) {
	s := &Settings{Risk: map[string]handoff.Risk{}, Sources: map[string]Source{}, getenv: getenv}
	if err := cmp.Or(s.findHome(), s.findURL()); err != nil {
		return nil, err
	}
	for name, scalar := range scalars {
		if err := s.set(name, scalar.byDefault, "default"); err != nil {
			return nil, err
		}
	}
	_, s.Agent = s.lookup("HANDOFFD_AGENT")
	if err := expanded(s.Agent); err != nil {
		return nil, fmt.Errorf("HANDOFFD_AGENT: %w", err)
	}
	return s, nil
}

// Load reads the settings. Its errors name the setting, and the line if it is in the file.
func Load(getenv func(string) string, checkRisk RiskCheck) (*Settings, error) {
	s, err := Defaults(getenv)
	if err != nil {
		return nil, err
	}
	if err := s.readFile(checkRisk); err != nil {
		return nil, fmt.Errorf("%s: %w", s.File(), err)
	}
	for name := range scalars {
		if variable, value := s.lookup("HANDOFFD_" + strings.ToUpper(name)); value != "" {
			if err := s.set(name, value, variable); err != nil {
				return nil, fmt.Errorf("%s: %w", variable, err)
			}
		}
	}
	return s, nil
}

// File returns the path of config.toml.
func (s *Settings) File() string { return filepath.Join(s.Home, "config.toml") }

// Database returns the path of the database.
func (s *Settings) Database() string { return filepath.Join(s.Home, "handoffd.db") }

// lookup returns the first of the variables that is not blank, or else the last one's name.
func (s *Settings) lookup(variables ...string) (variable, value string) {
	for _, variable = range variables {
		if value = strings.TrimSpace(s.getenv(variable)); value != "" {
			break
		}
	}
	return variable, value
}

// folder returns the folder that variable names, or else name in the user's home.
func (s *Settings) folder(variable, name string) (string, error) {
	_, dir := s.lookup(variable)
	if err := expanded(dir); err != nil {
		return "", fmt.Errorf("%s: %w", variable, err)
	}
	if dir == "" {
		home, err := userHome()
		if err != nil {
			return "", fmt.Errorf("set %s: %w", variable, err)
		}
		dir = filepath.Join(home, name)
	}
	if !filepath.IsAbs(dir) {
		return "", fmt.Errorf("%s: must be an absolute path, not %q", variable, dir)
	}
	return filepath.Clean(dir), nil
}

func (s *Settings) findHome() (err error) {
	s.Home, err = s.folder("HANDOFFD_HOME", ".handoffd")
	from := "default"
	if variable, value := s.lookup("HANDOFFD_HOME"); value != "" {
		from = variable
	}
	s.Sources["home"] = Source{s.Home, from}
	return err
}

func (s *Settings) set(name, value, from string) error {
	s.Sources[name] = Source{value, from}
	return cmp.Or(expanded(value), scalars[name].set(s, strings.TrimSpace(value)))
}

func expanded(value string) error {
	if strings.Contains(value, "${") {
		return errors.New("holds a ${VAR} that nothing expanded; set that variable or write the value itself")
	}
	return nil
}

// An entry receives one value of the file. Refusing a value from inside the
// decoder is what puts its line and key into the error.
type entry func(value any) error

func (e *entry) UnmarshalTOML(value any) error { return (*e)(value) }

func (s *Settings) readFile(checkRisk RiskCheck) error {
	text, err := readText(s.File())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	var top, risks map[string]toml.Primitive
	meta, err := toml.Decode(string(text), &top)
	if err != nil {
		return withKey(err, string(text))
	}
	decode := func(value toml.Primitive, e entry) error { return meta.PrimitiveDecode(value, &e) }
	for _, key := range slices.Sorted(maps.Keys(top)) {
		if keyName(key) == "risk" && meta.PrimitiveDecode(top[key], &risks) == nil && risks != nil {
			continue
		}
		if err := decode(top[key], func(v any) error { return s.setFromFile(keyName(key), v) }); err != nil {
			return err
		}
	}
	for _, key := range slices.Sorted(maps.Keys(risks)) {
		if err := decode(risks[key], func(v any) error { return s.setRisk(keyName(key), v, checkRisk) }); err != nil {
			return err
		}
	}
	return nil
}

// withKey adds the key where the parser leaves it out, as it does for timeout = 10s.
func withKey(err error, text string) error {
	syntax, ok := errors.AsType[toml.ParseError](err)
	lines := strings.Split(text, "\n")
	if n := syntax.Position.Line; ok && syntax.LastKey == "" && n >= 1 && n <= len(lines) {
		key, _, _ := strings.Cut(lines[n-1], "=")
		if key = keyName(strings.TrimSpace(key)); scalars[key].set != nil {
			return fmt.Errorf("line %d (key %q): the value must be in quotes, with nothing after it but a # comment", n, key)
		}
	}
	return err
}

func keyName(key string) string { return strings.ReplaceAll(strings.ToLower(key), "-", "_") }

func (s *Settings) setFromFile(name string, value any) error {
	if _, twice := s.Sources[name]; twice && s.Sources[name].From == "config.toml" {
		return errors.New("is set twice")
	}
	if _, ok := scalars[name]; ok {
		return s.set(name, fmt.Sprint(value), "config.toml")
	}
	switch name {
	case "risk":
		return errors.New(`must be a table: [risk], then lines such as find_specialist = "high"`)
	case "on_event":
		return s.setOnEvent(value)
	}
	return errors.New("unknown setting; there are schedule, max_age, timeout, rate_limit, notify, on_event and [risk]")
}

func (s *Settings) setOnEvent(value any) error {
	list, ok := value.([]any)
	for _, item := range list {
		arg, isText := item.(string)
		s.OnEvent, ok = append(s.OnEvent, arg), ok && isText
	}
	if !ok || len(list) > 0 && strings.TrimSpace(s.OnEvent[0]) == "" {
		return errors.New(`must be a command as a list of strings, such as ["logger", "-t", "handoffd"]`)
	}
	if len(list) == 0 {
		return nil
	}
	// Only the program is shown or checked: the arguments may hold a webhook's
	// secret address, or a script with variables of its own.
	s.Sources["on_event"] = Source{s.OnEvent[0], "config.toml"}
	return expanded(s.OnEvent[0])
}

func (s *Settings) setRisk(name string, value any, check RiskCheck) error {
	if _, misplaced := scalars[name]; misplaced || name == "on_event" {
		return errors.New("is not a capability; move this line above [risk]")
	}
	if _, twice := s.Risk[name]; twice {
		return errors.New("is set twice")
	}
	risk, err := handoff.ParseRisk(fmt.Sprint(value))
	if err != nil {
		return err
	}
	s.Risk[name], s.Sources["risk."+name] = risk, Source{string(risk), "config.toml"}
	return check(name, risk)
}

func parseSpan(value string, least time.Duration) (time.Duration, error) {
	span, err := time.ParseDuration(value)
	if err != nil {
		span, err = handoff.ParseSpan(value)
	}
	if err != nil {
		return 0, err
	}
	if span < least {
		return 0, fmt.Errorf("must be at least %s", least)
	}
	return span, nil
}

func parseCount(value string) (int, error) {
	n, err := strconv.Atoi(value)
	if err != nil || n < 0 {
		return 0, errors.New("must be a whole number, 0 or more")
	}
	return n, nil
}

func parseBool(value string) (bool, error) {
	b, err := strconv.ParseBool(strings.ToLower(value))
	if err != nil {
		return false, errors.New("must be true or false")
	}
	return b, nil
}
