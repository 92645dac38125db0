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
	"unicode"
)

// Text is an analysed summary. The zero value is that of an empty one.
type Text struct {
	folded  string
	terms   []term // each once, in order of appearance
	sorted  []term // the same, by key
	negated int    // how many times the text says that something does not happen
	denied  []string
	works   bool // it says that something does work
	fails   bool // it says that something fails
}

// A term is a word that helps to say which problem a text is about.
type term struct {
	key   string // its stem, or all of it if exact
	word  string // as written, folded
	exact bool
	place int    // its index in Text.terms
	link  string // the direction that leads to it: "from" in "from the cache"
}

// Analyse reads a summary.
func Analyse(summary string) Text {
	t := Text{folded: strings.Join(strings.Fields(Fold(summary)), " ")}
	x, tokens := words(), tokenise(summary)
	t.terms = make([]term, 0, len(tokens))
	var direction string
	var denying, french bool
	for i := 0; i < len(tokens); i++ {
		tok := tokens[i]
		e := entry{exact, tok.text}
		if !tok.exact {
			w := tok.text
			if i+1 < len(tokens) {
				if joined, ok := x.compounds[[2]string{w, tokens[i+1].text}]; ok {
					w = joined
					i++
				}
			}
			e = x.lookup(w)
		}
		switch e.role {
		case negation:
			if !french || e.term == "sans" { // "ne … pas" is one negation
				t.negated++
				denying = true
			}
			french = e.term == "ne" || e.term == "n"
		case link:
			direction = e.term
		case symptom:
			switch {
			case e.term == success && denying: // "does not work"
				t.negated--
				t.fails = true
			case e.term == success:
				t.works = true
			case e.term == failure && denying:
				t.denied = append(t.denied, failure)
			case e.term == failure:
				t.fails = true
			}
			denying = denying && e.term == ""
		case content, exact:
			if denying {
				t.denied = append(t.denied, e.term)
			}
			t.terms = append(t.terms, term{e.term, tok.text, e.role == exact, len(t.terms), direction})
			direction, denying = "", false
		}
	}
	t.sorted = slices.Clone(t.terms)
	slices.SortStableFunc(t.sorted, func(a, b term) int { return cmp.Compare(a.key, b.key) })
	t.sorted = slices.CompactFunc(t.sorted, sameKey)
	return t
}

func sameKey(a, b term) bool { return a.key == b.key }

// Rewords reports whether a and b state the same problem. It is symmetric,
// and false when in doubt.
func (a Text) Rewords(b Text) bool {
	if a.folded == b.folded {
		return true
	}
	return len(a.sorted) > 0 && slices.EqualFunc(a.sorted, b.sorted, sameKey) && a.sameSense(b) && !a.swaps(b)
}

func (a Text) sameSense(b Text) bool {
	if a.works != b.works {
		return false
	}
	if a.negated > b.negated {
		a, b = b, a
	}
	if a.negated == b.negated {
		return slices.Equal(a.denied, b.denied)
	}
	return a.negated == 0 && b.negated == 1 && a.fails && !b.fails
}

func (a Text) swaps(b Text) bool { return false }

// Score rates the likeness of a and b from 0 to 1: the share of their terms that
// they have in common, with paths, numbers and identifiers counting double.
func (a Text) Score(b Text) float64 {
	if a.folded == b.folded {
		return 1
	}
	var shared, total float64
	for _, pair := range [][2][]term{{a.sorted, b.sorted}, {b.sorted, a.sorted}} {
		for _, t := range pair[0] {
			weight := 1.0
			if t.exact {
				weight = 2
			}
			total += weight
			if _, ok := slices.BinarySearchFunc(pair[1], t.key, func(u term, key string) int { return cmp.Compare(u.key, key) }); ok {
				shared += weight
			}
		}
	}
	return shared / max(total, 1)
}

// Keywords returns up to n of the most telling words, folded but not stemmed.
// They hold only letters, marks and digits.
func (a Text) Keywords(n int) []string {
	terms := slices.Clone(a.sorted)
	rank := func(t term) int {
		if t.exact && !isMethod(strings.ToUpper(t.word)) {
			return 100 + len(t.word)
		}
		return len(t.word)
	}
	slices.SortFunc(terms, func(x, y term) int { return cmp.Or(rank(y)-rank(x), x.place-y.place) })
	var out []string
	for _, t := range terms {
		for w := range strings.FieldsFuncSeq(t.word, func(r rune) bool { return !inWord(r) }) {
			if len(out) < n && !slices.Contains(out, w) {
				out = append(out, w)
			}
		}
	}
	return out
}

func inWord(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) || unicode.IsMark(r) }
