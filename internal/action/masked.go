package action

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/store"
)

// maskingNote says in words that masking changed the call's arguments. It is empty if it did not.
func (a *arguments) maskingNote() string {
	if len(a.masked) == 0 {
		return ""
	}
	return "What looked like a secret in " + strings.Join(a.masked, " and ") + " was replaced by ***."
}

// sentences joins the notes that are not empty.
func sentences(notes ...string) string {
	return strings.Join(slices.DeleteFunc(notes, func(note string) bool { return note == "" }), " ")
}

// hashRemoved hashes what masking took out of text, with what it left in plain
// form. A weak secret could be guessed from the hash, so it is never stored.
func hashRemoved(text, masked string) string {
	sum := sha256.New()
	fmt.Fprintf(sum, "%q", handoff.Plain(masked))
	rest := text
	for kept := range strings.SplitSeq(strings.TrimSpace(masked), "***") {
		removed, after, _ := strings.Cut(rest, kept)
		fmt.Fprintf(sum, "%q", strings.TrimSpace(removed))
		rest = after
	}
	fmt.Fprintf(sum, "%q", strings.TrimSpace(rest))
	return string(sum.Sum(nil))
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
	removed := c.args.removed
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
