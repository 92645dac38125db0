package handoff

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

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
