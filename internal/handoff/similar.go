package handoff

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
)

// This file measures how many words two summaries share, and folds text
// for full-text search.
//
// The measure cannot tell a rewording from a neighbouring problem, and does not
// try. Only a score of 0 proves anything, so in doubt two words count as one.

// Words is an analysed summary. The zero value is that of an empty one.
type Words struct {
	words []string        // the significant words, folded, in order
	stems map[string]bool // of those words, and of the parts of identifiers
}

// Analyse reads a summary.
func Analyse(summary string) Words {
	t := Words{words: significantWords(summary), stems: map[string]bool{}}
	for _, word := range slices.Concat(t.words, significantWords(splitIdentifiers(summary))) {
		t.stems[stem(word)] = true
	}
	return t
}

// Score is the share of their significant words that a and b have in common, from 0 to 1.
func (a Words) Score(b Words) float64 {
	shared := 0
	for stem := range a.stems {
		if b.stems[stem] {
			shared++
		}
	}
	return float64(2*shared) / float64(max(1, len(a.stems)+len(b.stems)))
}

// Unrelated reports whether both texts have significant words, and share none.
func (a Words) Unrelated(b Words) bool {
	return len(a.stems) > 0 && len(b.stems) > 0 && a.Score(b) == 0
}

// Keywords returns up to n of the most telling words, folded but with their
// endings: those with a digit first, then the longest.
func (a Words) Keywords(n int) []string {
	var keywords []string
	for _, word := range a.words {
		if !slices.Contains(keywords, word) {
			keywords = append(keywords, word)
		}
	}
	slices.SortStableFunc(keywords, func(x, y string) int { return cmp.Compare(weight(y), weight(x)) })
	return keywords[:min(n, len(keywords))]
}

func weight(word string) int {
	const digitBonus = 100
	if strings.ContainsFunc(word, unicode.IsDigit) {
		return len(word) + digitBonus
	}
	return len(word)
}
