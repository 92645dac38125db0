// Package config reads handoffd's settings and finds the agents' keys.
package config

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/mail"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/BurntSushi/toml"
	"github.com/robfig/cron/v3"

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
	MonthlyLimit *int          // the filings of all accounts in a month that need no approval; nil for no limit
	Contact      string        // where people send messages: a mail address, a URL or nothing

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
	"contact":       "none",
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
		s.Price, err = handoff.ParsePrice(value, "EUR")
	case "contact":
		s.Contact, err = parseContact(value)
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

func parseContact(value string) (string, error) {
	if strings.EqualFold(value, "none") {
		return "", nil
	}
	u, err := url.Parse(value)
	switch {
	case err != nil:
	case u.Host != "" && (u.Scheme == "https" || u.Scheme == "http"):
		return u.String(), nil
	case u.Scheme == "mailto":
		value = u.Opaque
	}
	address, err := mail.ParseAddress(value)
	if err != nil {
		return "", errors.New("must be a mail address, or a URL that starts with https://")
	}
	return address.Address, nil
}

func parseBool(value string) (bool, error) {
	b, err := strconv.ParseBool(strings.ToLower(value))
	if err != nil {
		return false, errors.New("must be true or false")
	}
	return b, nil
}

// readFile applies config.toml. An error names the setting, or the line if the file is not TOML.
func (s *Settings) readFile(checkRisk RiskCheck) error {
	text, err := readText(s.File())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	var file map[string]any
	if err := toml.Unmarshal(text, &file); err != nil {
		return fmt.Errorf(`%w; a line looks like timeout = "10s", with plain spaces and quotes`, err)
	}
	return eachEntry(file, func(name string, value any) error {
		risks, isTable := value.(map[string]any)
		if name != "risk" || !isTable {
			return s.setFromFile(name, value)
		}
		return eachEntry(risks, func(name string, value any) error { return s.setRisk(name, fmt.Sprint(value), checkRisk) })
	})
}

// eachEntry calls set for each entry of a table, whatever its key's case and hyphens.
func eachEntry(table map[string]any, set func(name string, value any) error) error {
	seen := map[string]bool{}
	for _, key := range slices.Sorted(maps.Keys(table)) {
		name := strings.ReplaceAll(strings.ToLower(key), "-", "_")
		if seen[name] {
			return fmt.Errorf("%s: is set twice", key)
		}
		seen[name] = true
		if err := set(name, table[key]); err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
	}
	return nil
}

func (s *Settings) setFromFile(name string, value any) error {
	switch {
	case isScalar(name):
		return s.set(name, fmt.Sprint(value), "config.toml")
	case name == "on_event":
		return s.setOnEvent(value)
	}
	names := strings.Join(slices.Sorted(maps.Keys(scalarDefaults)), ", ")
	return fmt.Errorf("unknown setting; there are %s, on_event and the table [risk]", names)
}

func (s *Settings) setOnEvent(value any) error {
	list, isList := value.([]any)
	for _, item := range list {
		word, isText := item.(string)
		isList = isList && isText
		s.OnEvent = append(s.OnEvent, word)
	}
	if !isList || len(list) > 0 && strings.TrimSpace(s.OnEvent[0]) == "" {
		return errors.New(`must be a command as a list of strings, such as ["logger", "-t", "handoffd"]`)
	}
	if len(list) == 0 {
		return nil
	}
	// Only the program is shown or checked: the arguments may hold a webhook's
	// secret address, or a script with variables of its own.
	s.Sources["on_event"] = Source{Value: s.OnEvent[0], From: "config.toml"}
	return checkExpanded(s.OnEvent[0])
}

func (s *Settings) setRisk(name, value string, check RiskCheck) error {
	if isScalar(name) || name == "on_event" {
		return errors.New("is not a capability; move this line above [risk]")
	}
	risk, err := handoff.ParseRisk(value)
	if err != nil {
		return err
	}
	s.Risk[name] = risk
	s.Sources["risk."+name] = Source{Value: string(risk), From: "config.toml"}
	return check(name, risk)
}

// ParseSchedule reads a cron spec: five fields, six with seconds, or a
// descriptor such as "@every 1m". It refuses one that is never due or is under a second.
func ParseSchedule(spec string) (cron.Schedule, error) {
	spec = strings.Join(strings.Fields(spec), " ")
	if at := strings.IndexByte(spec, '@'); at >= 0 {
		descriptor, period, _ := strings.Cut(spec[at:], " ") // the period keeps its case: 2M is not 2m
		spec = strings.TrimSpace(spec[:at] + strings.ToLower(descriptor) + " " + period)
	} else if !strings.Contains(spec, " ") { // the parser panics on a lone TZ=
		return nil, errors.New(`must be a cron spec, such as "@every 1m" or "*/5 * * * *"`)
	}
	if _, every, ok := strings.Cut(spec, "@every"); ok { // the parser would round a short period up
		period, err := handoff.ParseSpan(every)
		if errors.Is(err, handoff.ErrAmbiguousSpan) {
			return nil, err
		}
		if err != nil || period < time.Second {
			return nil, errors.New(`needs a period of at least 1s, as in "@every 30s"`)
		}
		return cron.Every(period), nil
	}
	if strings.Contains(spec, "TZ=") && !strings.Contains(spec, " ") {
		return nil, errors.New("has a zone but no times")
	}
	fields := cron.SecondOptional | cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor
	schedule, err := cron.NewParser(fields).Parse(spec)
	if err != nil {
		return nil, fmt.Errorf("is not a cron spec: %w", err)
	}
	if schedule.Next(time.Now()).IsZero() {
		return nil, errors.New("is never due")
	}
	return localSchedule{Schedule: schedule}, nil
}

// A localSchedule reads a spec without TZ= in the machine's zone, as cron does, whatever
// the zone of the time that it is given.
type localSchedule struct{ cron.Schedule }

func (l localSchedule) Next(t time.Time) time.Time { return l.Schedule.Next(t.Local()) }
