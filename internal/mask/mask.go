// Package mask replaces secrets in free text with "***".
//
// A secret is recognised by its own shape, or by what introduces it: a credential's name, a header, a flag or its
// place in a URL. Other copies of a recognised secret are masked with it. Code, stack frames and the names of things
// are left alone.
//
// Besides the misses that docs/security.md lists, these pass: a short secret of letters with weak context, a column
// under a table's heading, the input of a command other than a login, and a value declared with a type of the user's
// own. An error code is masked in a line that is laid out as data.
//
// Time is linear in the text, because every check that can fail reads a bounded window and every match is skipped.
// Mask before truncating.
package mask

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"handoffd/internal/rawjson"
)

const (
	hidden    = "***"
	minKnown  = 8 // shorter strings would match ordinary words
	maxPasses = 8
)

// A Masker finds secrets by their shape or context, and also those that it was given.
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
	for _, secret := range known {
		secret = strings.TrimSpace(secret)
		if len(secret) >= minKnown && !slices.Contains(m.known, secret) {
			m.known = append(m.known, secret)
		}
	}
}

// Text returns s with each secret replaced by "***". It is idempotent, and
// returns s itself when there is nothing to mask.
func (m *Masker) Text(s string) string { return m.Group().text(s) }

// Field is Text for the value of a JSON member or argument called name. If the
// name is a credential's, any value but a placeholder is masked whole.
func (m *Masker) Field(name, value string) string { return m.Group().Field(name, value) }

// A Group masks fields that belong together, such as the arguments of one call: a secret that is recognised in one
// is masked in all. Pass every field to Learn, and then each to Field. A Group is not safe for concurrent use.
type Group struct {
	known   []string
	learned copyFinder
	scanned map[string][]span // so that no text is scanned twice
}

// Group returns an empty Group. What it learns does not reach m.
func (m *Masker) Group() *Group { return &Group{known: m.snapshot(), scanned: map[string][]span{}} }

func (m *Masker) snapshot() []string {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.known
}

// Learn notes the secrets in a field.
func (g *Group) Learn(name, value string) {
	if isCredentialField(name, value) {
		g.learned.add(value)
	}
	g.scanned[value] = findSecrets(value, g.known)
	for _, secret := range g.scanned[value] {
		g.learned.add(value[secret.from:secret.to])
	}
}

// Field is Masker.Field, and also masks the secrets that g has learned.
func (g *Group) Field(name, value string) string {
	if isCredentialField(name, value) {
		return hidden
	}
	return g.text(value)
}

// text repeats until nothing changes, because a mask can alter how its
// neighbours read. Text contrived to keep changing is masked whole.
func (g *Group) text(s string) string {
	for range maxPasses {
		found, scanned := g.scanned[s]
		if !scanned {
			found = findSecrets(s, g.known)
		}
		var copies copyFinder
		for _, secret := range found {
			copies.add(s[secret.from:secret.to])
		}
		found = slices.Concat(found, copies.find(s), g.learned.find(s))
		if len(found) == 0 {
			return s
		}
		s = replaceSpans(s, found)
	}
	return hidden
}

// isCredentialField reports whether the whole value of a field is a secret.
func isCredentialField(name, value string) bool {
	switch classify(name) {
	case notCredential, queryOnly:
		return false
	case doubtful:
		return keyLike(value)
	case authorization:
		return !placeholder(value) && !placeholder(value[schemeLen(value):])
	default:
		return !placeholder(value)
	}
}

// A span is the part s[from:to] of a text.
type span struct{ from, to int }

// replaceSpans writes one mask for each run of spans that touch or overlap.
// The result is valid UTF-8, even if a span cuts a character in two.
func replaceSpans(s string, spans []span) string {
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.from, b.from) })
	var out strings.Builder
	at := 0
	for i, secret := range spans {
		if i == 0 || secret.from > at {
			out.WriteString(s[at:secret.from])
			out.WriteString(hidden)
		}
		at = max(at, secret.to)
	}
	out.WriteString(s[at:])
	return strings.ToValidUTF8(out.String(), "\uFFFD")
}

const nameLength = 64

// Label makes a short text from outside fit to store: masked, printable, and cut to length characters.
func (m *Masker) Label(text string, length int) string {
	printable := strings.Map(func(r rune) rune {
		if !unicode.IsGraphic(r) {
			return utf8.RuneError
		}
		return r
	}, m.Text(strings.TrimSpace(text)))
	return rawjson.Cut(printable, length)
}

// Name is Label for a name, such as the one that a client gives itself.
func (m *Masker) Name(name string) string { return m.Label(name, nameLength) }

const (
	minCopy      = 6   // a shorter value occurs by chance
	distinctCopy = 12  // from this length on, a value is a copy even inside a longer word
	maxPiece     = 128 // longer values are sought in pieces, which bounds the work at each offset
)

// A copyFinder finds further copies of secrets, in time that does not depend on how many it holds.
// Its zero value is ready.
type copyFinder struct {
	pieces  map[string]bool
	lengths map[string][]int // the lengths of the pieces that start with these minCopy bytes
}

// add makes c look for secret, both as it is and as a URL would spell it.
func (c *copyFinder) add(secret string) {
	if !distinctive(secret) {
		return
	}
	c.addSpelling(secret)
	c.addSpelling(url.QueryEscape(secret))
	decoded, err := url.PathUnescape(secret)
	if err == nil && distinctive(decoded) {
		c.addSpelling(decoded)
	}
}

// distinctive reports whether another occurrence of secret is the secret again. That is not so for a password such
// as "postgres": masking the word everywhere would damage the text, and give the password away.
func distinctive(secret string) bool {
	if len(secret) < minCopy || strings.Contains(secret, hidden) {
		return false
	}
	return secretLike(window(secret)) || len(secret) >= 14 || len(secret) >= 8 && !pronounceable(secret)
}

func (c *copyFinder) addSpelling(secret string) {
	if c.pieces == nil {
		c.pieces = map[string]bool{}
		c.lengths = map[string][]int{}
	}
	length := min(len(secret), maxPiece)
	for from := 0; from < len(secret); from += length {
		piece := secret[min(from, len(secret)-length):][:length] // the last piece overlaps the one before
		c.pieces[piece] = true
		start := piece[:minCopy]
		if !slices.Contains(c.lengths[start], length) {
			c.lengths[start] = append(c.lengths[start], length)
		}
	}
}

func (c *copyFinder) find(s string) []span {
	if c.pieces == nil {
		return nil
	}
	var found []span
	for from := 0; from+minCopy <= len(s); from++ {
		end := from
		for _, length := range c.lengths[s[from:from+minCopy]] {
			to := from + length
			if to > end && to <= len(s) && c.pieces[s[from:to]] && standsAlone(s, from, to) {
				end = to
			}
		}
		if end > from {
			found = append(found, span{from: from, to: end})
		}
	}
	return found
}

// standsAlone reports whether s[from:to] is more than a chance part of a longer word or number.
func standsAlone(s string, from, to int) bool {
	if to-from >= distinctCopy {
		return true
	}
	endsNumber := classAt(s, from-1) == digit && classAt(s, from) == digit
	return !endsNumber && classAt(s, to)&alnum == 0
}
