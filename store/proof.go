package store

import "handoffd/internal/audit"

// LastOf returns the newest event of a kind other than call, or nil.
func (tx *Tx) LastOf(kind audit.Kind) (*audit.Event, error) {
	return one(collect(tx, eventFields, "SELECT "+eventColumns+" FROM audit_events WHERE kind = ? AND kind <> 'call' ORDER BY seq DESC LIMIT 1", string(kind)))
}
