package ledger

import (
	"handoffd/internal/audit"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/store"
)

// SetArchived archives or restores h, and plans its polls accordingly.
func (a Author) SetArchived(tx *store.Tx, h *handoff.Handoff, archived bool, schedule handoff.Schedule) error {
	if archived {
		if err := a.VoidFiling(tx, h); err != nil {
			return err
		}
	}
	return a.Edit(tx, h, func(now null.Time) []handoff.Change {
		kind := audit.Restored
		h.ArchivedAt = ""
		if archived {
			kind = audit.Archived
			h.ArchivedAt = now
		}
		h.Plan(now, schedule)
		if h.PollAt != "" && !h.Held(now) {
			h.PollAt = now // nothing watched it while it was archived
		}
		return Changed(kind, nil)
	})
}

// ArchiveCopies hides the handoffs that were tracked by id and have turned out to be known already.
func (a Author) ArchiveCopies(tx *store.Tx, account string, schedule handoff.Schedule) error {
	copies, err := tx.Copies(account)
	if err != nil {
		return err
	}
	for _, h := range copies {
		if err := a.SetArchived(tx, &h, true, schedule); err != nil {
			return err
		}
	}
	return nil
}
