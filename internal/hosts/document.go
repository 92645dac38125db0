package hosts

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

const (
	bom   = "\ufeff"
	space = " \t\r\n"
)

// A document is a JSON file, perhaps with comments and trailing commas, under
// edit. Untouched parts keep their bytes; additions follow the file's layout.
type document struct {
	tree             hujson.Value
	bom, eol, indent string
	err              error // the first value met that has the wrong type
}

// parse reads a document. Blank input is an empty object.
func parse(data []byte) (*document, error) {
	if bytes.IndexByte(data, 0) >= 0 {
		return nil, errors.New("it is UTF-16 or binary; save it as UTF-8")
	}
	d := &document{eol: "\n", indent: "  "}
	data, marked := bytes.CutPrefix(data, []byte(bom))
	if marked {
		d.bom = bom
	}
	if bytes.Contains(data, []byte("\r\n")) {
		d.eol = "\r\n"
	}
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

func (d *document) bytes() []byte { return append([]byte(d.bom), d.tree.Pack()...) }

func (d *document) root() node { return node{doc: d, value: &d.tree, name: "the top level", depth: 0} }

// A node is a place in a document. Using it as an object or array makes a null
// into one; any other mismatch sets the document's err, and the edit is lost.
// Adding to a node invalidates the nodes of its other children.
type node struct {
	doc   *document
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
	object.Members = append(object.Members, hujson.ObjectMember{
		Name:  hujson.Value{BeforeExtra: n.openLine(&object.AfterExtra), Value: hujson.String(name)},
		Value: hujson.Value{BeforeExtra: hujson.Extra(" "), Value: hujson.Literal("null")},
	})
	return n.get(name)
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
	array.Elements = append(array.Elements, hujson.Value{
		BeforeExtra: n.openLine(&array.AfterExtra),
		Value:       hujson.Literal("null"),
	})
	return node{doc: n.doc, value: &array.Elements[len(array.Elements)-1], name: n.name, depth: n.depth + 1}
}

// openLine returns what goes before a new last child, given what precedes the
// closing bracket. Comments found there stay with the child they followed.
func (n node) openLine(closing *hujson.Extra) hujson.Extra {
	comments := strings.TrimRight(string(*closing), space)
	line := n.doc.eol + strings.Repeat(n.doc.indent, n.depth)
	*closing = hujson.Extra(line)
	return hujson.Extra(comments + line + n.doc.indent)
}

// text returns a string's value, and "" for null.
func (n node) text() string {
	if n.value.Value.Kind() == 'n' {
		return ""
	}
	return as(n, hujson.String(""), "a string").String()
}

func (n node) texts() []string {
	var texts []string
	for _, element := range n.elements() {
		texts = append(texts, element.text())
	}
	return texts
}

func (n node) setText(text string) {
	if n.text() != text {
		n.value.Value = hujson.String(text)
	}
}

func (n node) setTexts(texts []string) {
	if slices.Equal(n.texts(), texts) {
		return
	}
	array := &hujson.Array{}
	for i, text := range texts {
		array.Elements = append(array.Elements, hujson.Value{
			BeforeExtra: hujson.Extra(" ")[:min(i, 1)],
			Value:       hujson.String(text),
		})
	}
	n.value.Value = array
}
