// Package mask replaces secrets in free text with "***".
//
// A secret is recognised by its own shape, or by what introduces it: a credential's name, a header, a flag or its
// place in a URL. Other copies of a recognised secret are masked with it. Code, stack frames and the names of things
// are left alone.
//
// Besides the misses that docs/security.md lists, these pass: a short secret of letters with weak context, a column
// under a table's heading, the short flag or input of a command other than the common login and database clients,
// and a value declared with a type of the user's own. An error code is masked in a line that is laid out as data.
//
// Time is linear in the text, because every check that can fail reads a bounded window and every match is skipped.
// Mask before truncating.
package mask

import (
	"cmp"
	"slices"
	"strings"
	"sync"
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
}

// Group returns an empty Group. What it learns does not reach m.
func (m *Masker) Group() *Group { return &Group{known: m.snapshot()} }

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
	for _, secret := range findSecrets(value, g.known) {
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
		found := findSecrets(s, g.known)
		var copies copyFinder
		for _, secret := range found {
			copies.add(s[secret.from:secret.to])
		}
		found = append(found, copies.find(s)...)
		found = append(found, g.learned.find(s)...)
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
	return out.String()
}
