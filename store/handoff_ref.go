package store

import (
	"handoffd/internal/handoff"
	"handoffd/internal/null"
)

// HandoffByRef returns the handoff that an event or an approval refers to, or nil if it has none.
func (tx *Tx) HandoffByRef(ref null.Text) (*handoff.Handoff, error) {
	return tx.Handoff(handoff.ParseRef(string(ref)))
}
