package hosts

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
)

// A statement is the lines of a table's header, of a key with its value, or a line with neither.
type statement struct {
	text     string
	table    []string // that it opens or is in
	key      []string // of a value
	isHeader bool
}

func (s statement) path() []string  { return under(s.table, s.key...) }
func (s statement) isComment() bool { return !s.isHeader && s.key == nil }

// splitStatements leaves the grammar to the library: in valid TOML, a statement is the fewest lines that parse.
func splitStatements(text string) []statement {
	var statements []statement
	var s statement
	for line := range strings.Lines(text) {
		s.text += line
		meta, err := toml.Decode(s.text, &table{})
		if err != nil {
			continue
		}
		s.isHeader = strings.HasPrefix(strings.TrimSpace(s.text), "[")
		keys := meta.Keys()
		switch {
		case s.isHeader:
			s.table = keys[0]
		case len(keys) > 0: // an inline table's own keys are listed too
			s.key = slices.MinFunc(keys, func(a, b toml.Key) int { return len(a) - len(b) })
		}
		statements = append(statements, s)
		s = statement{table: s.table}
	}
	return statements
}

// comments finds each # from which the rest of the line can go without changing the value.
func (s statement) comments() []string {
	meaning, _ := decodeTOML(s.text)
	var comments []string
	for start := 0; start < len(s.text); start++ {
		if s.text[start] != '#' {
			continue
		}
		end := start + strings.IndexAny(s.text[start:]+"\n", "\r\n")
		without, err := decodeTOML(s.text[:start] + s.text[end:])
		if err == nil && fmt.Sprint(without) == fmt.Sprint(meaning) {
			comments = append(comments, s.text[start:end])
			start = end
		}
	}
	return comments
}

// withValue returns the statement's text with another value. Comments inside the old value go above it.
func (s statement) withValue(value any, eol string) string {
	body := strings.TrimRight(s.text, space)
	comments := s.comments()
	if last := len(comments) - 1; last >= 0 && strings.HasSuffix(body, strings.TrimSpace(comments[last])) {
		body = strings.TrimRight(strings.TrimSuffix(body, strings.TrimSpace(comments[last])), space)
		comments = comments[:last]
	}
	var text strings.Builder
	for _, comment := range comments {
		text.WriteString(comment + eol)
	}
	keyAndSign := regexp.MustCompile(`^(?:"(?:[^"\\]|\\.)*"|'[^']*'|[^=])*=[ \t]*`).FindString(body)
	text.WriteString(keyAndSign + tomlValue(value) + s.text[len(body):])
	return text.String()
}

func tomlKey(path []string) string { return toml.Key(path).String() }

// tomlValue writes a value on one line. What JSON writes for a string, a number or a boolean, TOML reads alike.
func tomlValue(value any) string {
	var items []string
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			items = append(items, tomlValue(item))
		}
		return "[" + strings.Join(items, ", ") + "]"
	case table:
		if len(value) == 0 {
			return "{}"
		}
		for _, name := range slices.Sorted(maps.Keys(value)) {
			items = append(items, tomlKey([]string{name})+" = "+tomlValue(value[name]))
		}
		return "{ " + strings.Join(items, ", ") + " }"
	}
	return string(encode(value))
}
