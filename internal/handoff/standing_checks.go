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
	Unchecked []int // an erased need has none, since there is no text to check by
	Criteria  int   // how many there are, or were before an erasure
}

// AllPassed reports whether there are criteria, and each has passed since the delivery.
func (t Tally) AllPassed() bool { return t.Criteria > 0 && len(t.Passed) == t.Criteria }

func (h *Handoff) tally(checks []Check) Tally {
	t := Tally{Passed: []int{}, Failed: []int{}, Unchecked: []int{}, Criteria: len(h.Criteria) + h.ErasedCriteria}
	from := h.checksCountFrom()
	for _, check := range checks {
		if from == "" || check.At < from {
			t.Early = append(t.Early, check)
		} else {
			t.Counted = append(t.Counted, check)
		}
	}
	for n := 1; n <= t.Criteria; n++ {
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
