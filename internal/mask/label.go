package mask

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"handoffd/internal/rawjson"
)

const nameLength = 64

// Label makes a short text from outside fit to store: masked, printable, and cut to length characters.
func (m *Masker) Label(text string, length int) string {
	printable := strings.Map(func(r rune) rune {
		if !unicode.IsGraphic(r) {
			return utf8.RuneError
		}
		return r
	}, m.Text(strings.TrimSpace(text)))
	return rawjson.Cut(printable, length)
}

// Name is Label for a name, such as the one that a client gives itself.
func (m *Masker) Name(name string) string { return m.Label(name, nameLength) }
