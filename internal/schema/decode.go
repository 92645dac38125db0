package schema

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/mask"
	"handoffd/internal/rawjson"
)

// MaxDepth is how deeply a message may nest.
const MaxDepth = 32

const maxProblems = 40

// arguments are a call's input after decoding and masking.
type Arguments struct {
	Value    any                 // points to the capability's input struct
	JSON     []byte              // all that was given, masked, for the log
	Masked   []string            // the names of those that held a secret
	Removed  map[string][]string // by name, hashRemoved of each text that held one
	Problems []errcode.Problem
}

// decode reads raw as the input of capability c. Nothing unmasked gets past it,
// and no problem quotes a value. With a nil c it only masks.
func Decode(schema *Schema, raw []byte, masker *mask.Masker) (a Arguments) {
	a.Removed = map[string][]string{}
	if raw = bytes.TrimSpace(raw); len(raw) == 0 || string(raw) == "null" {
		raw = []byte("{}")
	}
	if rawjson.Deeper(raw, MaxDepth) || !gjson.ValidBytes(raw) {
		a.JSON = []byte("null")
		a.problem("arguments", "must be JSON with at most %d levels of nesting", MaxDepth)
		return a
	}
	root := unquote(gjson.ParseBytes(raw))
	secrets := learnSecrets(root, masker)
	if schema == nil || !root.IsObject() {
		a.mask("arguments", root, secrets)
		a.problem("arguments", "must be an object")
		return a
	}
	in := reflect.New(schema.goType)
	a.Value, a.JSON = in.Interface(), append(make([]byte, 0, len(raw)+8), '{')
	var given []string
	for key, value := range root.ForEach {
		name, field := key.Str, schema.Properties[key.Str]
		if field == nil {
			name = masker.Name(name)
			a.unknown(name, schema, schema.Additional == nil)
		} else if field.Type != "string" {
			value = unquote(value)
		}
		if len(a.JSON) > 1 {
			a.JSON = append(a.JSON, ',')
		}
		a.JSON = append(rawjson.Quote(a.JSON, name), ':')
		value = a.mask(name, value, secrets)
		switch {
		case field == nil || absent(field, value):
		case slices.Contains(given, name):
			a.problem(name, "is given twice")
		default:
			given = append(given, name)
			a.set(name, field, in.Elem().FieldByIndex(field.index), value)
		}
	}
	a.JSON = append(a.JSON, '}')
	for _, name := range schema.Required {
		if !slices.Contains(given, name) {
			a.problem(name, "is required")
		}
	}
	return a
}

// unquote returns the value inside a string, which is how some hosts send lists, numbers and booleans.
func unquote(v gjson.Result) gjson.Result {
	if v.Type != gjson.String {
		return v
	}
	inner := strings.TrimSpace(v.Str)
	if len(inner) <= len("false") {
		inner = strings.ToLower(inner)
	}
	if rawjson.Deeper([]byte(inner), MaxDepth-1) || !gjson.Valid(inner) {
		return v
	}
	return gjson.Parse(inner)
}

func absent(field *Schema, v gjson.Result) bool {
	return v.Type == gjson.Null || v.Type == gjson.String && !field.verbatim && strings.TrimSpace(v.Str) == ""
}

// learnSecrets reads all the arguments before any is masked, since one may repeat a secret that only another labels.
func learnSecrets(root gjson.Result, masker *mask.Masker) *mask.Group {
	secrets := masker.Group()
	rawjson.Rewrite(nil, "", root, func(member, text string) string {
		secrets.Learn(member, text)
		return ""
	})
	return secrets
}

// mask adds v to a.json without its secrets, and returns it so.
func (a *Arguments) mask(name string, v gjson.Result, secrets *mask.Group) gjson.Result {
	start, hit := len(a.JSON), false
	a.JSON = rawjson.Rewrite(a.JSON, name, v, func(member, text string) string {
		masked := secrets.Field(member, text)
		if masked != text {
			hit = true
			a.Removed[name] = append(a.Removed[name], hashRemoved(text, masked))
		}
		return masked
	})
	if !hit {
		return v
	}
	if len(a.Masked) < maxProblems {
		a.Masked = append(a.Masked, name)
	}
	return gjson.ParseBytes(a.JSON[start:])
}

func (a *Arguments) problem(field, format string, args ...any) {
	if len(a.Problems) < maxProblems {
		a.Problems = append(a.Problems, errcode.Problem{Field: field, Message: fmt.Sprintf(format, args...)})
	}
}

// unknown refuses a misspelt name even where others are dropped: ignoring dryRun would file the need.
func (a *Arguments) unknown(name string, schema *Schema, lenient bool) {
	if known, ok := oneOf(name, schema.Order); ok {
		a.problem(name, "is spelled %s", known)
	} else if !lenient && len(schema.Order) == 0 {
		a.problem(name, "is not an argument; there are none")
	} else if !lenient {
		a.problem(name, "is not an argument; there are %s", strings.Join(schema.Order, ", "))
	}
}

// oneOf finds text among names, whatever its case and separators.
func oneOf(text string, names []string) (string, bool) {
	bare := func(s string) string {
		return strings.ToLower(strings.Join(strings.FieldsFunc(s, func(r rune) bool { return strings.ContainsRune("_- .", r) }), ""))
	}
	if i := slices.IndexFunc(names, func(name string) bool { return bare(name) == bare(text) }); i >= 0 {
		return names[i], true
	}
	return "", false
}

func (a *Arguments) set(name string, s *Schema, dst reflect.Value, v gjson.Result) {
	if dst.Kind() == reflect.Pointer {
		dst.Set(reflect.New(dst.Type().Elem()))
		dst = dst.Elem()
	}
	switch {
	case s.Type == "string" && v.Type == gjson.String:
		dst.SetString(a.text(name, s, v.Str))
	case s.Type == "boolean" && v.IsBool():
		dst.SetBool(v.Bool())
	case s.Type == "integer" && v.Type == gjson.Number && v.Num == math.Trunc(v.Num) && math.Abs(v.Num) < 1<<53:
		if s.Minimum != nil && (v.Num < float64(*s.Minimum) || s.Maximum > 0 && v.Num > float64(s.Maximum)) {
			a.problem(name, "must be %s", between(*s.Minimum, s.Maximum))
			return
		}
		dst.SetInt(int64(v.Num))
	case s.Type == "array" && v.IsArray():
		n := int(v.Get("#").Int())
		if n < s.MinItems || n > s.MaxItems {
			a.problem(name, "must have %s items, not %d", between(s.MinItems, s.MaxItems), n)
			return
		}
		dst.Set(reflect.MakeSlice(dst.Type(), n, n))
		for i, item := range v.Array() {
			if name := fmt.Sprintf("%s[%d]", name, i); absent(s.Items, item) {
				a.problem(name, "is empty")
			} else {
				a.set(name, s.Items, dst.Index(i), item)
			}
		}
	default:
		a.problem(name, "must be %s", map[string]string{
			"string": "a string", "boolean": "true or false", "integer": "a whole number", "array": "a list of strings",
		}[s.Type])
	}
}

func (a *Arguments) text(name string, s *Schema, text string) string {
	text = strings.ReplaceAll(strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD"), "\r\n", "\n")
	if !s.verbatim {
		text = strings.TrimSpace(text)
	}
	if s.lower {
		text = strings.ToLower(text)
	}
	if n := utf8.RuneCountInString(text); n < s.MinLength || s.MaxLength > 0 && n > s.MaxLength {
		var note string
		if field, _, _ := strings.Cut(name, "["); slices.Contains(a.Masked, field) {
			note = " (counted after masking a secret)"
		}
		a.problem(name, "must have %s characters, not %d%s", between(s.MinLength, s.MaxLength), n, note)
	}
	if len(s.Enum) == 0 {
		return text
	}
	known, ok := oneOf(text, s.Enum)
	if !ok {
		a.problem(name, "must be one of %s", strings.Join(s.Enum, ", "))
	}
	return known
}

func between(least, most int) string {
	switch {
	case most == 0:
		return fmt.Sprintf("at least %d", least)
	case least == 0:
		return fmt.Sprintf("at most %d", most)
	}
	return fmt.Sprintf("%d to %d", least, most)
}

// maskingNote says in words that masking changed the call's arguments. It is empty if it did not.
func (a *Arguments) MaskingNote() string {
	if len(a.Masked) == 0 {
		return ""
	}
	return "What looked like a secret in " + strings.Join(a.Masked, " and ") + " was replaced by ***."
}

// hashRemoved hashes what masking took out of text, with what it left in plain
// form. A weak secret could be guessed from the hash, so it is never stored.
func hashRemoved(text, masked string) string {
	sum := sha256.New()
	fmt.Fprintf(sum, "%q", handoff.Plain(masked))
	rest := text
	for kept := range strings.SplitSeq(strings.TrimSpace(masked), "***") {
		removed, after, _ := strings.Cut(rest, kept)
		fmt.Fprintf(sum, "%q", strings.TrimSpace(removed))
		rest = after
	}
	fmt.Fprintf(sum, "%q", strings.TrimSpace(rest))
	return string(sum.Sum(nil))
}
