package mask

import (
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

const (
	smallLetters = "abcdefghijklmnopqrstuvwxyz"
	capitals     = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
)

var (
	generatedPart = regexp.MustCompile(`\{(?:[wAhab]\d+|same)\}`)
	secretPart    = regexp.MustCompile(`(?s)⟦.*?⟧`)
	alphabets     = map[byte]string{
		'w': smallLetters,
		'A': capitals + "234567",
		'h': "0123456789abcdef",
		'a': smallLetters + capitals + "0123456789",
		'b': smallLetters + capitals + "0123456789+/",
	}
)

// fill returns the text of a template before and after masking. In a template, ⟦…⟧ is what must become ***.
// {a20} is 20 random letters and digits, {A20} capitals, {h20} hex, {b20} base64, {w20} small letters,
// and {same} the previous value again.
func fill(rng *rand.Rand, template string) (in, want string) {
	var value []byte
	filled := generatedPart.ReplaceAllStringFunc(template, func(part string) string {
		if part == "{same}" {
			return string(value)
		}
		length, _ := strconv.Atoi(part[2 : len(part)-1])
		alphabet := alphabets[part[1]]
		value = make([]byte, length)
		for i := range value {
			value[i] = alphabet[rng.IntN(len(alphabet))]
		}
		return string(value)
	})
	return strings.NewReplacer("⟦", "", "⟧", "").Replace(filled), secretPart.ReplaceAllString(filled, hidden)
}

// wantMasked checks a template with 100 sets of values.
func wantMasked(t *testing.T, rng *rand.Rand, template string) {
	t.Helper()
	for range 100 {
		in, want := fill(rng, template)
		if got := new(Masker).Text(in); got != want {
			t.Errorf("Text(%q)\n got %q\nwant %q", in, got, want)
			return
		}
	}
}
