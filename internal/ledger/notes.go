package ledger

import (
	"handoffd/internal/handoff"
	"handoffd/store"
)

// AddNotes puts notes after those already there. If there is no room it changes nothing, and reports that.
func AddNotes(tx *store.Tx, h *handoff.Handoff, notes string) (full bool, err error) {
	if notes == "" || h.ErasedAt != "" {
		return false, nil
	}
	local, err := tx.Local(h.Num)
	if err != nil {
		return false, err
	}
	merged, fits := local.Notes.With(notes)
	if merged == local.Notes {
		return !fits, nil
	}
	local.Notes = merged
	return false, tx.SetLocal(h, local)
}
