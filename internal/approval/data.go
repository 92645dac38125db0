package approval

import (
	"encoding/json"
	"fmt"
	"strings"
)

// A Datum is one argument, or one item of a list.
type Datum struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// dataOf lists an approval's arguments in their own order, with each item of a list numbered.
func dataOf(args string) ([]Datum, error) {
	decoder := json.NewDecoder(strings.NewReader(args))
	decoder.UseNumber()
	if _, err := decoder.Token(); err != nil { // the opening brace
		return nil, err
	}
	data := []Datum{}
	for decoder.More() {
		name, err := decoder.Token()
		if err != nil {
			return nil, err
		}
		var value any
		if err := decoder.Decode(&value); err != nil {
			return nil, err
		}
		items, _ := value.([]any)
		if len(items) == 0 {
			data = append(data, Datum{Name: fmt.Sprint(name), Value: fmt.Sprint(value)})
		}
		for i, item := range items {
			data = append(data, Datum{Name: fmt.Sprintf("%s %d", name, i+1), Value: fmt.Sprint(item)})
		}
	}
	return data, nil
}
