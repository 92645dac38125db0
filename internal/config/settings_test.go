package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"handoffd/internal/handoff"
)

// load reads the settings of a scratch home that has these files, with these NAME=value variables.
func load(t *testing.T, files map[string]string, variables ...string) (*Settings, error) {
	t.Helper()
	home := t.TempDir()
	env := map[string]string{"HANDOFFD_HOME": home, "CONNEXAGENTS_HOME": filepath.Join(home, "registered")}
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		env[name] = value
	}
	for name, text := range files {
		path := filepath.Join(home, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return Load(func(name string) string { return env[name] }, func(name string, _ handoff.Risk) error {
		if name != "find_specialist" {
			return errors.New("is not a capability")
		}
		return nil
	})
}

func says(t *testing.T, input string, err error, want ...string) {
	t.Helper()
	for _, part := range want {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("%q: got %v, want %q in it", input, err, part)
		}
	}
}

func TestEnvironmentBeatsFileBeatsDefaultHoweverItIsSaved(t *testing.T) {
	const clean = "timeout = '3s'\nmax_age = '2m'\nnotify = false\non_event = ['log', 'é']\n[risk]\nfind_specialist = 'high'\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for _, text := range []string{
		clean, utf16, "\ufeff" + strings.ReplaceAll(clean, "\n", " \r\n"),
		"Timeout = '3s'\nMAX-AGE = ' 2m '\nnotify = 'FALSE'\non-event = ['log', 'é']\nRisk.Find-Specialist = ' High'",
	} {
		s, err := load(t, map[string]string{"config.toml": text}, "HANDOFFD_TIMEOUT= 7s ", "HANDOFFD_MAX_AGE= ")
		if err != nil {
			t.Fatalf("%q: %v", text, err)
		}
		got := fmt.Sprint(s.Timeout, s.MaxAge, s.RateLimit, s.Notify, s.OnEvent, s.Risk, s.Sources["timeout"], s.Sources["rate_limit"])
		if want := "7s 2m0s 1200 false [log é] map[find_specialist:high] {7s HANDOFFD_TIMEOUT} {1200 default}"; got != want {
			t.Errorf("%q: got %s", text, got)
		}
	}
}

func TestErrorsInTheFileNameTheKey(t *testing.T) {
	for _, c := range [][3]string{
		{"shedule = '@hourly'", "shedule", "unknown setting"},
		{"timeout = 10", "timeout", "unit"},
		{"timeout = '0s'", "timeout", "at least"},
		{"max_age = '-1s'", "max_age", "at least"},
		{"max_age = '${AGE}'", "max_age", "nothing expanded"},
		{"rate_limit = -1", "rate_limit", "whole number"},
		{"price = 'a lot'", "price", "an amount"},
		{"monthly_limit = '€300'", "monthly_limit", "number of filings"},
		{"notify = 'maybe'", "notify", "true or false"},
		{"on_event = 'notify-send hi'", "on_event", "list of strings"},
		{"on_event = ['sleep', 1]", "on_event", "list of strings"},
		{"risk = 'high'", "risk", "table"},
		{"Timeout = '1s'\ntimeout = '2s'", "timeout", "twice"},
		{"[risk]\nfind_specialist = 'severe'", "find_specialist", "critical"},
		{"[risk]\nfind = 'high'", "risk: find:", "not a capability"},
		{"[risk]\non_event = ['x']", "on_event", "above [risk]"},
		{"risk.find_specialist = 'high'\nrisk.Find_Specialist = 'low'\n", "pecialist", "twice"},
		{"schedule = 'often'", "schedule", "cron spec"},
		{"schedule = 'TZ=UTC'", "schedule", "cron spec"},
		{"schedule = '61 * * * *'", "schedule", "cron spec"},
		{"schedule = '0 0 30 2 *'", "schedule", "never due"},
		{"schedule = '@every 100ms'", "schedule", "at least 1s"},
	} {
		_, err := load(t, map[string]string{"config.toml": c[0]})
		says(t, c[0], err, "config.toml", c[1], c[2])
	}
}

func TestAFileThatIsNotTOMLGivesTheLine(t *testing.T) {
	for _, text := range []string{"\ntimeout = 10s", "\nprice = €99"} {
		_, err := load(t, map[string]string{"config.toml": text})
		says(t, text, err, "config.toml", "line 2", "quotes")
	}
}

func TestErrorsInTheEnvironmentNameTheVariable(t *testing.T) {
	for _, variable := range []string{
		"HANDOFFD_HOME=relative", "HANDOFFD_HOME=~/x", "HANDOFFD_HOME=/${HOME}", "HANDOFFD_AGENT=${A}",
		"HANDOFFD_SCHEDULE=@every 0s", "HANDOFFD_TIMEOUT=soon", "HANDOFFD_RATE_LIMIT=1.5", "CLAUDE_PLUGIN_OPTION_API_URL=${U}",
	} {
		_, err := load(t, nil, variable)
		says(t, variable, err, strings.Split(variable, "=")[0])
	}
}

func TestSchedules(t *testing.T) {
	from := time.Date(2027, 1, 4, 8, 0, 0, 0, time.UTC)
	for spec, want := range map[string]time.Duration{
		"": time.Minute, "@EVERY  90s": 90 * time.Second, "*/10 * * * * *": 10 * time.Second, "TZ=Asia/Tokyo 0 18 * * *": time.Hour,
	} {
		if s, err := load(t, nil, "HANDOFFD_SCHEDULE="+spec); err != nil || s.Schedule.Next(from).Sub(from) != want {
			t.Errorf("%q is not next due in %s (%v)", spec, want, err)
		}
	}
}

func TestNoBreakSpaceInTheFileIsNamed(t *testing.T) {
	for _, text := range []string{"\ntimeout\u00a0= '3s'", "\ntimeout =\u00a0'3s'", "\n\u00a0timeout = '3s'"} {
		_, err := load(t, map[string]string{"config.toml": text})
		says(t, text, err, "line 2", `\u00a0`, "plain spaces")
	}
}
