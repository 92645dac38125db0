package hosts

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/tailscale/hujson"
)

const space = " \t\r\n"

// A jsonDocument is a JSON file, perhaps with comments and trailing commas, under
// edit. Untouched parts keep their bytes; additions follow the file's layout.
type jsonDocument struct {
	tree        hujson.Value
	eol, indent string
	err         error // the first value met that has the wrong type
}

// parseJSON takes blank input for an empty object.
func parseJSON(data []byte, eol string) (*jsonDocument, error) {
	d := &jsonDocument{eol: eol, indent: "  "}
	if len(bytes.Trim(data, space)) == 0 {
		data = []byte("{}" + d.eol)
	}
	var err error
	d.tree, err = hujson.Parse(data)
	if err != nil {
		// The parser goes on to quote a bad literal, which may be somebody's key.
		reason := regexp.MustCompile(`(?s)^hujson: |(literal): .*`).ReplaceAllString(err.Error(), "$1")
		return nil, fmt.Errorf("it is not valid JSON: %s", reason)
	}
	if top, ok := d.tree.Value.(*hujson.Object); ok && len(top.Members) > 0 {
		lines := strings.Split(string(top.Members[0].Name.BeforeExtra), "\n")
		if last := lines[len(lines)-1]; len(lines) > 1 && strings.Trim(last, space) == "" {
			d.indent = last
		}
	}
	return d, nil
}

func (d *jsonDocument) bytes() ([]byte, error) { return d.tree.Pack(), d.err }

// at returns the node at a path, which is a null outside the document if there is none.
func (d *jsonDocument) at(path []string) node {
	n := node{doc: d, value: &d.tree, name: "the top level"}
	for _, name := range path {
		n = n.get(name)
	}
	return n
}

// make is at for writing: it adds what is missing.
func (d *jsonDocument) make(path []string) node {
	n := d.at(nil)
	for _, name := range path {
		n = n.member(name)
	}
	return n
}

func (d *jsonDocument) get(path []string) json.RawMessage { return d.at(path).json() }

func (d *jsonDocument) set(path []string, value json.RawMessage) { d.make(path).set(value) }

func (d *jsonDocument) remove(path []string) {
	last := len(path) - 1
	d.at(path[:last]).removeMember(path[last])
}
