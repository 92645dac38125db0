package logbook

import (
	"encoding/json"

	"handoffd/internal/audit"
)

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
