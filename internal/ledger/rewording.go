package ledger

import (
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/internal/similar"
	"handoffd/store"
)

// InheritNotes gives h, which is about to be sent, the notes of the unfiled needs that it probably rewords.
func (a Author) InheritNotes(tx *store.Tx, h *handoff.Handoff) error {
	now := a.Now()
	unfiled, err := tx.Unfiled(h.Account, now)
	if err != nil {
		return err
	}
	for i := range unfiled {
		earlier := &unfiled[i]
		standing, err := tx.Standing(earlier, now)
		if err != nil {
			return err
		}
		if !earlier.IsProbablyRewordedBy(h, standing) || earlier.InOtherProject(string(h.Project)) {
			continue
		}
		local, err := tx.Local(earlier.Num)
		if err != nil {
			return err
		}
		if local.Notes == "" {
			continue
		}
		notes := "From " + earlier.Ref() + ", which was not filed:\n" + string(local.Notes)
		if _, err := AddNotes(tx, h, notes); err != nil { // if they do not fit, the earlier need has them
			return err
		}
	}
	return nil
}

// voidDraftsLike withdraws the approvals to file a need that filed may repeat, since the duplicate
// check would stop them. Only the agent can answer that, so it becomes its turn.
func (a Author) voidDraftsLike(tx *store.Tx, filed *handoff.Handoff) error {
	for _, state := range []handoff.ApprovalState{handoff.Requested, handoff.Granted} {
		approvals, err := tx.Approvals(filed.Account, state, a.Now(), store.NoLimit)
		if err != nil {
			return err
		}
		for i := range approvals {
			if err := a.voidIfLike(tx, &approvals[i], filed); err != nil {
				return err
			}
		}
	}
	return nil
}

func (a Author) voidIfLike(tx *store.Tx, approval *handoff.Approval, filed *handoff.Handoff) error {
	if approval.Action != handoff.FilingAction || approval.AllowsDuplicate() || approval.IsDistinctFrom(filed) {
		return nil
	}
	draft, err := tx.HandoffByRef(approval.Ref)
	if err != nil || draft == nil {
		return err
	}
	if similar.Analyse(string(draft.Summary)).Unrelated(similar.Analyse(string(filed.Summary))) {
		return nil
	}
	approval.OutcomeRef = null.Text(filed.Ref())
	if err := a.Void(tx, approval); err != nil {
		return err
	}
	return a.Edit(tx, draft, func(null.Time) []handoff.Change {
		draft.Unread = true
		return nil
	})
}
