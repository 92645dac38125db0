// Package mask replaces secrets in free text with "***".
//
// A secret is recognised by its own shape or by what introduces it: a
// credential's name, a header, a flag or a URL.
// One pass finds both. Every check that can fail reads a bounded window and
// every match is skipped, so time is linear in the text. Mask before truncating.
package mask

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

const (
	hidden    = "***"
	minKnown  = 8 // shorter strings would match ordinary words
	maxPasses = 8
)

// A Masker finds secrets by their shape or context, and knows some by heart.
// It is safe for concurrent use, and its zero value is ready.
type Masker struct {
	mu    sync.RWMutex
	known []string // append-only, so a snapshot stays valid without the lock
}

// New returns a Masker that knows the given secrets.
func New(known ...string) *Masker {
	m := new(Masker)
	m.Add(known...)
	return m
}

// Add makes m mask these strings wherever they occur. Space around one is
// dropped, and one under 8 bytes is ignored.
func (m *Masker) Add(known ...string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, k := range known {
		if k = strings.TrimSpace(k); len(k) >= minKnown && !slices.Contains(m.known, k) {
			m.known = append(m.known, k)
		}
	}
}

// Text returns s with each secret replaced by "***". It is idempotent, and
// returns s itself when there is nothing to mask.
func (m *Masker) Text(s string) string { return text(s, m.snapshot()) }

// Field is Text for the value of a JSON member or argument called name. If the
// name is a credential's, any value but a placeholder is masked whole.
func (m *Masker) Field(name, value string) string { return field(name, value, m.snapshot()) }

func (m *Masker) snapshot() []string {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.known
}

func field(name, value string, known []string) string {
	switch classify(name) {
	case notCredential, queryOnly:
	case doubtful:
		if random(value) {
			return hidden
		}
	case authorization:
		if !placeholder(value) && !placeholder(value[schemeLen(value):]) {
			return hidden
		}
	default:
		if !placeholder(value) {
			return hidden
		}
	}
	return text(value, known)
}

// text repeats until nothing changes, because a mask can alter how its
// neighbours read. Text contrived to keep changing is masked whole.
func text(s string, known []string) string {
	for range maxPasses {
		found := append(find(s, known), uncoloured(s, known)...)
		if len(found) == 0 {
			return s
		}
		s = masked(s, found)
	}
	return hidden
}

func find(s string, known []string) []span {
	sc := scanner{s: s}
	sc.scan()
	for _, k := range known {
		sc.exact(k)
	}
	return sc.found
}

type span struct{ from, to int }

// A scanner collects the spans of the secrets in s.
type scanner struct {
	s       string
	found   []span
	done    int    // the end of the furthest span
	urlDone int    // URLs before this offset have been examined
	flag    string // the short flag that takes a secret in this line's command
	prompts bool   // that flag may also stand alone, and ask
}

func (sc *scanner) hide(from, to int) {
	if strings.Trim(sc.s[from:to], "*") != "" {
		sc.found = append(sc.found, span{from, to})
	}
	sc.done = max(sc.done, to)
}

func (sc *scanner) scan() {
	s, index := sc.s, formatIndex()
	for i := 0; i < len(s); i = max(i, sc.done) {
		switch c := s[i]; {
		case class[c]&word != 0:
			i = sc.word(i, index)
			continue
		case c == '@' && i >= sc.urlDone:
			sc.userInfo(i)
		case c == '\n' && !strings.HasSuffix(strings.TrimSuffix(s[:i], "\r"), `\`):
			sc.flag, sc.prompts = "", false
		}
		i++
	}
}

// word examines the word that starts at from, and returns its end.
func (sc *scanner) word(from int, index *prefixIndex) int {
	s := sc.s
	inner := from + escapeLen(s, from)
	i := from
	for start := true; i < len(s) && class[s[i]]&word != 0; i++ {
		if (start || i == inner) && index.mayStart(s[i:]) && sc.format(i, index) {
			return sc.done
		}
		start = class[s[i]]&alnum == 0
	}
	if inner < i && sc.introducer(inner, i) || inner == from {
		return i
	}
	sc.introducer(from, i) // not an escape after all, as in C:\token
	return i
}

// escapeLen measures the rest of an escape such as \n, \u0022 or %20 at s[i:].
func escapeLen(s string, i int) int {
	switch {
	case i == 0:
	case s[i-1] == '%':
		return 2
	case s[i-1] == '\\' && s[i] == 'u':
		return 5
	case s[i-1] == '\\':
		return 1
	case s[i-1] == '[' && s[i] <= '9' || s[i-1] == ';' && s[i] <= '9': // a terminal colour
		return strings.IndexByte(s[i:min(i+4, len(s))], 'm') + 1
	}
	return 0
}

func (sc *scanner) exact(secret string) {
	for at := 0; ; {
		i := strings.Index(sc.s[at:], secret)
		if i < 0 {
			return
		}
		at += i + len(secret)
		sc.hide(at-len(secret), at)
	}
}

func masked(s string, found []span) string {
	slices.SortFunc(found, func(a, b span) int { return cmp.Compare(a.from, b.from) })
	var b strings.Builder
	at := 0
	for _, f := range found {
		if f.from >= at {
			b.WriteString(s[at:f.from])
			b.WriteString(hidden)
		}
		at = max(at, f.to)
	}
	b.WriteString(s[at:])
	return b.String()
}

// window returns the start of s: as much as a check that may fail can read.
func window(s string) string {
	n := 160
	if len(s) <= n {
		return s
	}
	for n > 156 && !utf8.RuneStart(s[n]) {
		n--
	}
	return s[:n]
}
