// Package config reads handoffd's settings and finds the agents' keys.
package config

import (
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"time"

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
	Wake      bool // idle conversations, when it becomes the agent's turn
	OnEvent   []string
	Risk      map[string]handoff.Risk
	Agent     string // the identity file to use
	URL       string // set only if the environment names one

	Price        handoff.Price // of a proven result, for estimates
	MonthlyLimit *int          // an account's filings in a month that need no approval; nil for no limit

	// Sources has each setting's value and where it came from.
	Sources map[string]Source

	getenv func(string) string
}

// A Source is a setting's value as text, and where it came from.
type Source struct{ Value, From string }

// A RiskCheck refuses a [risk] entry that the capabilities do not allow.
type RiskCheck func(capability string, risk handoff.Risk) error

// scalarDefaults names the settings that are one value, which the file or the environment may give.
var scalarDefaults = map[string]string{
	"schedule":   "@every 1m",
	"max_age":    "30s",
	"timeout":    "10s",
	"rate_limit": "1200",
	"notify":     "true",
	"wake":       "true",

	"price":         "€99",
	"monthly_limit": "none",
}

func isScalar(name string) bool { return scalarDefaults[name] != "" }

// Defaults returns the settings that say where things are, and the default for each other one.
func Defaults(getenv func(string) string) (*Settings, error) {
	s := &Settings{Risk: map[string]handoff.Risk{}, Sources: map[string]Source{}, getenv: getenv}
	if err := s.findHome(); err != nil {
		return nil, err
	}
	if err := s.findURL(); err != nil {
		return nil, err
	}
	for name, value := range scalarDefaults {
		if err := s.set(name, value, "default"); err != nil {
			return nil, err
		}
	}
	_, s.Agent = s.lookup("HANDOFFD_AGENT")
	if err := checkExpanded(s.Agent); err != nil {
		return nil, fmt.Errorf("HANDOFFD_AGENT: %w", err)
	}
	return s, nil
}

// Load reads the settings. Its errors name the setting.
func Load(getenv func(string) string, checkRisk RiskCheck) (*Settings, error) {
	s, err := Defaults(getenv)
	if err != nil {
		return nil, err
	}
	if err := s.readFile(checkRisk); err != nil {
		return nil, fmt.Errorf("%s: %w", s.File(), err)
	}
	for name := range scalarDefaults {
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
	for _, name := range variables {
		if text := strings.TrimSpace(s.getenv(name)); text != "" {
			return name, text
		}
	}
	return variables[len(variables)-1], ""
}

// folder returns the folder that variable names, or else name in the user's home.
func (s *Settings) folder(variable, name string) (string, error) {
	_, dir := s.lookup(variable)
	if err := checkExpanded(dir); err != nil {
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
	s.Sources["home"] = Source{Value: s.Home, From: from}
	return err
}

// set gives a scalar setting its value, and notes where that came from.
func (s *Settings) set(name, value, from string) error {
	s.Sources[name] = Source{Value: value, From: from}
	if err := checkExpanded(value); err != nil {
		return err
	}
	value = strings.TrimSpace(value)
	var err error
	switch name {
	case "schedule":
		s.Schedule, err = ParseSchedule(value)
	case "max_age":
		s.MaxAge, err = parseSpan(value, 0)
	case "timeout":
		s.Timeout, err = parseSpan(value, time.Millisecond)
	case "rate_limit":
		s.RateLimit, err = parseCount(value)
	case "price":
		s.Price, err = handoff.ParsePrice(value)
	case "monthly_limit":
		s.MonthlyLimit, err = parseLimit(value)
	case "notify":
		s.Notify, err = parseBool(value)
	case "wake":
		s.Wake, err = parseBool(value)
	}
	return err
}

func checkExpanded(value string) error {
	if strings.Contains(value, "${") {
		return errors.New("holds a ${VAR} that nothing expanded; set that variable or write the value itself")
	}
	return nil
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

func parseLimit(value string) (*int, error) {
	if strings.EqualFold(value, "none") {
		return nil, nil
	}
	n, err := parseCount(value)
	if err != nil {
		return nil, errors.New(`must be a whole number of filings, 0 or more, or "none"`)
	}
	return &n, nil
}

func parseBool(value string) (bool, error) {
	b, err := strconv.ParseBool(strings.ToLower(value))
	if err != nil {
		return false, errors.New("must be true or false")
	}
	return b, nil
}
