package handoff

import (
	"slices"

	"handoffd/internal/null"
)

// A Tally sorts a handoff's checks. One made before the delivery tested something else, and counts nowhere.
type Tally struct {
	Counted []Check
	Early   []Check // made before the delivery

	// The criteria, counting from 1, by the check that counts. None of these is nil.
	Passed    []int
	Failed    []int
	Unchecked []int
}

// AllPassed reports whether there are criteria, and each has passed since the delivery.
func (t Tally) AllPassed() bool { return len(t.Passed) > 0 && len(t.Failed)+len(t.Unchecked) == 0 }

func (h *Handoff) tally(checks []Check) Tally {
	t := Tally{Passed: []int{}, Failed: []int{}, Unchecked: []int{}}
	from := h.checksCountFrom()
	criteria := len(h.Criteria)
	for _, check := range checks {
		criteria = max(criteria, check.Criterion) // an erased need keeps its checks, but not its criteria
		if from == "" || check.At < from {
			t.Early = append(t.Early, check)
		} else {
			t.Counted = append(t.Counted, check)
		}
	}
	for n := 1; n <= criteria; n++ {
		i := slices.IndexFunc(t.Counted, func(c Check) bool { return c.Criterion == n })
		switch {
		case i >= 0 && t.Counted[i].Passed:
			t.Passed = append(t.Passed, n)
		case i >= 0:
			t.Failed = append(t.Failed, n)
		case n <= len(h.Criteria):
			t.Unchecked = append(t.Unchecked, n)
		}
	}
	return t
}

// checksCountFrom returns when h was delivered, or nothing if it has not been. The service's
// clock may be ahead of ours, so that is no later than when we saw the delivery.
func (h *Handoff) checksCountFrom() null.Time {
	if h.State != Delivered && h.State != Concluded {
		return ""
	}
	var earliest null.Time
	for _, at := range []null.Time{h.DeliveryTime(), h.DeliverySeenAt, h.ConcludedAt} {
		if at != "" && (earliest == "" || at < earliest) {
			earliest = at
		}
	}
	return earliest
}

// MoveChecks returns the checks of the criteria from, numbered as the same criteria are in to.
func MoveChecks(checks []Check, from, to []string) []Check {
	unmatched := make([]string, len(to))
	for i, criterion := range to {
		unmatched[i] = Plain(criterion)
	}
	var moved []Check
	for _, check := range checks {
		if check.Criterion < 1 || check.Criterion > len(from) {
			continue
		}
		i := slices.Index(unmatched, Plain(from[check.Criterion-1]))
		if i < 0 {
			continue
		}
		unmatched[i] = ""
		check.Criterion = i + 1
		moved = append(moved, check)
	}
	return moved
}
