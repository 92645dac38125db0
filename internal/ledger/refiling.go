package ledger

import (
	"slices"

	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/store"
)

// MoveChecks keeps h's checks with their criteria, which need may have in another order.
// It reports whether it changed any.
func MoveChecks(tx *store.Tx, h *handoff.Handoff, need handoff.Need) (bool, error) {
	if h.Num == 0 || slices.Equal(h.Criteria, need.Criteria) {
		return false, nil
	}
	checks, err := tx.Checks(h.Ref())
	if err != nil || len(checks) == 0 {
		return false, err
	}
	return true, tx.ReplaceChecks(h.Ref(), handoff.MoveChecks(checks, h.Criteria, need.Criteria))
}

// DismissEarlierAttempts stops the next actions from asking for h's need to be filed under any other ref.
func (a Author) DismissEarlierAttempts(tx *store.Tx, h *handoff.Handoff) error {
	same, err := tx.Same(h.Account, h.NeedDigest)
	if err != nil {
		return err
	}
	for i := range same {
		earlier := &same[i]
		if !earlier.AwaitsRefiling(a.Now()) {
			continue
		}
		err := a.Edit(tx, earlier, func(null.Time) []handoff.Change {
			earlier.Dismissed = true
			earlier.Unread = false
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
