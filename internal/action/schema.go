package action

import (
	"encoding/json"
	"iter"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"handoffd/internal/null"
)

// This file describes arguments and results in JSON Schema, and decodes
// arguments by that description: leniently, with their secrets masked, and with
// every problem named.

// A Schema is the part of JSON Schema that every host understands. It is
// derived from a struct's tags:
//
//	json   the name; an output field without omitempty is required
//	desc   the description
//	is     "required"; "verbatim" to keep surrounding space; "lower" to ignore case
//	range  "MIN,MAX" for a number, a string's code points or a list's items
//	long   what to do about a string that is too long
//	each   the most code points in an item
//	enum   the values, separated by spaces
type Schema struct {
	Type        string              `json:"type,omitempty"`
	AnyOf       []*Schema           `json:"anyOf,omitempty"`
	Description string              `json:"description,omitempty"`
	Enum        []string            `json:"enum,omitempty"`
	Minimum     *int                `json:"minimum,omitempty"`
	Maximum     int                 `json:"maximum,omitempty"`
	MinLength   int                 `json:"minLength,omitempty"`
	MaxLength   int                 `json:"maxLength,omitempty"`
	MinItems    int                 `json:"minItems,omitempty"`
	MaxItems    int                 `json:"maxItems,omitempty"`
	Items       *Schema             `json:"items,omitempty"`
	Members     *map[string]*Schema `json:"properties,omitempty"`
	Required    []string            `json:"required,omitempty"`
	Additional  *bool               `json:"additionalProperties,omitempty"`

	// Members points to Properties, so that an empty one is sent too: some hosts insist on it.
	Properties map[string]*Schema `json:"-"`
	Order      []string           `json:"-"` // the names of Properties as they were declared

	// What Decode needs:
	goType    reflect.Type // the struct that an input decodes into
	index     []int        // an argument's field in that struct
	verbatim  bool
	ifTooLong string
	lower     bool
}

// schemaOf describes what a t marshals to.
func schemaOf(t reflect.Type) *Schema {
	if t == reflect.TypeFor[json.RawMessage]() || t == reflect.TypeFor[Schema]() {
		return anyObject()
	}
	switch t.Kind() {
	case reflect.Pointer:
		return schemaOf(t.Elem())
	case reflect.String:
		return &Schema{Type: "string"}
	case reflect.Bool:
		return &Schema{Type: "boolean"}
	case reflect.Float64:
		return &Schema{Type: "number"}
	case reflect.Int, reflect.Int64:
		return &Schema{Type: "integer"}
	case reflect.Slice:
		return &Schema{Type: "array", Items: schemaOf(t.Elem())}
	case reflect.Map:
		return anyObject()
	}
	return outputObject(t)
}

func anyObject() *Schema { return &Schema{Type: "object", Additional: new(true)} }

func outputObject(t reflect.Type) *Schema {
	object := newObject()
	for name, field := range namedFields(t) {
		property := describe(field)
		alwaysPresent := !strings.Contains(field.Tag.Get("json"), ",omit")
		if alwaysPresent && mayBeNull(field.Type) {
			property = orNull(property)
		}
		object.add(name, property, alwaysPresent)
	}
	return object
}

func mayBeNull(t reflect.Type) bool {
	return t.Kind() == reflect.Pointer || t == reflect.TypeFor[null.Text]() || t == reflect.TypeFor[null.Time]()
}

func orNull(s *Schema) *Schema {
	either := &Schema{AnyOf: []*Schema{s, {Type: "null"}}, Description: s.Description}
	s.Description = ""
	return either
}

// inputSchema describes the arguments that decode into the flat struct t. If it is lenient, unknown ones are dropped.
func inputSchema(t reflect.Type, lenient bool) *Schema {
	object := newObject()
	object.goType = t
	if !lenient {
		object.Additional = new(false)
	}
	for name, field := range namedFields(t) {
		is := strings.Fields(field.Tag.Get("is"))
		property := describe(field)
		property.index = field.Index
		property.verbatim = slices.Contains(is, "verbatim")
		property.ifTooLong = field.Tag.Get("long")
		property.lower = slices.Contains(is, "lower")
		property.setBounds(field.Tag)
		object.add(name, property, slices.Contains(is, "required"))
	}
	return object
}

func (s *Schema) setBounds(tag reflect.StructTag) {
	low, high, bounded := strings.Cut(tag.Get("range"), ",")
	least, _ := strconv.Atoi(low) // a bound that is left out is 0, which means none
	most, _ := strconv.Atoi(high)
	switch {
	case s.Type == "string":
		s.MinLength = least
		s.MaxLength = most
	case s.Type == "array":
		s.MinItems = least
		s.MaxItems = most
		s.Items.lower = s.lower
		s.Items.MaxLength, _ = strconv.Atoi(tag.Get("each"))
	case bounded:
		s.Minimum = &least
		s.Maximum = most
	}
}

// namedFields yields the fields of t that have a JSON name, embedded structs' included.
func namedFields(t reflect.Type) iter.Seq2[string, reflect.StructField] {
	return func(yield func(string, reflect.StructField) bool) {
		for _, field := range reflect.VisibleFields(t) {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if name == "" || name == "-" {
				continue
			}
			if !yield(name, field) {
				return
			}
		}
	}
}

func describe(field reflect.StructField) *Schema {
	s := schemaOf(field.Type)
	s.Description = field.Tag.Get("desc")
	s.Enum = strings.Fields(field.Tag.Get("enum"))
	return s
}

func newObject() *Schema {
	object := &Schema{Type: "object", Properties: map[string]*Schema{}}
	object.Members = &object.Properties
	return object
}

func (s *Schema) add(name string, property *Schema, required bool) {
	s.Properties[name] = property
	s.Order = append(s.Order, name)
	if required {
		s.Required = append(s.Required, name)
	}
}
