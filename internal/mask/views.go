package mask

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// findSecrets scans s as it is written, as a terminal would show it, and as a server would decode its URLs.
// No reading replaces another: a colour may be all that parts two words, and a "+" may be part of a key.
func findSecrets(s string, known []string) []span {
	found := scan(s, known)
	if strings.Contains(s, "\x1b") || strings.Contains(s, "1b[") || strings.Contains(s, `\033[`) {
		found = append(found, withoutColours(s).scan(known)...)
	}
	if strings.Contains(s, "%") || strings.Contains(s, "?") && strings.Contains(s, "+") {
		found = append(found, urlDecoded(s).scan(known)...)
	}
	return found
}

// A view is another reading of a text.
type view struct {
	text    []byte
	origins []span // where each byte of text comes from
}

func (v *view) add(c byte, from, to int) {
	v.text = append(v.text, c)
	v.origins = append(v.origins, span{from: from, to: to})
}

// scan returns the spans, in the original text, of the secrets in v.
func (v *view) scan(known []string) []span {
	found := scan(string(v.text), known)
	for i, secret := range found {
		found[i] = span{from: v.origins[secret.from].from, to: v.origins[secret.to-1].to}
	}
	return found
}

// colour matches a terminal's control sequence, raw or as JSON and code spell it.
var colour = lazyRegexp(`(?:\x1b|\\+(?:u001b|x1b|033))(?:\[[0-9;:?]*[A-Za-z]|\(B)`)

func withoutColours(s string) *view {
	v := new(view)
	at := 0
	for _, code := range append(colour().FindAllStringIndex(s, -1), []int{len(s), len(s)}) {
		for ; at < code[0]; at++ {
			v.add(s[at], at, at+1)
		}
		at = code[1]
	}
	return v
}

// urlDecoded decodes the escapes of ASCII characters, and reads "+" in a query as a space.
func urlDecoded(s string) *view {
	v := new(view)
	inQuery := false
	for at := 0; at < len(s); {
		c, width := percentDecode(s[at:])
		inQuery = s[at] == '?' || inQuery && s[at] > ' '
		if inQuery && s[at] == '+' {
			c = ' '
		}
		v.add(c, at, at+width)
		at += width
	}
	return v
}

// percentDecode returns the byte that s starts with, and how many bytes spell it.
func percentDecode(s string) (c byte, width int) {
	if len(s) < 3 || s[0] != '%' {
		return s[0], 1
	}
	code, err := strconv.ParseUint(s[1:3], 16, 8)
	if err != nil || code >= utf8.RuneSelf {
		return s[0], 1
	}
	return byte(code), 3
}
