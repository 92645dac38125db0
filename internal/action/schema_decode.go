package action

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"
	"strings"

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
