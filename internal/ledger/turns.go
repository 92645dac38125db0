package ledger

import (
	"cmp"

	"handoffd/internal/audit"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/store"
)

// AnnounceTurn logs, once, that a person is now due to give h's verdict or to withdraw it.
func (a Author) AnnounceTurn(tx *store.Tx, h *handoff.Handoff) error {
	standing, err := tx.Standing(h, a.Now())
	if err != nil || standing.Turn != handoff.PersonsTurn {
		return err
	}
	due := store.EventFilter{Ref: h.Ref()}
	switch {
	case standing.Situation == handoff.ToWithdraw:
		due.Kind = audit.WithdrawalDue
		due.Since = h.UnneededAt // it may have been needed again in between
	case standing.Situation == handoff.VerdictDue && len(standing.Checks.Counted) > 0:
		due.Kind = audit.VerdictDue // with nothing to check, the delivery was that news
	default:
		return nil
	}
	announced, err := tx.Events(due, 1)
	if err != nil || len(announced) > 0 {
		return err
	}
	return a.About(h).Emit(tx, due.Kind, nil)
}

// AnnounceFreeSlot tells of a freed slot to each of the account's needs that
// waits for one.
func (a Author) AnnounceFreeSlot(tx *store.Tx, account string) error {
	now := a.Now()
	refused, err := tx.Live(account)
	if err != nil {
		return err
	}
	for i := range refused {
		h := &refused[i]
		standing, err := tx.Standing(h, now)
		if err != nil {
			return err
		}
		if !standing.AwaitsSlot() {
			continue
		}
		if err := a.Edit(tx, h, func(null.Time) []handoff.Change { return Changed(audit.SlotFree, nil) }); err != nil {
			return err
		}
	}
	return nil
}

// RecordCheck makes check the latest of its criterion.
func (a Author) RecordCheck(tx *store.Tx, h *handoff.Handoff, check handoff.Check) error {
	if err := cmp.Or(tx.SetCheck(h.Ref(), check), a.About(h).Emit(tx, audit.CheckRecorded, check)); err != nil {
		return err
	}
	return a.AnnounceTurn(tx, h)
}
