package rig

import (
	"fmt"
	"maps"
	"time"
)

// Args are a tool's arguments.
type Args map[string]any

// With returns a copy with one argument set. A need that gets another summary has judged no other yet.
func (a Args) With(name string, value any) Args {
	c := maps.Clone(a)
	c[name] = value
	if name == "gap_summary" {
		delete(c, "distinct_from")
	}
	return c
}

// Need returns valid arguments for find_specialist, due in two days. The same n
// gives the same texts. For different ones below 8,000 the summaries share no
// significant word, and each names the first refs in distinct_from.
func Need(n int) Args {
	const wordsPerNeed = 8
	var w [wordsPerNeed]string
	for i := range w {
		w[i] = madeUpWord(n*wordsPerNeed + i)
	}
	path := "/" + w[2] + "/" + w[3]
	return Args{
		"gap_summary":         fmt.Sprintf("%s %s on %s with %d after %s %s", w[0], w[1], path, 1000+n, w[4], w[5]),
		"acceptance_criteria": []string{fmt.Sprintf("%s returns %s %s", path, w[6], w[7])},
		"deadline":            In(48 * time.Hour),
		"distinct_from":       FirstRefs(),
	}
}

// madeUpWord spells n in five letters, and adds one that is no word's ending.
func madeUpWord(n int) string {
	const consonants, vowels = "bdfgklmnprstvz", "aeiou"
	n *= 7919 // a prime, so that neighbours do not look alike
	var word []byte
	for _, letters := range []string{consonants, vowels, consonants, vowels, consonants} {
		word = append(word, letters[n%len(letters)])
		n /= len(letters)
	}
	return string(word) + "o"
}

// In returns the deadline that is d from now.
func In(d time.Duration) string { return time.Now().Add(d).UTC().Format("2006-01-02T15:04:05.000Z") }

// FirstRefs returns more refs than most tests give out.
func FirstRefs() []string {
	var refs []string
	for n := range 12 {
		refs = append(refs, fmt.Sprint("h", n+1))
	}
	return refs
}

// Distinct returns a copy that is another problem than any of FirstRefs.
func (a Args) Distinct() Args { return a.With("distinct_from", FirstRefs()) }

// Unjudged returns a copy that says nothing about other needs, and so is asked about each.
func (a Args) Unjudged() Args {
	c := maps.Clone(a)
	delete(c, "distinct_from")
	return c
}

// Regardless returns a copy that skips the questions, for when more needs are open than FirstRefs names.
func (a Args) Regardless() Args { return a.Unjudged().With("allow_duplicate", true) }
