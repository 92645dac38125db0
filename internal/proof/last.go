package proof

import (
	"encoding/json"

	"handoffd/internal/audit"
	"handoffd/store"
)

// Last returns what the latest verification found, or nil if there has been none.
func Last(tx *store.Tx) (*Verification, error) {
	event, err := tx.LastOf(audit.Verified)
	if err != nil || event == nil {
		return nil, err
	}
	return Recorded(event), nil
}

// Recorded returns the result that an event holds, or nil if it is no verification or was erased.
// A result that cannot be read counts as a failure.
func Recorded(event *audit.Event) *Verification {
	if event.Kind != audit.Verified || event.Erased() {
		return nil
	}
	var v Verification
	err := json.Unmarshal(event.Detail, &v)
	if err != nil || !v.OK && !v.found() {
		fault := faultAt(event.Seq, "event %d records a verification, but its result cannot be read", event.Seq)
		return &Verification{At: event.At, Fault: fault}
	}
	return &v
}
