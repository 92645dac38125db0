package handoff

import (
	"cmp"
	"time"

	"handoffd/internal/null"
)

// TimedStates returns the states in which time is spent, in order.
func TimedStates() []State { return []State{Pending, Routed, Accepted, Delivered} }

// A Stay is the time that a handoff spent in one state, by the service's clock.
type Stay struct {
	State    State
	From, To null.Time // To is empty while it lasts
	Took     time.Duration
}

// Stays returns those that the timeline has a time for. Each ends where the next begins.
// The last goes on until now if the handoff, which is in the given state, is open.
func (t Timeline) Stays(current State, now null.Time) []Stay {
	times := []null.Time{t.DetectedAt, t.RoutedAt, t.AcceptedAt, t.DeliveredAt, t.VerdictAt}
	var stays []Stay
	for i, state := range TimedStates() {
		stay := Stay{State: state, From: times[i], To: cmp.Or(times[i+1:]...)}
		if stay.From != "" && (stay.To != "" || current.Open()) {
			stay.Took = max(0, cmp.Or(stay.To, now).Sub(stay.From))
			stays = append(stays, stay)
		}
	}
	return stays
}
