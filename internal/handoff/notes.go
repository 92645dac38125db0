package handoff

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"handoffd/internal/null"
)

// MaxNotes is the most characters in a handoff's notes.
const MaxNotes = 16_000

// Notes are what people and agents have written down about a handoff.
type Notes struct {
	Text     null.Text
	LastFrom int // the byte at which the last addition starts
}

// With returns the notes with all of more after them, as a new paragraph, and whether that fits.
// An exact repeat of the last addition changes nothing, since hosts and browsers send things twice.
// An addition that starts with all the notes replaces them, since writers send back what they have read.
func (n Notes) With(more string) (notes Notes, fits bool) {
	all := strings.TrimSpace(string(n.Text))
	added := strings.TrimSpace(more)
	if added == "" || added == strings.TrimSpace(string(n.Text[n.LastFrom:])) {
		return n, true
	}
	before := ""
	if all != "" && !startsWithWords(added, all) {
		before = strings.TrimRight(string(n.Text), "\n") + "\n\n"
	}
	if utf8.RuneCountInString(before+more) > MaxNotes {
		return n, false
	}
	return Notes{Text: null.Text(before + more), LastFrom: len(before)}, true
}

// startsWithWords does not take "Retry 10" to start with "Retry 1".
func startsWithWords(text, start string) bool {
	rest, found := strings.CutPrefix(text, start)
	next, _ := utf8.DecodeRuneInString(rest)
	return found && !unicode.In(next, unicode.Letter, unicode.Number)
}
