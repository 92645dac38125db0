package poller

import (
	"handoffd/internal/config"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/store"
)

// An Audience is the conversations of one account in one place.
type Audience struct {
	Account string
	config.Place
}

// Told is the reader whose place in a handoff says how far any conversation of its project has been told.
const Told = "told"

// Includes gives a need with no project only to conversations with none.
func (a Audience) Includes(h *handoff.Handoff) bool {
	return h.Account == a.Account && (h.Project == "") == (a.Project == "") && !a.IsOther(h.Project)
}

// MarkTold records that a conversation knows of a handoff's changes up to seq, so that none is woken for them.
// A conversation of another project counts for nothing.
func (a Audience) MarkTold(tx *store.Tx, ref string, seq int64) error {
	h, err := tx.HandoffByRef(null.Text(ref))
	if h == nil || !h.Unread || !a.Includes(h) {
		return err
	}
	return tx.SetShown(ref, Told, seq)
}
