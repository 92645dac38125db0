package handoff

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Fold prepares text, and queries on it, for a full-text index: lower case,
// no accents, ligatures and special letters spelled plainly, and a space around
// each character of the scripts that are written without spaces. It is idempotent.
func Fold(s string) string {
	if isASCII(s) {
		return strings.ToLower(s)
	}
	var b strings.Builder
	b.Grow(len(s))
	last := ' '
	for _, r := range norm.NFKD.String(strings.ToValidUTF8(s, " ")) {
		if isAccent(r) || r >= 0xad && unicode.Is(unicode.Cf, r) && r != '\u200b' {
			continue
		}
		r = unicode.ToLower(r)
		voicing := r == '\u3099' || r == '\u309a' // stays with its kana
		if (unspaced(r) || unspaced(last)) && !voicing && !unicode.IsSpace(r) && !unicode.IsSpace(last) {
			b.WriteByte(' ')
		}
		if plain := spelling(r); plain != "" {
			b.WriteString(plain)
		} else {
			b.WriteRune(r)
		}
		if !voicing {
			last = r
		}
		if r == '\u200b' {
			last = ' '
		}
	}
	return norm.NFC.String(b.String())
}

func isASCII(s string) bool {
	for i := range len(s) {
		if s[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

// isAccent covers diacritics and the optional vowel points of Hebrew and Arabic.
// The marks of other scripts spell the word, and stay.
func isAccent(r rune) bool {
	return r >= 0x300 && (r <= 0x6ff || r >= 0x1ab0 && r <= 0x20ff || r >= 0xfe00) && unicode.Is(unicode.Mn, r)
}

func unspaced(r rune) bool {
	return r >= 0xe00 && (r == 'ー' ||
		unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Lao, unicode.Khmer))
}

// spelling gives the plain form of the characters that Unicode does not decompose.
func spelling(r rune) string {
	switch r {
	case 'ß':
		return "ss"
	case 'æ':
		return "ae"
	case 'œ':
		return "oe"
	case 'þ':
		return "th"
	case 'ø':
		return "o"
	case 'ł':
		return "l"
	case 'đ', 'ð':
		return "d"
	case 'ħ':
		return "h"
	case 'ı':
		return "i"
	case 'ς':
		return "σ"
	case '’', '‘', 'ʼ':
		return "'"
	case '‐':
		return "-"
	case '\u200b':
		return " "
	}
	return ""
}

// Loose is equal for the ways in which people type one name: whatever its case, accents, spaces and leading #.
func Loose(name string) string {
	return strings.TrimLeft(strings.Join(strings.Fields(Fold(name)), ""), "#")
}
