package config

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"handoffd/internal/handoff"
)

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
		s.OnEvent = append(s.OnEvent, fmt.Sprint(item))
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
