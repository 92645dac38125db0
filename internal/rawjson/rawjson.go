// Package rawjson edits JSON as text, so that the order of members and the
// digits of numbers survive. Except for Deeper, its functions expect valid JSON.
package rawjson

import (
	"math"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/segmentio/encoding/json"
	"github.com/tidwall/gjson"
)

// CutMark ends a text that was shortened.
const CutMark = "…[cut]"

// mostFields is more than any object of our own has, so that only others lose members.
const mostFields = 40

// Marshal encodes v compactly, leaving <, > and & readable.
func Marshal(v any) ([]byte, error) { return json.Append(nil, v, json.SortMapKeys) }

// Quote appends s to dst as a JSON string.
func Quote(dst []byte, s string) []byte { return json.AppendEscape(dst, s, 0) }

// Cut returns s, shortened to n code points and marked if it was longer.
func Cut[T ~string](s T, n int) T {
	for i := range string(s) {
		if n <= 0 {
			return s[:i] + CutMark
		}
		n--
	}
	return s
}

// Deeper reports whether doc nests more than limit levels.
func Deeper(doc []byte, limit int) bool {
	depth := 0
	quoted := false
	for i := 0; i < len(doc); i++ {
		switch c := doc[i]; {
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\':
			i++
		case quoted:
		case c == '{' || c == '[':
			depth++
			if depth > limit {
				return true
			}
		case c == '}' || c == ']':
			depth--
		}
	}
	return false
}

// An Edit returns the text to put in place of text, which is the value of the
// member called name or an element of it. For a member's own name, name is "".
type Edit func(name, text string) string

// Rewrite appends v to dst with every name, string and number passed through edit.
func Rewrite(dst []byte, name string, v gjson.Result, edit Edit) []byte {
	return rewriter{edit: edit, items: math.MaxInt}.value(dst, name, v, 0)
}

// Shorten returns doc with its longest strings, and then its longest lists, cut
// until size reports at most limit. A list directly in doc keeps all its items, so
// that a page stays a page. Ids, hashes, times and codes stay whole.
// If nothing fits, Shorten returns the shortest that it could make.
func Shorten(doc []byte, limit int, size func([]byte) int) []byte {
	if len(doc) <= limit || size(doc) <= limit {
		return doc
	}
	const shortest = 40
	root := gjson.ParseBytes(doc)
	n := max(limit, shortest+1) // the most characters that a string keeps
	for n > shortest {
		n = max(shortest, n*2/3)
		cut := func(_, s string) string {
			if isIdentifier(s) {
				return s
			}
			return cutEncoded(s, n)
		}
		shortener := rewriter{edit: cut, items: max(1, (n-shortest)/2)}
		doc = shortener.value(nil, "", root, 0)
		if size(doc) <= limit {
			return doc
		}
		root = gjson.ParseBytes(doc) // the next round need not read what this one dropped
	}
	return doc
}

// isIdentifier reports whether s could be an id, hash, checkpoint, time, code or cursor, of which a part is useless.
func isIdentifier(s string) bool {
	const longest = 128
	return len(s) <= longest && !strings.ContainsFunc(s, func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_:.+", r)
	})
}

// cutEncoded is Cut with each code point counted as long as JSON writes it.
func cutEncoded(s string, n int) string {
	for i, r := range s {
		n--
		switch {
		case r == '"' || r == '\\' || r == '\n' || r == '\t':
			n--
		case r < ' ' || r == '\u2028' || r == '\u2029':
			n -= len(`u0000`)
		}
		if n < 0 {
			return s[:i] + CutMark
		}
	}
	return s
}

type rewriter struct {
	edit  Edit
	items int // the most kept of a nested list
}

func (r rewriter) value(dst []byte, name string, v gjson.Result, depth int) []byte {
	switch v.Type {
	case gjson.String:
		return Quote(dst, r.edit(name, strings.ToValidUTF8(v.Str, string(utf8.RuneError))))
	case gjson.Number:
		if edited := r.edit(name, v.Raw); edited != v.Raw {
			return Quote(dst, edited)
		}
	case gjson.JSON:
		return r.members(dst, name, v, depth)
	}
	return append(dst, v.Raw...)
}

func (r rewriter) members(dst []byte, name string, v gjson.Result, depth int) []byte {
	brackets := "[]"
	most := math.MaxInt
	switch {
	case v.IsObject():
		brackets = "{}"
		most = max(r.items, mostFields)
	case depth > 1:
		most = r.items
	}
	n := 0
	dst = append(dst, brackets[0])
	for key, value := range v.ForEach {
		n++
		if n > most {
			if v.IsArray() && value.Type == gjson.String {
				dst = Quote(append(dst, ','), CutMark)
			}
			break
		}
		if n > 1 {
			dst = append(dst, ',')
		}
		if v.IsObject() {
			name = key.Str
			dst = append(r.value(dst, "", key, depth), ':')
		}
		dst = r.value(dst, name, value, depth+1)
	}
	return append(dst, brackets[1])
}
