package ledger

import (
	"unicode/utf8"

	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/store"
)

// MaxNotes is the most characters that a handoff's notes may have in all.
const MaxNotes = 16_000

// AddNotes puts notes after those already there. If there is no room it changes nothing, and reports that.
func AddNotes(tx *store.Tx, h *handoff.Handoff, notes string) (full bool, err error) {
	if notes == "" || h.ErasedAt != "" {
		return false, nil
	}
	local, err := tx.Local(h.Num)
	if err != nil {
		return false, err
	}
	sum, full := NotesWith(local.Notes, notes)
	if full || sum == local.Notes {
		return full, nil
	}
	local.Notes = sum
	return false, tx.SetLocal(h, local)
}

// NotesWith returns notes with more added, and whether that is too long to store.
func NotesWith(notes null.Text, more string) (sum null.Text, full bool) {
	text := handoff.AddNotes(string(notes), more)
	return null.Text(text), utf8.RuneCountInString(text) > MaxNotes && text != string(notes)
}
