package action

import (
	"fmt"

	"github.com/tidwall/gjson"
)

// A Datum is one argument, or one item of a list.
type Datum struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// dataOf lists an approval's arguments in their own order, with each item of a list numbered.
func dataOf(args string) []Datum {
	data := []Datum{}
	for name, value := range gjson.Parse(args).ForEach {
		if !value.IsArray() || value.Raw == "[]" {
			data = append(data, Datum{Name: name.Str, Value: value.String()})
			continue
		}
		for i, item := range value.Array() {
			data = append(data, Datum{Name: fmt.Sprint(name.Str, " ", i+1), Value: item.String()})
		}
	}
	return data
}
