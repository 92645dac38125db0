package handoff

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"handoffd/internal/null"
)

// AddNotes returns notes with more after them, as a new paragraph.
//
// Writers often send what they have read together with what is new, so lines that
// the notes already have are left off the start and the end of more.
// Only whole lines count, and none is taken from the middle, where a
// repeated line such as "}" belongs to its neighbours.
func AddNotes(notes, more string) string {
	if strings.TrimSpace(more) == "" {
		return notes
	}
	if strings.TrimSpace(notes) == "" {
		return more
	}
	old := strings.Split(strings.TrimSpace(notes), "\n")
	lines := withoutBlankEnds(strings.Split(more, "\n"))
	for len(lines) > 0 {
		fresh := withoutBlankEnds(withoutRepeat(old, lines))
		if len(fresh) == len(lines) {
			return strings.TrimRight(notes, "\n") + "\n\n" + strings.Join(lines, "\n")
		}
		lines = fresh
	}
	return notes
}

// withoutRepeat returns nothing if old has all the lines. Otherwise it leaves off the longest
// start that also starts or ends a paragraph of old, or else an end that is how old begins.
func withoutRepeat(old, lines []string) []string {
	longest := 0
	for i := range old {
		n := commonLines(old[i:], lines)
		if n == len(lines) {
			return nil
		}
		startsParagraph := i == 0 || isBlank(old[i-1])
		endsParagraph := i+n == len(old) || isBlank(old[i+n])
		if (startsParagraph || endsParagraph) && n > longest && canPart(lines, n) {
			longest = n
		}
	}
	if longest > 0 {
		return lines[longest:]
	}
	for n := 1; n < len(lines); n++ {
		end := lines[n:]
		endsParagraph := len(end) == len(old) || len(end) < len(old) && isBlank(old[len(end)])
		if endsParagraph && commonLines(old, end) == len(end) && canPart(lines, n) {
			return lines[:n]
		}
	}
	return lines
}

// commonLines counts the lines with which both a and b start, spaces around them aside.
func commonLines(a, b []string) int {
	n := 0
	for n < min(len(a), len(b)) && strings.TrimSpace(a[n]) == strings.TrimSpace(b[n]) {
		n++
	}
	return n
}

// canPart reports whether the first n lines and the rest each make sense alone.
// They do not inside a code block, after a line that introduces the next, or before an indented one.
func canPart(lines []string, n int) bool {
	before := strings.TrimSpace(strings.Join(lines[:n], "\n"))
	inCode := strings.Count(before, "```")%2 == 1
	introduces := strings.TrimRight(before, ":{[(,\\") != before
	indented := !isBlank(lines[n]) && strings.IndexFunc(lines[n], unicode.IsSpace) == 0
	return !inCode && !introduces && !indented
}

func withoutBlankEnds(lines []string) []string {
	first := slices.IndexFunc(lines, func(line string) bool { return !isBlank(line) })
	if first < 0 {
		return nil
	}
	for isBlank(lines[len(lines)-1]) {
		lines = lines[:len(lines)-1]
	}
	return lines[first:]
}

func isBlank(line string) bool { return strings.TrimSpace(line) == "" }

// MaxNotes is the most characters in a handoff's notes.
const MaxNotes = 16_000

// FitNotes is AddNotes within MaxNotes. If more does not fit, it returns the notes as they were, and false.
func FitNotes(notes null.Text, more string) (merged null.Text, fits bool) {
	merged = null.Text(AddNotes(string(notes), more))
	if merged != notes && utf8.RuneCountInString(string(merged)) > MaxNotes {
		return notes, false
	}
	return merged, true
}
