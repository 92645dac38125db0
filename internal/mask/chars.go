package mask

import (
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"
)

// Classes of ASCII bytes.
const (
	digit = 1 << iota
	upper
	lower
	joiner
	letter   = upper | lower
	alnum    = digit | letter
	wordChar = alnum | joiner
)

func classOf(c byte) uint8 {
	switch {
	case 'a' <= c && c <= 'z':
		return lower
	case 'A' <= c && c <= 'Z':
		return upper
	case '0' <= c && c <= '9':
		return digit
	case c == '_' || c == '-':
		return joiner
	}
	return 0
}

// classAt returns the class of s[i], or 0 if i is outside s.
func classAt(s string, i int) uint8 {
	if i < 0 || i >= len(s) {
		return 0
	}
	return classOf(s[i])
}

// toLower lowers an ASCII capital, and leaves any other byte.
func toLower(c byte) byte {
	if classOf(c) == upper {
		return c + 'a' - 'A'
	}
	return c
}

// countLeading counts the leading bytes of s that are in classes or in extra.
func countLeading(s string, classes uint8, extra string) int {
	for i := range len(s) {
		if classOf(s[i])&classes == 0 && strings.IndexByte(extra, s[i]) < 0 {
			return i
		}
	}
	return len(s)
}

// consistsOf reports whether every byte of s is in classes or in extra.
func consistsOf(s string, classes uint8, extra string) bool {
	return countLeading(s, classes, extra) == len(s)
}

func startsWithAny(s, chars string) bool {
	return s != "" && strings.IndexByte(chars, s[0]) >= 0
}

func endsWithAny(s, chars string) bool {
	return s != "" && strings.IndexByte(chars, s[len(s)-1]) >= 0
}

func hasSuffixFold(s, suffix string) bool {
	return len(s) >= len(suffix) && strings.EqualFold(s[len(s)-len(suffix):], suffix)
}

// listed reports whether word, in any case, is in list, which has a space on each side of each word.
func listed(list, word string) bool {
	var buf [32]byte
	if word == "" || len(word) > len(buf)-2 {
		return false
	}
	padded := append(buf[:0], ' ')
	for i := range len(word) {
		padded = append(padded, toLower(word[i]))
	}
	return strings.Contains(list, string(append(padded, ' ')))
}

const windowSize = 160

// window returns the start of s: as much as a check that may fail can read.
func window(s string) string {
	if len(s) <= windowSize {
		return s
	}
	n := windowSize
	for n > windowSize-utf8.UTFMax && !utf8.RuneStart(s[n]) {
		n--
	}
	return s[:n]
}

// firstLine returns the part of the window of s that is on the first line.
func firstLine(s string) string {
	line, _, _ := strings.Cut(window(s), "\n")
	return line
}

// wholeRunes returns the span s[from:to], widened so that it cuts no character in two.
func wholeRunes(s string, from, to int) span {
	for n := 1; n < utf8.UTFMax && from > 0 && !utf8.RuneStart(s[from]); n++ {
		from--
	}
	for n := 1; n < utf8.UTFMax && to < len(s) && !utf8.RuneStart(s[to]); n++ {
		to++
	}
	return span{from: from, to: to}
}

// lazyRegexp compiles pattern on first use, since most runs of the program never need it.
func lazyRegexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
