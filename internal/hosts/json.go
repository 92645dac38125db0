package hosts

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
	"github.com/tidwall/gjson"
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

// A node is a place in a document. Using it as an object or array makes a null
// into one; any other mismatch sets the document's err, and the edit is lost.
// Adding to a node invalidates the nodes of its other children.
type node struct {
	doc   *jsonDocument
	value *hujson.Value
	name  string
	depth int
}

func as[T hujson.ValueTrimmed](n node, empty T, kind string) T {
	if n.value.Value.Kind() == 'n' {
		n.value.Value = empty
	}
	if v, ok := n.value.Value.(T); ok {
		return v
	}
	if n.doc.err == nil {
		n.doc.err = fmt.Errorf("%s should be %s", n.name, kind)
	}
	return empty
}

func (n node) object() *hujson.Object { return as(n, &hujson.Object{}, "an object") }
func (n node) array() *hujson.Array   { return as(n, &hujson.Array{}, "an array") }

// find returns the member called name: the last one, as the hosts' parsers do.
// If there is none it returns a null that is not part of the document.
func (n node) find(name string) (_ node, found bool) {
	child := node{
		doc:   n.doc,
		value: &hujson.Value{Value: hujson.Literal("null")},
		name:  fmt.Sprintf("%q", name),
		depth: n.depth + 1,
	}
	if n.value.Value.Kind() == 'n' {
		return child, false
	}
	members := n.object().Members
	for i := range slices.Backward(members) {
		if members[i].Name.Value.(hujson.Literal).String() == name {
			child.value = &members[i].Value
			return child, true
		}
	}
	return child, false
}

// get is find for reading.
func (n node) get(name string) node {
	child, _ := n.find(name)
	return child
}

// member is find for writing: it adds a null if there is no such member.
func (n node) member(name string) node {
	if child, found := n.find(name); found {
		return child
	}
	object := n.object()
	added := hujson.ObjectMember{
		Name:  hujson.Value{Value: hujson.String(name)},
		Value: hujson.Value{BeforeExtra: hujson.Extra(" "), Value: hujson.Literal("null")},
	}
	var previous *hujson.Value
	if len(object.Members) > 0 {
		last := object.Members[len(object.Members)-1]
		previous = &last.Name
		added.Value.AfterExtra = trailingComma(last.Value)
	}
	added.Name.BeforeExtra = n.openLine(&object.AfterExtra, previous)
	object.Members = append(object.Members, added)
	return n.get(name)
}

// trailingComma returns the AfterExtra that gives a value a trailing comma if last has one.
func trailingComma(last hujson.Value) hujson.Extra {
	if last.AfterExtra == nil {
		return nil
	}
	return hujson.Extra{}
}

func (n node) elements() []node {
	var nodes []node
	array := n.array()
	for i := range array.Elements {
		nodes = append(nodes, node{
			doc:   n.doc,
			value: &array.Elements[i],
			name:  "each item of " + n.name,
			depth: n.depth + 1,
		})
	}
	return nodes
}

// push adds a null to an array and returns it.
func (n node) push() node {
	array := n.array()
	added := hujson.Value{Value: hujson.Literal("null")}
	var previous *hujson.Value
	if len(array.Elements) > 0 {
		previous = &array.Elements[len(array.Elements)-1]
		added.AfterExtra = trailingComma(*previous)
	}
	added.BeforeExtra = n.openLine(&array.AfterExtra, previous)
	array.Elements = append(array.Elements, added)
	return node{doc: n.doc, value: &array.Elements[len(array.Elements)-1], name: n.name, depth: n.depth + 1}
}

// openLine returns what goes before a new last child, given what precedes the closing bracket. Comments
// found there stay with the child they followed. The child is laid out like the previous one, if there is any.
func (n node) openLine(closing *hujson.Extra, previous *hujson.Value) hujson.Extra {
	comments := strings.TrimRight(string(*closing), space)
	*closing = (*closing)[len(comments):]
	line := n.doc.eol + strings.Repeat(n.doc.indent, n.depth)
	if previous == nil {
		*closing = hujson.Extra(line)
		return hujson.Extra(comments + line + n.doc.indent)
	}
	before := string(previous.BeforeExtra)
	gap := before[len(strings.TrimRight(before, space)):]
	if i := strings.LastIndexByte(gap, '\n'); i >= 0 {
		return hujson.Extra(comments + n.doc.eol + gap[i+1:])
	}
	if comments == "" {
		return hujson.Extra(" ")
	}
	return hujson.Extra(comments + line + n.doc.indent)
}

// closeLine hands the comments around a child that is being removed to the gap that follows it.
func closeLine(following *hujson.Extra, gaps ...hujson.Extra) {
	for _, gap := range slices.Backward(gaps) {
		comments := bytes.TrimRight(gap, space)
		switch {
		case len(comments) == 0:
		case bytes.HasPrefix(bytes.TrimLeft(*following, "\r"), []byte("\n")):
			*following = slices.Concat(comments, *following)
		default: // the gap's own line end must stay, to end a comment
			*following = slices.Concat(gap, *following)
		}
	}
}

// removeMember removes each member called name, and keeps the comments beside it.
func (n node) removeMember(name string) {
	object := n.object()
	for i, member := range slices.Backward(object.Members) {
		if member.Name.Value.(hujson.Literal).String() != name {
			continue
		}
		object.Members = slices.Delete(object.Members, i, i+1)
		following := &object.AfterExtra
		if i < len(object.Members) {
			following = &object.Members[i].Name.BeforeExtra
		}
		closeLine(following, member.Name.BeforeExtra, member.Value.AfterExtra)
		closeIfEmpty(&object.AfterExtra, len(object.Members))
	}
}

func (n node) removeElement(i int) {
	array := n.array()
	element := array.Elements[i]
	array.Elements = slices.Delete(array.Elements, i, i+1)
	following := &array.AfterExtra
	if i < len(array.Elements) {
		following = &array.Elements[i].BeforeExtra
	}
	closeLine(following, element.BeforeExtra, element.AfterExtra)
	closeIfEmpty(&array.AfterExtra, len(array.Elements))
}

func closeIfEmpty(closing *hujson.Extra, children int) {
	if children == 0 && len(bytes.Trim(*closing, space)) == 0 {
		*closing = nil
	}
}

// json returns the node as standard JSON, and nil for null.
func (n node) json() json.RawMessage {
	if n.value.Value.Kind() == 'n' {
		return nil
	}
	value := n.value.Clone()
	value.Minimize()
	return value.Pack()
}

// set replaces the node. An object is laid out a member a line.
func (n node) set(value json.RawMessage) {
	if bytes.Equal(n.json(), value) {
		return
	}
	parsed := gjson.ParseBytes(value)
	switch {
	case parsed.IsObject():
		n.value.Value = &hujson.Object{}
		for name, member := range parsed.ForEach {
			n.member(name.Str).set(json.RawMessage(member.Raw))
		}
	case parsed.IsArray():
		n.setElements(parsed.Array())
	default:
		n.value.Value = hujson.Literal(value)
	}
}

// setElements reuses the places of an array's elements, which keeps its layout and its comments.
func (n node) setElements(values []gjson.Result) {
	array := n.array()
	for len(array.Elements) > len(values) {
		n.removeElement(len(array.Elements) - 1)
	}
	for len(array.Elements) < len(values) {
		added := hujson.Value{Value: hujson.Literal("null")}
		if len(array.Elements) > 0 {
			added.BeforeExtra = hujson.Extra(" ")
		}
		array.Elements = append(array.Elements, added)
	}
	for i, element := range n.elements() {
		element.set(json.RawMessage(values[i].Raw))
	}
}
