// Package schema describes arguments and results in JSON Schema, and decodes
// arguments by that description: leniently, with their secrets masked, and with
// every problem named.
package schema

import (
	"encoding/json"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"handoffd/internal/null"
)

// A Schema is the part of JSON Schema that every host understands. It is
// derived from a struct's tags:
//
//	json   the name; an output field without omitempty is required
//	desc   the description
//	is     "required"; "verbatim" to keep surrounding space; "lower" to ignore case
//	range  "MIN,MAX" for a number, a string's code points or a list's items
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
	Members     *map[string]*Schema `json:"properties,omitempty"` // points to Properties: some hosts want it even when empty
	Required    []string            `json:"required,omitempty"`
	Additional  *bool               `json:"additionalProperties,omitempty"`

	Properties map[string]*Schema `json:"-"`
	Order      []string           `json:"-"` // the names of Properties as they were declared

	goType          reflect.Type // of an input: the struct that it decodes into
	index           []int        // of the struct field
	verbatim, lower bool
}

// schemaOf describes what a t marshals to.
func Of(t reflect.Type) *Schema {
	switch t {
	case reflect.TypeFor[json.RawMessage](), reflect.TypeFor[Schema]():
		return &Schema{Type: "object", Additional: new(true)}
	}
	switch t.Kind() {
	case reflect.Pointer:
		return Of(t.Elem())
	case reflect.String:
		return &Schema{Type: "string"}
	case reflect.Bool:
		return &Schema{Type: "boolean"}
	case reflect.Float64:
		return &Schema{Type: "number"}
	case reflect.Int, reflect.Int64:
		return &Schema{Type: "integer"}
	case reflect.Slice:
		return &Schema{Type: "array", Items: Of(t.Elem())}
	case reflect.Map:
		return &Schema{Type: "object", Additional: new(true)}
	}
	return objectSchema(t, func(object *Schema, name string, f reflect.StructField, s *Schema) *Schema {
		if strings.Contains(f.Tag.Get("json"), ",omit") {
			return s
		}
		object.Required = append(object.Required, name)
		if f.Type.Kind() != reflect.Pointer && f.Type != reflect.TypeFor[null.Text]() && f.Type != reflect.TypeFor[null.Time]() {
			return s
		}
		nullable := &Schema{AnyOf: []*Schema{s, {Type: "null"}}, Description: s.Description}
		s.Description = ""
		return nullable
	})
}

// inputSchema describes the arguments that decode into a t.
func Input(t reflect.Type, lenient bool) *Schema {
	object := objectSchema(t, func(object *Schema, name string, f reflect.StructField, s *Schema) *Schema {
		is := strings.Fields(f.Tag.Get("is"))
		if slices.Contains(is, "required") {
			object.Required = append(object.Required, name)
		}
		s.index, s.verbatim, s.lower = f.Index, slices.Contains(is, "verbatim"), slices.Contains(is, "lower")
		low, high, bounded := strings.Cut(f.Tag.Get("range"), ",")
		least, _ := strconv.Atoi(low)
		most, _ := strconv.Atoi(high)
		switch {
		case s.Type == "string":
			s.MinLength, s.MaxLength = least, most
		case s.Type == "array":
			s.MinItems, s.MaxItems, s.Items.lower = least, most, s.lower
			s.Items.MaxLength, _ = strconv.Atoi(f.Tag.Get("each"))
		case bounded:
			s.Minimum, s.Maximum = &least, most
		}
		return s
	})
	object.goType = t
	if !lenient {
		object.Additional = new(false)
	}
	return object
}

func objectSchema(t reflect.Type, finish func(object *Schema, name string, f reflect.StructField, s *Schema) *Schema) *Schema {
	object := &Schema{Type: "object", Properties: map[string]*Schema{}}
	object.Members = &object.Properties
	for _, f := range reflect.VisibleFields(t) {
		name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		if name == "" || name == "-" {
			continue
		}
		s := Of(f.Type)
		s.Description, s.Enum = f.Tag.Get("desc"), strings.Fields(f.Tag.Get("enum"))
		object.Properties[name], object.Order = finish(object, name, f, s), append(object.Order, name)
	}
	return object
}
