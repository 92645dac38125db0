package hosts

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"github.com/tidwall/gjson"

	"handoffd/internal/rawjson"
)

// A document is a host's file under edit. What is not edited keeps its bytes.
// Values go in and out as JSON, whatever the file's format.
type document interface {
	get(path []string) json.RawMessage // nil if there is nothing there
	set(path []string, value json.RawMessage)
	remove(path []string)
	// bytes fails if a path led through a value of the wrong type.
	bytes() ([]byte, error)
}

func parse(data []byte, isTOML bool) (document, error) {
	if bytes.IndexByte(data, 0) >= 0 {
		return nil, errors.New("it is UTF-16 or binary; save it as UTF-8")
	}
	eol := "\n"
	if bytes.Contains(data, []byte("\r\n")) {
		eol = "\r\n"
	}
	if isTOML {
		return parseTOML(string(data), eol)
	}
	return parseJSON(data, eol)
}

func under(path []string, names ...string) []string { return slices.Concat(path, names) }

// encode is for values that always marshal.
func encode(value any) json.RawMessage {
	text, _ := rawjson.Marshal(value)
	return text
}

// depthOf returns how many steps of path are in the document.
func depthOf(d document, path []string) int {
	for depth := range path {
		if d.get(path[:depth+1]) == nil {
			return depth
		}
	}
	return len(path)
}

// prune removes the empty containers along path, sparing its first keep steps.
func prune(d document, path []string, keep int) {
	for depth := len(path); depth > keep; depth-- {
		if isEmpty(d.get(path[:depth])) {
			d.remove(path[:depth])
		}
	}
}

func isEmpty(value json.RawMessage) bool { return string(value) == "{}" || string(value) == "[]" }
func namesAt(d document, path []string) []string {
	return slices.Sorted(maps.Keys(gjson.ParseBytes(d.get(path)).Map()))
}
