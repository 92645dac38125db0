// Package similar tells whether two summaries of a need describe the same
// problem, in English or French, and folds text for full-text search.
//
// A false match blocks a filing, so the test is strict: once filler, endings and
// a few synonyms are set aside, both texts must name exactly the same things.
package similar

import (
	"cmp"
	"slices"
	"strings"
)

// Text is an analysed summary. The zero value is that of an empty one.
type Text struct {
	folded   string
	terms    []term   // in order of appearance
	sorted   []term   // each once, by key
	optional []string // words of the optional role
	kinds    []string // words that narrow another: "access" in "access token"
	denied   []string // the keys that follow "not"
	unable   []string // the keys that follow "cannot" or "fails to"
	inverted int      // how many inverters it has
	fails    bool     // it says that something fails
	works    []string // the links of the parts that say something works
}

// A term is a word that helps to say which problem a text is about.
type term struct {
	token
	key   string // what is compared: a plain token's stem, or all of another
	link  string // the sense of the link that governs it, if any
	place int    // its index in Text.terms
	agent bool   // it follows "by"
}

// Analyse reads a summary.
func Analyse(summary string) Text {
	x, tokens := words(), dropReasons(tokenise(asides().ReplaceAllString(summary, "")))
	r := reader{Text: Text{folded: strings.Join(strings.Fields(Fold(summary)), " "), terms: make([]term, 0, len(tokens))}}
	for len(tokens) > 0 {
		e, n := x.read(tokens)
		if r.narrow(tokens) {
			e.role = filler
		}
		if n > 1 {
			tokens[0].text += " " + tokens[1].text
		}
		r.read(tokens[0], e)
		tokens = tokens[n:]
	}
	r.settle("")
	r.sorted = slices.Clone(r.terms)
	slices.SortStableFunc(r.sorted, func(a, b term) int { return cmp.Compare(a.key, b.key) })
	r.sorted = slices.CompactFunc(r.sorted, sameKey)
	return r.Text
}

// A reader builds a Text from left to right.
type reader struct {
	Text
	link     string
	pending  role // a negation or inability that awaits its word
	previous role
	agent    bool // "by" awaits its word
	french   bool // the last negation was "ne"
}

func (r *reader) read(tok token, e entry) {
	switch e.role {
	case content:
		r.settle(e.term)
		r.terms = append(r.terms, term{tok, e.term, r.link, len(r.terms), r.agent})
		r.agent = false
	case optional:
		r.optional = append(r.optional, e.term)
	case inverter:
		r.inverted++
		r.agent = e.term == "by" || e.term == "par"
	case link:
		switch {
		case e.term == "to" && (r.previous == failure || r.previous == inability):
			r.pending = inability
		case e.term == ",":
			r.link = ""
		default:
			r.link = e.term
		}
	case negation:
		closes := r.french && (tok.text == "pas" || tok.text == "jamais" || tok.text == "rien") // "ne … pas" is one negation
		if r.french = tok.text == "ne" || tok.text == "n"; !closes {
			r.pending = negation
		}
	case inability:
		r.pending, r.fails = inability, true
	case outcome:
		r.settle(e.term)
	case failure:
		r.fails = r.fails || r.pending != negation
		r.settle(e.term)
	case success:
		if r.pending == content {
			r.works = append(r.works, r.link)
		} else {
			r.fails = true
		}
		r.pending = content
	}
	r.previous = e.role
}

// settle applies a pending negation to key.
func (r *reader) settle(key string) {
	switch r.pending {
	case negation:
		r.denied = append(r.denied, key)
	case inability:
		r.unable = append(r.unable, key)
	}
	r.pending = content
}

func sameKey(a, b term) bool { return a.key == b.key }

func (a Text) find(key string) (term, bool) {
	i, ok := slices.BinarySearchFunc(a.sorted, key, func(t term, key string) int { return cmp.Compare(t.key, key) })
	if !ok {
		return term{}, false
	}
	return a.sorted[i], true
}

// Score rates the likeness of a and b from 0 to 1: the share of their terms that
// they have in common, with paths, numbers and identifiers counting double.
func (a Text) Score(b Text) float64 {
	if a.folded == b.folded {
		return 1
	}
	var shared, total float64
	for _, pair := range [][2]Text{{a, b}, {b, a}} {
		for _, t := range pair[0].sorted {
			weight := 1.0
			if t.specific() {
				weight = 2
			}
			total += weight
			if _, ok := pair[1].find(t.key); ok {
				shared += weight
			}
		}
	}
	return shared / max(total, 1)
}

func (t term) specific() bool { return t.class != plain && t.class != method && t.class != foreign }

// Keywords returns up to n of the most telling words, folded but not stemmed:
// the parts of paths, numbers and identifiers, then the longest of the rest.
// They hold only letters, marks and digits.
func (a Text) Keywords(n int) []string {
	rank := func(t term) int {
		if t.specific() {
			return len(a.folded) + len(t.text)
		}
		return len(t.text)
	}
	terms := slices.Clone(a.sorted)
	slices.SortFunc(terms, func(x, y term) int { return cmp.Or(rank(y)-rank(x), x.place-y.place) })
	var out []string
	add := func(text string) {
		for w := range strings.FieldsFuncSeq(text, func(r rune) bool { return !inWord(r) }) {
			if len(out) < n && !slices.Contains(out, w) {
				out = append(out, w)
			}
		}
	}
	for _, t := range terms {
		add(t.text)
	}
	if out == nil { // "it does not work" has to be found too
		add(a.folded)
	}
	return out
}
