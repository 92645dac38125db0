package action

import (
	"fmt"
	"unicode/utf8"

	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/store"
)

// addNotes puts notes after those already there. If there is no room it changes nothing, and reports that.
func addNotes(tx *store.Tx, h *handoff.Handoff, notes string) (full bool, err error) {
	if notes == "" || h.ErasedAt != "" {
		return false, nil
	}
	local, err := tx.Local(h.Num)
	if err != nil {
		return false, err
	}
	sum, full := notesWith(local.Notes, notes)
	if full || sum == local.Notes {
		return full, nil
	}
	local.Notes = sum
	return false, tx.SetLocal(h, local)
}

// notesWith returns notes with more added, and whether that is too long to store.
func notesWith(notes null.Text, more string) (sum null.Text, full bool) {
	text := handoff.AddNotes(string(notes), more)
	return null.Text(text), utf8.RuneCountInString(text) > maxNotes && text != string(notes)
}

func notesFull(h *handoff.Handoff) *errcode.Error {
	return errcode.Invalid(errcode.Problem{Field: "notes", Message: fmt.Sprintf(
		"do not fit after those of %s, which may have %d characters in all; nothing was changed. "+
			"Add less, or read them with get_handoff's full and shorten them with update_handoff's replace_notes",
		h.Ref(), maxNotes)})
}
