package handoff

import (
	"strings"
	"unicode"

	"github.com/google/uuid"
)

// SplitIDs returns the refs and UUIDs in items, each in its usual spelling. An item may
// hold several, parted by commas or spaces. It reports false if there is anything else.
func SplitIDs(items []string) (ids []string, ok bool) {
	isSeparator := func(r rune) bool { return r == ',' || unicode.IsSpace(r) }
	for id := range strings.FieldsFuncSeq(strings.Join(items, ","), isSeparator) {
		if num := ParseRef(id); num != 0 {
			ids = append(ids, FormatRef(num))
			continue
		}
		parsed, err := uuid.Parse(id)
		if err != nil {
			return nil, false
		}
		ids = append(ids, parsed.String())
	}
	return ids, true
}
