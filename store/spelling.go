package store

import (
	"strings"
	"unicode"
)

// spelled returns folded text as the index's column "spelled" holds it.
//
// The other columns hold stems, in which the start of a word is often not found: "deploy"
// becomes "deploi", and "authenti" is longer than "authent". A table has only one
// tokenizer, so this column has a to z in their full-width forms, which the stemmer leaves alone.
//
// It also parts what is written without a space: numbers from letters ("401로", "HTTP401"),
// Latin letters from others, and the syllables of Korean and Burmese.
func spelled(folded string) string {
	var b strings.Builder
	last := noLetter
	for _, r := range folded {
		class := classOf(r)
		if class != noLetter && last != noLetter && (class != last || class == syllable) {
			b.WriteByte(' ')
		}
		last = class
		if 'a' <= r && r <= 'z' {
			r += 'ａ' - 'a'
		}
		b.WriteRune(r)
	}
	return b.String()
}

type letterClass int

const (
	noLetter letterClass = iota
	digit
	latin
	syllable
	otherLetter
)

func classOf(r rune) letterClass {
	switch {
	case unicode.IsDigit(r):
		return digit
	case !unicode.IsLetter(r):
		return noLetter
	case r <= unicode.MaxASCII || unicode.Is(unicode.Latin, r):
		return latin
	case unicode.In(r, unicode.Hangul, unicode.Myanmar):
		return syllable
	}
	return otherLetter
}
