package action

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/store"
)

// sentences joins the notes that are not empty.
func sentences(notes ...string) string {
	return strings.Join(slices.DeleteFunc(notes, func(note string) bool { return note == "" }), " ")
}

// identifySecrets sets in.maskedDigest, which tells apart needs that differ only in what
// was masked. It is keyed by the agent's key, which the database never holds.
func (c *call) identifySecrets(tx *store.Tx, in *FileInput) error {
	if c.approval != nil { // its arguments are masked already, but its draft has the digest
		draft, err := tx.Handoff(handoff.ParseRef(string(c.approval.Ref)))
		if draft != nil {
			in.maskedDigest = draft.MaskedDigest
		}
		return err
	}
	removed := c.args.Removed
	hashes := slices.Concat(removed["gap_summary"], removed["acceptance_criteria"], removed["domain_hint"])
	if len(hashes) == 0 {
		return nil
	}
	slices.Sort(hashes) // the order of the criteria does not matter
	mac := hmac.New(sha256.New, []byte(c.own.Identity.Key))
	mac.Write([]byte(strings.Join(hashes, "")))
	in.maskedDigest = null.Text(hex.EncodeToString(mac.Sum(nil)[:16]))
	return nil
}
