package action

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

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
