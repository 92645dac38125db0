package main

import (
	"strconv"
	"strings"

	"handoffd/internal/rawjson"
)

// An input is a call's arguments, by field, as they were typed. The action decodes and judges them.
type input map[string]argument

// An argument is a text, or a list of texts.
type argument struct {
	text   string
	items  []string
	isList bool
}

func (arg argument) MarshalJSON() ([]byte, error) {
	if !arg.isList {
		return rawjson.Marshal(arg.text)
	}
	if arg.items == nil {
		return []byte("[]"), nil // null would mean that it was not given
	}
	return rawjson.Marshal(arg.items)
}

func (in input) has(field string) bool {
	_, given := in[field]
	return given
}

func (in input) text(field string) string { return in[field].text }

// word returns a text in the form in which it is compared with a fixed set of words.
func (in input) word(field string) string { return strings.ToLower(strings.TrimSpace(in.text(field))) }

func (in input) isTrue(field string) bool { return in.text(field) == "true" }

func (in input) list(field string) []string { return in[field].items }

func (in input) setText(field, text string) { in[field] = argument{text: text} }

func (in input) setBool(field string, value bool) { in.setText(field, strconv.FormatBool(value)) }

func (in input) setList(field string, items []string) {
	in[field] = argument{items: items, isList: true}
}
