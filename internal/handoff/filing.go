package handoff

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"unicode"

	"github.com/google/uuid"

	"handoffd/internal/null"
)

// MaskedDigest tells apart needs that differ only in the secrets masked out of them.
// It is keyed by the agent's key, which the database never holds, so it cannot be
// used to test guesses. The order of the hashes does not matter. With none it is empty.
func MaskedDigest(agentKey string, secretHashes []string) null.Text {
	if len(secretHashes) == 0 {
		return ""
	}
	mac := hmac.New(sha256.New, []byte(agentKey))
	for _, hash := range slices.Sorted(slices.Values(secretHashes)) {
		mac.Write([]byte(hash))
	}
	return null.Text(hex.EncodeToString(mac.Sum(nil)[:16]))
}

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
