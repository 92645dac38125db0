package mask

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"
)

// A scanner collects the spans of the secrets in s, in one pass from left to right.
// Its methods whose names start with "hide" and that return a bool report whether they found a secret.
type scanner struct {
	s            string
	found        []span
	done         int     // the scan goes on from here: the end of the furthest secret
	userInfoDone int     // each "@" before this offset has been examined
	command      command // the command on this line, if it is known to take a secret
}

func scan(s string, known []string) []span {
	sc := scanner{s: s}
	for at := 0; at < len(s); at = max(at, sc.done) {
		if classOf(s[at])&wordChar != 0 {
			at = sc.scanWord(at)
			continue
		}
		at = sc.scanMark(at)
	}
	for _, secret := range known {
		sc.hideEvery(secret)
	}
	return sc.found
}

// hide records s[from:to] as a secret, and moves the scan past it.
func (sc *scanner) hide(from, to int) {
	sc.record(from, to)
	sc.done = max(sc.done, to)
}

// record is hide for a secret further ahead, when the text before it has yet to be scanned.
func (sc *scanner) record(from, to int) {
	if strings.Trim(sc.s[from:to], "*") != "" {
		sc.found = append(sc.found, span{from: from, to: to})
	}
}

func (sc *scanner) hideEvery(secret string) {
	for at := 0; ; {
		i := strings.Index(sc.s[at:], secret)
		if i < 0 {
			return
		}
		at += i + len(secret)
		sc.hide(at-len(secret), at)
	}
}

// scanMark examines the character at s[at], which is not part of a word, and returns its end.
func (sc *scanner) scanMark(at int) int {
	r, size := utf8.DecodeRuneInString(sc.s[at:])
	to := at + size
	switch r {
	case '@':
		if at >= sc.userInfoDone {
			sc.hideUserInfo(at)
		}
	case '/':
		sc.hidePathKey(at)
	case '?', '&':
		sc.hideQueryKey(at)
	case '\n':
		continued := strings.HasSuffix(strings.TrimSuffix(sc.s[:at], "\r"), `\`)
		if !continued {
			sc.command = command{}
		}
	}
	// Some scripts have no spaces, so a name may end at any of their letters.
	if size > 1 {
		sc.hideNamed(name{kind: classifySingular(sc.before(to)), text: sc.s[at:to], from: at, to: to})
	}
	return to
}

// scanWord examines the word that starts at from, and returns its end.
func (sc *scanner) scanWord(from int) int {
	afterEscape := from + escapeLen(sc.s, from)
	to := from
	for ; classAt(sc.s, to)&wordChar != 0; to++ {
		startsPart := to == from || to == afterEscape || classOf(sc.s[to-1]) == joiner
		if startsPart && sc.hideFormat(to) {
			return sc.done
		}
	}
	if from < afterEscape && afterEscape < to && sc.hideIntroduced(afterEscape, to) {
		return to
	}
	sc.hideIntroduced(from, to) // what looked like an escape may be none, as in C:\token
	return to
}

// escapeLen measures the rest of an escape such as \n, \u0022 or %20 at s[at:].
func escapeLen(s string, at int) int {
	before := s[:at]
	switch {
	case endsWithAny(before, "%"):
		return len("20")
	case endsWithAny(before, `\`) && s[at] == 'u':
		return len("u0022")
	case endsWithAny(before, `\`):
		return len("n")
	case endsWithAny(before, "[;") && classOf(s[at]) == digit: // a terminal colour
		return strings.IndexByte(s[at:min(at+4, len(s))], 'm') + 1
	}
	return 0
}

// hideIntroduced hides the secret, if any, that the word s[from:to] introduces.
func (sc *scanner) hideIntroduced(from, to int) bool {
	doneBefore := sc.done
	word := sc.s[from:to]
	if word[0] == '-' && sc.hideFlagValue(from, to) {
		return true
	}
	lowered := appendLower(make([]byte, 0, longestListed), word)
	sc.noteCommand(lowered, from)
	sc.hideNamed(name{kind: sc.classifyWord(from, to), text: word, from: from, to: to})
	switch string(lowered) {
	case "basic":
		sc.hideValue(sc.skipSpace(to), randomValue)
	case "private":
		sc.hidePrivateKey(from)
	case "by":
		if hasSuffixFold(sc.s[:from], "identified ") {
			sc.hideValue(sc.skipSpace(to), quotedValue)
		}
	case "echo", "printf":
		sc.hidePiped(to)
	}
	return sc.done > doneBefore
}

// skip returns the offset after the bytes at s[at:] that are among chars.
func (sc *scanner) skip(at int, chars string) int {
	return at + countLeading(sc.after(at), 0, chars)
}

func (sc *scanner) skipSpace(at int) int { return sc.skip(at, " \t") }

// skipPrefix returns the offset after prefix if s[at:] starts with it, and otherwise at.
func (sc *scanner) skipPrefix(at int, prefix string) int {
	if strings.HasPrefix(sc.s[at:], prefix) {
		return at + len(prefix)
	}
	return at
}

// before returns the end of s[:at]: as much as a check that may fail can read.
func (sc *scanner) before(at int) string { return sc.s[max(0, at-windowSize):at] }

// after is before for the start of s[at:].
func (sc *scanner) after(at int) string { return window(sc.s[at:]) }

// chunkBefore returns the part of before(at) that follows its last space or quote.
func (sc *scanner) chunkBefore(at int) string {
	before := sc.before(at)
	return before[strings.LastIndexAny(before, " \t\n\"'`")+1:]
}

// Classes of ASCII bytes.
const (
	digit = 1 << iota
	upper
	lower
	joiner
	letter   = upper | lower
	alnum    = digit | letter
	wordChar = alnum | joiner
)

func classOf(c byte) uint8 {
	switch {
	case 'a' <= c && c <= 'z':
		return lower
	case 'A' <= c && c <= 'Z':
		return upper
	case '0' <= c && c <= '9':
		return digit
	case c == '_' || c == '-':
		return joiner
	}
	return 0
}

// classAt returns the class of s[i], or 0 if i is outside s.
func classAt(s string, i int) uint8 {
	if i < 0 || i >= len(s) {
		return 0
	}
	return classOf(s[i])
}

// countLeading counts the leading bytes of s that are in classes or in extra.
func countLeading(s string, classes uint8, extra string) int {
	for i := range len(s) {
		if classOf(s[i])&classes == 0 && strings.IndexByte(extra, s[i]) < 0 {
			return i
		}
	}
	return len(s)
}

// consistsOf reports whether every byte of s is in classes or in extra.
func consistsOf(s string, classes uint8, extra string) bool {
	return countLeading(s, classes, extra) == len(s)
}

func startsWithAny(s, chars string) bool {
	return s != "" && strings.IndexByte(chars, s[0]) >= 0
}

func endsWithAny(s, chars string) bool {
	return s != "" && strings.IndexByte(chars, s[len(s)-1]) >= 0
}

func hasSuffixFold(s, suffix string) bool {
	return len(s) >= len(suffix) && strings.EqualFold(s[len(s)-len(suffix):], suffix)
}

// longestListed is more than the length of any word that is looked up.
const longestListed = 24

// appendLower appends word to buf in lower case, as far as a look-up needs it.
func appendLower(buf []byte, word string) []byte {
	for _, c := range []byte(word[:min(len(word), longestListed)]) {
		if classOf(c) == upper {
			c += 'a' - 'A'
		}
		buf = append(buf, c)
	}
	return buf
}

// listed reports whether word, in any case, is in list, which has a space on each side of each word.
func listed(list, word string) bool {
	padded := appendLower(append(make([]byte, 0, longestListed+2), ' '), word)
	return strings.Contains(list, string(append(padded, ' ')))
}

const windowSize = 160

// window returns the start of s: as much as a check that may fail can read.
func window(s string) string { return s[:min(len(s), windowSize)] }

// firstLine returns the part of the window of s that is on the first line.
func firstLine(s string) string {
	line, _, _ := strings.Cut(window(s), "\n")
	return line
}

// lazyRegexp compiles pattern on first use, since most runs of the program never need it.
func lazyRegexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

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

// urlDecoded decodes escapes, and reads "+" in a query as a space.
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
	if err != nil {
		return s[0], 1
	}
	return byte(code), 3
}
