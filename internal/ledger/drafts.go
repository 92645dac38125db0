package ledger

import (
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/store"
)

// voidDraftsAfter withdraws the drafts of h's need, if an edit has left the service with it, or possibly so.
func (a Author) voidDraftsAfter(tx *store.Tx, before, h *handoff.Handoff) error {
	gotID := before.ID == "" && h.ID != ""
	lostAnswer := before.State != handoff.Unconfirmed && h.State == handoff.Unconfirmed
	if h.NeedDigest == "" || !gotID && !lostAnswer {
		return nil
	}
	// Allowing a duplicate is how a need with a lost answer is filed again, so only an id ends that.
	if err := a.voidDraftsOf(tx, h, gotID); err != nil {
		return err
	}
	return a.voidDraftsLike(tx, h)
}

// VoidRepeatingDrafts withdraws the drafts that repeat one of the account's open needs without meaning to.
// A merge can bring the two together.
func (a Author) VoidRepeatingDrafts(tx *store.Tx, account string) error {
	open, err := tx.OpenNeeds(account)
	if err != nil {
		return err
	}
	for i := range open {
		if open[i].State == handoff.Sending { // its outcome decides
			continue
		}
		if err := a.voidDraftsOf(tx, &open[i], false); err != nil {
			return err
		}
	}
	return nil
}

// voidDraftsOf withdraws the approvals to file h's need. Those that allow a duplicate stay, unless all is set.
func (a Author) voidDraftsOf(tx *store.Tx, h *handoff.Handoff, all bool) error {
	approvals, err := a.approvalsToRepeat(tx, h)
	if err != nil {
		return err
	}
	for _, approval := range approvals {
		if approval.AllowsDuplicate() && !all {
			continue
		}
		if err := a.voidAsDuplicate(tx, &approval, h); err != nil {
			return err
		}
	}
	return nil
}

// approvalsToRepeat returns the open approvals that ask to file the same need as h.
func (a Author) approvalsToRepeat(tx *store.Tx, h *handoff.Handoff) ([]handoff.Approval, error) {
	same, err := tx.Same(h.Account, h.NeedDigest)
	if err != nil {
		return nil, err
	}
	var open []handoff.Approval
	for _, draft := range same {
		if draft.MaskedDigest != h.MaskedDigest {
			continue
		}
		approvals, err := tx.ApprovalsAbout(draft.Ref())
		if err != nil {
			return nil, err
		}
		for _, approval := range approvals {
			if approval.Action == handoff.FilingAction && approval.OpenAt(a.Now()) {
				open = append(open, approval)
			}
		}
	}
	return open, nil
}

// voidAsDuplicate withdraws an approval, and gives its draft's notes to the need that it repeats.
func (a Author) voidAsDuplicate(tx *store.Tx, approval *handoff.Approval, filed *handoff.Handoff) error {
	if string(approval.Ref) != filed.Ref() {
		local, err := tx.Local(handoff.ParseRef(string(approval.Ref)))
		if err != nil {
			return err
		}
		if _, err := AddNotes(tx, filed, string(local.Notes)); err != nil { // if they do not fit, the draft has them
			return err
		}
	}
	approval.Outcome = handoff.OutcomeDuplicate
	approval.OutcomeRef = null.Text(filed.Ref())
	return a.Void(tx, approval)
}
