package mask

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// A judge reports whether a value is a secret. It is given the value's window, which is never empty.
type judge func(v string, quoted bool) bool

func anyValue(v string, _ bool) bool         { return !placeholder(v) }
func randomValue(v string, _ bool) bool      { return random(v) }
func quotedValue(v string, quoted bool) bool { return quoted && !placeholder(v) }

// hideValue hides the quoted or bare value at s[at:] if it is a secret.
func (sc *scanner) hideValue(at int, isSecret judge) bool {
	rest := sc.s[at:]
	from, to := quotation(rest)
	if to == 0 {
		start := bareValue(window(rest[from:]))
		if start == "" || !isSecret(start, false) {
			return false
		}
		sc.hide(at+from, at+from+len(bareValue(rest[from:])))
		return true
	}
	v := strings.TrimSpace(rest[from:to])
	// A plain quote before a space closes something else: -H 'Token: ' -d 'x'.
	closesOther := rest[from] == ' ' && rest[0] < utf8.RuneSelf
	if v == "" || closesOther || !isSecret(window(v), true) {
		return false
	}
	at += from + strings.Index(rest[from:], v)
	sc.hide(at, at+len(v))
	return true
}

// quotePairs are opening and closing quotes.
var quotePairs = [...][2]string{
	{`"`, `"`}, {"'", "'"}, {"`", "`"}, {"“", "”"}, {"‘", "’"}, {"«", "»"}, {"&quot;", "&quot;"},
}

// quotation returns the bounds of the contents of the quotation that starts s.
// The quotes may be escaped, as in JSON within JSON. If there is no
// quotation, from is 0; if it is not closed on its line, to is 0.
func quotation(s string) (from, to int) {
	escapes := countLeading(s[:min(len(s), 8)], 0, `\`)
	for _, pair := range quotePairs {
		if !strings.HasPrefix(s[escapes:], pair[0]) {
			continue
		}
		from = escapes + len(pair[0])
		length := quotedLen(s[from:], pair[0], pair[1], escapes)
		if length < 0 {
			return from, 0
		}
		return from, from + length
	}
	return 0, 0
}

// quotedLen measures s up to the closing quote that is escaped as the opening one was, or returns -1.
func quotedLen(s, opening, closing string, escapes int) int {
	backslashes := 0
	for i := 0; i < len(s) && s[i] != '\n'; i++ {
		switch {
		case s[i] == '\\':
			backslashes++
			continue
		case strings.HasPrefix(s[i:], closing) && backslashes%(2*escapes+2) == escapes:
			return i - escapes
		case opening != closing && strings.HasPrefix(s[i:], opening):
			return -1
		}
		backslashes = 0
	}
	return -1
}

// bareValue returns the unquoted value that starts s, without closing punctuation.
func bareValue(s string) string {
	end := 0
	for end < len(s) && !endsValue(s[end:]) {
		end++
	}
	return strings.TrimRight(s[:end], ".,;:)]}>")
}

// endsValue reports whether a bare value stops where s starts.
// Passwords hold punctuation too, so a mark ends one only where syntax would.
func endsValue(s string) bool {
	switch s[0] {
	case '"', '\'', '`':
		return classAt(s, 1)&alnum == 0
	case '&', ';', ',':
		rest := s[1:min(len(s), 40)]
		nameLen := countLeading(rest, wordChar, "[]. ")
		return rest == "" || startsWithAny(rest, `"&`) || nameLen > 0 && strings.HasPrefix(rest[nameLen:], "=")
	case '\\':
		rest := strings.TrimLeft(s[:min(len(s), 9)], `\`)
		return rest == "" || startsWithAny(rest, "nr\"' \r\n")
	case '<':
		return strings.HasPrefix(s, "</")
	}
	if s[0] < utf8.RuneSelf {
		return s[0] <= ' '
	}
	r, _ := utf8.DecodeRuneInString(s)
	return unicode.IsSpace(r) || strings.ContainsRune("»”。，、）", r)
}
