package hosts

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
	"github.com/tidwall/gjson"
)

// A tomlDocument is a TOML file under edit, as a list of statements. An edit rewrites only the one that it is about.
type tomlDocument struct {
	statements []statement
	eol        string
	err        error
}

func parseTOML(text, eol string) (*tomlDocument, error) {
	if _, err := decodeTOML(text); err != nil {
		// The parser's own message may quote somebody's key.
		syntax, _ := errors.AsType[toml.ParseError](err)
		return nil, fmt.Errorf("it is not valid TOML: line %d, column %d", syntax.Position.Line, syntax.Position.Col)
	}
	return &tomlDocument{statements: splitStatements(text), eol: eol}, nil
}

// A table is TOML as the library decodes it.
type table = map[string]any

func decodeTOML(text string) (table, error) {
	var top table
	_, err := toml.Decode(text, &top)
	return top, err
}

func valueAt(value any, path []string) any {
	for _, name := range path {
		parent, _ := value.(table)
		value = parent[name]
	}
	return value
}

func (d *tomlDocument) text() string {
	var text strings.Builder
	for _, s := range d.statements {
		text.WriteString(s.text)
	}
	return text.String()
}

func (d *tomlDocument) bytes() ([]byte, error) {
	text := d.text()
	if _, err := decodeTOML(text); err != nil {
		return nil, errors.New("its servers are laid out in a way that cannot be added to")
	}
	return []byte(text), d.err
}

func (d *tomlDocument) get(path []string) json.RawMessage {
	top, _ := decodeTOML(d.text()) // bytes reports it
	value := valueAt(top, path)
	if value == nil {
		return nil
	}
	return encode(value)
}

func (d *tomlDocument) set(path []string, value json.RawMessage) {
	parsed := gjson.ParseBytes(value).Value()
	if reflect.DeepEqual(gjson.ParseBytes(d.get(path)).Value(), parsed) {
		return
	}
	if d.editInline(path, parsed) {
		return
	}
	if string(value) == "{}" { // a new entry, which gets a header of its own
		d.addTable(path)
		return
	}
	d.addPair(path, parsed)
}

// editInline sets or, with nil, removes a value that is in one statement, and reports whether there is such a one.
func (d *tomlDocument) editInline(path []string, value any) bool {
	for i, s := range d.statements {
		if s.key == nil || !hasPrefix(path, s.path()) {
			continue
		}
		inner := path[len(s.path()):]
		if len(inner) == 0 && value == nil {
			return false
		}
		top, _ := decodeTOML(s.text) // splitStatements has read it
		edited, ok := withValue(valueAt(top, s.key), inner, value)
		if !ok {
			d.err = fmt.Errorf("%q should be a table", strings.Join(s.path(), "."))
			return true
		}
		d.statements[i].text = s.withValue(edited, d.eol)
		return true
	}
	return false
}

// withValue fails if the path leads through something that is not a table.
func withValue(old any, path []string, value any) (_ any, ok bool) {
	if len(path) == 0 {
		return value, true
	}
	if old == nil {
		old = table{}
	}
	parent, ok := old.(table)
	if !ok {
		return nil, false
	}
	child, ok := withValue(parent[path[0]], path[1:], value)
	parent[path[0]] = child
	if child == nil {
		delete(parent, path[0])
	}
	return parent, ok
}

func (d *tomlDocument) addTable(path []string) {
	before := d.text()
	if before != "" {
		before = d.endLine(before) + d.eol
	}
	d.statements = splitStatements(before + "[" + tomlKey(path) + "]" + d.eol)
}

// addPair adds a statement at the end of the innermost table that can hold it.
func (d *tomlDocument) addPair(path []string, value any) {
	var inside []string
	at := 0
	for i, s := range d.statements {
		if !s.isComment() && hasPrefix(path, s.table) && len(s.table) >= len(inside) {
			inside = s.table
			at = i + 1
		}
	}
	if at > 0 {
		d.statements[at-1].text = d.endLine(d.statements[at-1].text)
	}
	key := path[len(inside):]
	added := statement{text: tomlKey(key) + " = " + tomlValue(value) + d.eol, table: inside, key: key}
	d.statements = slices.Insert(d.statements, at, added)
}

func (d *tomlDocument) endLine(text string) string {
	if strings.HasSuffix(text, "\n") {
		return text
	}
	return text + d.eol
}

func (d *tomlDocument) remove(path []string) {
	if d.get(path) == nil || d.editInline(path, nil) {
		return
	}
	var kept []statement
	for _, s := range d.statements {
		if s.isComment() || !hasPrefix(s.path(), path) {
			kept = append(kept, s)
			continue
		}
		last := len(kept) - 1
		if s.isHeader && last >= 0 && kept[last].text == d.eol { // the blank line that set the table off
			kept = kept[:last]
		}
		for _, comment := range s.comments() {
			kept = append(kept, statement{text: comment + d.eol, table: s.table})
		}
	}
	d.statements = kept
}

func hasPrefix(path, prefix []string) bool {
	return len(path) >= len(prefix) && slices.Equal(path[:len(prefix)], prefix)
}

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
		for _, name := range slices.Sorted(maps.Keys(value)) {
			items = append(items, tomlKey([]string{name})+" = "+tomlValue(value[name]))
		}
		return "{ " + strings.Join(items, ", ") + " }"
	}
	return string(encode(value))
}
