package action

import (
	"bytes"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"handoffd/internal/errcode"
	"handoffd/internal/mask"
	"handoffd/internal/rawjson"
)

// MaxDepth is how deeply a message may nest.
const MaxDepth = 32

const maxProblems = 40

// Arguments are a call's input after decoding and masking.
type Arguments struct {
	Value    any      // points to the input struct
	JSON     []byte   // all that was given, masked, for the log
	Masked   []string // the names of the arguments that held a secret
	Problems []errcode.Problem
}

// Decode reads raw as the input that s describes. Nothing unmasked gets past it,
// and no problem quotes a value. With a nil s it only masks.
func Decode(s *Schema, raw []byte, masker *mask.Masker) Arguments {
	var a Arguments
	raw = bytes.TrimSpace(raw)
	if len(raw) == 0 || string(raw) == "null" {
		raw = []byte("{}")
	}
	if rawjson.Deeper(raw, MaxDepth) || !gjson.ValidBytes(raw) {
		a.JSON = []byte("null")
		a.problem("arguments", "must be JSON with at most %d levels of nesting", MaxDepth)
		return a
	}
	root := unquote(gjson.ParseBytes(raw))
	secrets := learnSecrets(root, masker)
	a.JSON = make([]byte, 0, len(raw))
	if s == nil || !root.IsObject() {
		a.appendMasked("arguments", root, secrets)
		a.problem("arguments", "must be an object")
		return a
	}

	input := reflect.New(s.goType)
	a.Value = input.Interface()
	var given []string
	a.JSON = append(a.JSON, '{')
	for key, value := range root.ForEach {
		name := key.Str
		property := s.Properties[name]
		if property == nil {
			name = masker.Name(name)
			a.refuseUnknown(name, s)
		} else if property.Type != "string" {
			value = unquote(value)
		}
		a.appendName(name)
		value = a.appendMasked(name, value, secrets)
		if property == nil || property.absent(value) {
			continue
		}
		if slices.Contains(given, name) {
			a.problem(name, "is given twice")
			continue
		}
		given = append(given, name)
		a.set(name, property, input.Elem().FieldByIndex(property.index), value)
	}
	a.JSON = append(a.JSON, '}')
	for _, name := range s.Required {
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
	if len(inner) <= len("false") { // True, FALSE, Null
		inner = strings.ToLower(inner)
	}
	if rawjson.Deeper([]byte(inner), MaxDepth-1) || !gjson.Valid(inner) {
		return v
	}
	return gjson.Parse(inner)
}

// absent reports whether v is how hosts leave an argument out: null, or blank text.
func (s *Schema) absent(v gjson.Result) bool {
	blank := v.Type == gjson.String && !s.verbatim && strings.TrimSpace(v.Str) == ""
	return v.Type == gjson.Null || blank
}

func (a *Arguments) appendName(name string) {
	if len(a.JSON) > len("{") {
		a.JSON = append(a.JSON, ',')
	}
	a.JSON = rawjson.Quote(a.JSON, name)
	a.JSON = append(a.JSON, ':')
}

func (a *Arguments) problem(field, format string, args ...any) {
	if len(a.Problems) < maxProblems {
		a.Problems = append(a.Problems, errcode.Problem{Field: field, Message: fmt.Sprintf(format, args...)})
	}
}

// refuseUnknown refuses a misspelt name even where others are dropped: ignoring dryRun would file the need.
func (a *Arguments) refuseUnknown(name string, s *Schema) {
	known, misspelt := oneOf(name, s.Order)
	lenient := s.Additional == nil
	switch {
	case misspelt:
		a.problem(name, "is spelled %s", known)
	case lenient:
	case len(s.Order) == 0:
		a.problem(name, "is not an argument; there are none")
	default:
		a.problem(name, "is not an argument; there are %s", strings.Join(s.Order, ", "))
	}
}

var withoutSeparators = strings.NewReplacer("_", "", "-", "", " ", "", ".", "")

// oneOf finds text among names, whatever its case and separators.
func oneOf(text string, names []string) (string, bool) {
	for _, name := range names {
		if strings.EqualFold(withoutSeparators.Replace(name), withoutSeparators.Replace(text)) {
			return name, true
		}
	}
	return "", false
}

var expected = map[string]string{
	"string":  "a string",
	"boolean": "true or false",
	"integer": "a whole number",
	"array":   "a list of strings",
}

// set stores the argument v in dst, or notes how it breaks s.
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
	case s.Type == "integer" && isWhole(v):
		a.setInteger(name, s, dst, int64(v.Num))
	case s.Type == "array" && v.IsArray():
		a.setList(name, s, dst, v)
	default:
		a.problem(name, "must be %s", expected[s.Type])
	}
}

// isWhole reports whether v is a whole number that a float64 holds exactly.
func isWhole(v gjson.Result) bool {
	return v.Type == gjson.Number && v.Num == math.Trunc(v.Num) && math.Abs(v.Num) < 1<<53
}

func (a *Arguments) setInteger(name string, s *Schema, dst reflect.Value, n int64) {
	if s.Minimum != nil && outside(n, *s.Minimum, s.Maximum) {
		a.problem(name, "must be %s", between(*s.Minimum, s.Maximum))
		return
	}
	dst.SetInt(n)
}

func (a *Arguments) setList(name string, s *Schema, dst reflect.Value, v gjson.Result) {
	n := int(v.Get("#").Int()) // counted before any item is parsed
	if n < s.MinItems || n > s.MaxItems {
		a.problem(name, "must have %s items, not %d", between(s.MinItems, s.MaxItems), n)
		return
	}
	dst.Set(reflect.MakeSlice(dst.Type(), n, n))
	for i, item := range v.Array() {
		itemName := fmt.Sprintf("%s[%d]", name, i)
		if s.Items.absent(item) {
			a.problem(itemName, "is empty")
			continue
		}
		a.set(itemName, s.Items, dst.Index(i), item)
	}
}

var storable = strings.NewReplacer("\x00", "\uFFFD", "\r\n", "\n")

// text returns an argument's text in its one spelling, and notes how it breaks s.
func (a *Arguments) text(name string, s *Schema, text string) string {
	text = storable.Replace(strings.ToValidUTF8(text, "\uFFFD"))
	if !s.verbatim {
		text = strings.TrimSpace(text)
	}
	if s.lower {
		text = strings.ToLower(text)
	}
	length := utf8.RuneCountInString(text)
	if outside(int64(length), s.MinLength, s.MaxLength) {
		var note string
		if argument, _, _ := strings.Cut(name, "["); slices.Contains(a.Masked, argument) {
			note = " (counted after masking a secret)"
		}
		if length > s.MinLength && s.ifTooLong != "" {
			note += "; " + s.ifTooLong
		}
		a.problem(name, "must have %s characters, not %d%s", between(s.MinLength, s.MaxLength), length, note)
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

// outside reports whether n breaks the bounds. A most of 0 is no bound.
func outside(n int64, least, most int) bool {
	return n < int64(least) || (most > 0 && n > int64(most))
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

// learnSecrets reads all the arguments before any is masked, since one may repeat a secret that only another labels.
func learnSecrets(root gjson.Result, masker *mask.Masker) *mask.Group {
	secrets := masker.Group()
	rawjson.Rewrite(nil, "", root, func(member, text string) string {
		secrets.Learn(member, text)
		return ""
	})
	return secrets
}

// appendMasked adds the argument v to a.JSON without its secrets, and returns it so.
func (a *Arguments) appendMasked(name string, v gjson.Result, secrets *mask.Group) gjson.Result {
	start := len(a.JSON)
	changed := false
	a.JSON = rawjson.Rewrite(a.JSON, name, v, func(member, text string) string {
		masked := secrets.Field(member, text)
		changed = changed || masked != text
		return masked
	})
	if !changed {
		return v
	}
	if len(a.Masked) < maxProblems {
		a.Masked = append(a.Masked, name)
	}
	return gjson.ParseBytes(a.JSON[start:])
}

// MaskingNote says in words that masking changed the arguments. It is empty if it did not.
func (a *Arguments) MaskingNote() string {
	if len(a.Masked) == 0 {
		return ""
	}
	return "What looked like a secret in " + strings.Join(a.Masked, " and ") + " was replaced by ***."
}
