package handoff

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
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

// functionWords say nothing about a problem, in English and then French. They are folded.
var functionWords = setOf(`
	about after again all also an and any are as at be because been before being both but by can cannot could did do
	does during each every for from had has have if in into is it its my no not of on only or our should since so some
	still than that the their them then there these they this those though to was we were when where which while will
	with without would you your didn doesn don isn
	alors apres au aux avant avec ce ces cet cette chaque chez dans de depuis des donc du elle en encore est et etre il
	ils je la le les leur lors mais ne nos notre nous ont ou par pas pendant plus pour qu quand que qui sa sans se ses
	sont sur tous tout toute toutes un une`)

func setOf(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

// significantWords returns the folded words of text, but for function words and
// lone letters. In a script without spaces, each pair of neighbours is a word.
func significantWords(text string) []string {
	separator := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsNumber(r) && !unicode.IsMark(r) }
	tokens := strings.FieldsFunc(Fold(text), separator)
	paired := func(i int) bool { return i >= 0 && i < len(tokens) && formsPairs(tokens[i]) }
	var words []string
	for i, token := range tokens {
		first, size := utf8.DecodeRuneInString(token)
		loneLetter := size == len(token) && unicode.In(first, unicode.Latin, unicode.Cyrillic, unicode.Hiragana)
		switch {
		case paired(i) && paired(i+1):
			words = append(words, token+tokens[i+1])
		case paired(i) && paired(i-1), loneLetter, functionWords[token]:
		default:
			words = append(words, token)
		}
	}
	return words
}

// formsPairs leaves out hiragana, which mostly spell endings and function words.
func formsPairs(token string) bool {
	first, _ := utf8.DecodeRuneInString(token)
	return unspaced(first) && !unicode.Is(unicode.Hiragana, first)
}

// splitIdentifiers puts spaces between the parts of words such as accessToken and HTTP401.
func splitIdentifiers(text string) string {
	var b strings.Builder
	last := ' '
	for _, r := range text {
		if unicode.IsLower(last) && unicode.IsUpper(r) || unicode.IsDigit(last) != unicode.IsDigit(r) {
			b.WriteByte(' ')
		}
		b.WriteRune(r)
		last = r
	}
	return b.String()
}

var endings = []string{"s", "x", "e", "ed", "er", "ing", "ment", "y", "i"}

// stem drops a word's endings and keeps only its start: five Latin letters, three
// Cyrillic or Greek ones, or two syllables of Korean. A word with a digit stays whole.
func stem(word string) string {
	const startBytes = 5
	if strings.ContainsFunc(word, unicode.IsDigit) {
		return word
	}
	for shorter := dropEnding(word); shorter != word; shorter = dropEnding(word) {
		word = shorter
	}
	for i := range word {
		if i >= startBytes {
			return word[:i]
		}
	}
	return word
}

// dropEnding removes one ending, or the doubled letter that "logging" leaves.
func dropEnding(word string) string {
	const shortest = 2
	for _, ending := range endings {
		rest, found := strings.CutSuffix(word, ending)
		if found && len(rest) >= shortest {
			return rest
		}
	}
	last := len(word) - 1
	if last >= shortest && word[last] < utf8.RuneSelf && word[last] == word[last-1] {
		return word[:last]
	}
	return word
}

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
