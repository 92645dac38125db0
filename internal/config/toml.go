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

// An entry receives one value of the file. Refusing a value from inside the
// decoder is what puts its line and key into the error.
type entry func(value any) error

func (e *entry) UnmarshalTOML(value any) error { return (*e)(value) }

func (s *Settings) readFile(checkRisk RiskCheck) error {
	text, err := readText(s.File())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	var top, risks map[string]toml.Primitive
	meta, err := toml.Decode(string(text), &top)
	if err != nil {
		return explainSyntaxError(err, string(text))
	}
	decode := func(value toml.Primitive, e entry) error { return meta.PrimitiveDecode(value, &e) }
	for _, key := range slices.Sorted(maps.Keys(top)) {
		if keyName(key) == "risk" {
			err := meta.PrimitiveDecode(top[key], &risks)
			if err == nil && risks != nil {
				continue // a table, whose entries are read below
			}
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

// explainSyntaxError names the key and the fix where a value lacks its quotes, as in timeout = 10s.
func explainSyntaxError(err error, text string) error {
	syntax, ok := errors.AsType[toml.ParseError](err)
	lines := strings.Split(text, "\n")
	n := syntax.Position.Line
	unquoted := syntax.LastKey == "" || strings.HasPrefix(syntax.Message, "expected value")
	if !ok || !unquoted || n < 1 || n > len(lines) {
		return err
	}
	if strings.Contains(lines[n-1], "\u00a0") {
		return fmt.Errorf("line %d has a no-break space, as text copied from a page may; type a plain one", n)
	}
	key, _, _ := strings.Cut(lines[n-1], "=")
	key = keyName(strings.TrimSpace(key))
	if !isScalar(key) {
		return err
	}
	return fmt.Errorf("line %d (key %q): the value must be in quotes, with nothing after it but a # comment", n, key)
}

func keyName(key string) string { return strings.ReplaceAll(strings.ToLower(key), "-", "_") }

func (s *Settings) setFromFile(name string, value any) error {
	if s.Sources[name].From == "config.toml" {
		return errors.New("is set twice")
	}
	if isScalar(name) {
		return s.set(name, fmt.Sprint(value), "config.toml")
	}
	switch name {
	case "risk":
		return errors.New(`must be a table: [risk], then lines such as find_specialist = "high"`)
	case "on_event":
		return s.setOnEvent(value)
	}
	names := strings.Join(slices.Sorted(maps.Keys(scalarDefaults)), ", ")
	return fmt.Errorf("unknown setting; there are %s, on_event and [risk]", names)
}

func (s *Settings) setOnEvent(value any) error {
	errNotCommand := errors.New(`must be a command as a list of strings, such as ["logger", "-t", "handoffd"]`)
	list, isList := value.([]any)
	if !isList {
		return errNotCommand
	}
	if len(list) == 0 {
		return nil
	}
	for _, item := range list {
		arg, isText := item.(string)
		if !isText {
			return errNotCommand
		}
		s.OnEvent = append(s.OnEvent, arg)
	}
	if strings.TrimSpace(s.OnEvent[0]) == "" {
		return errNotCommand
	}
	// Only the program is shown or checked: the arguments may hold a webhook's
	// secret address, or a script with variables of its own.
	s.Sources["on_event"] = Source{Value: s.OnEvent[0], From: "config.toml"}
	return checkExpanded(s.OnEvent[0])
}

func (s *Settings) setRisk(name string, value any, check RiskCheck) error {
	if isScalar(name) || name == "on_event" {
		return errors.New("is not a capability; move this line above [risk]")
	}
	if _, twice := s.Risk[name]; twice {
		return errors.New("is set twice")
	}
	risk, err := handoff.ParseRisk(fmt.Sprint(value))
	if err != nil {
		return err
	}
	s.Risk[name] = risk
	s.Sources["risk."+name] = Source{Value: string(risk), From: "config.toml"}
	return check(name, risk)
}
