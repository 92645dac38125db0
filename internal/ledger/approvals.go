package ledger

import (
	"handoffd/internal/audit"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/store"
)

// ApprovalDetail is the detail of every event about an approval.
type ApprovalDetail struct {
	ID     string       `json:"approval_id"`
	Action string       `json:"action"`
	Risk   handoff.Risk `json:"risk"`
}

// SaveApproval stores an approval, with the event that says what happened to it.
// That is no news if whoever asked is there to see it.
func (a Author) SaveApproval(tx *store.Tx, kind audit.Kind, approval *handoff.Approval) error {
	if err := tx.SaveApproval(approval); err != nil {
		return err
	}
	detail := ApprovalDetail{ID: approval.ID, Action: approval.Action, Risk: approval.Risk}
	if approval.Unheard {
		return a.EmitAbout(tx, approval.Account, string(approval.Ref), kind, detail)
	}
	a.Account = approval.Account
	a.Ref = string(approval.Ref)
	return a.Emit(tx, kind, detail)
}

// VoidWaitingFilings withdraws the account's filings that wait, because they were judged by facts that have changed.
func (a Author) VoidWaitingFilings(tx *store.Tx, account, why string) error {
	waiting, err := tx.WaitingFilings(account, a.Now())
	if err != nil {
		return err
	}
	for _, approval := range waiting {
		approval.Failure = null.Text(why)
		if err := a.Void(tx, &approval); err != nil {
			return err
		}
	}
	return nil
}

// Void ends an approval that could still be used.
func (a Author) Void(tx *store.Tx, approval *handoff.Approval) error {
	if approval.State != handoff.Requested && approval.State != handoff.Granted {
		return nil
	}
	approval.State = handoff.Void
	approval.Challenge = ""
	return a.SaveApproval(tx, audit.ApprovalVoided, approval)
}

// FilingFailed gives the author's approval, if it has one, the failure that left h as it is.
// A need that never left does not spend it. The event of that failure names the approval.
func (a Author) FilingFailed(tx *store.Tx, h *handoff.Handoff, failure handoff.Failure) error {
	approval, err := tx.Approval(a.Approval)
	if err != nil || approval == nil || approval.State != handoff.Used {
		return err
	}
	if h.ErasedAt != "" {
		failure.Message = ""
	}
	switch {
	case h.State == handoff.NotSent && h.ErasedAt == "":
		approval.Postpone(failure, a.Now())
	case h.State == handoff.NotSent:
		approval.Fail(handoff.OutcomeFailed, failure)
	case h.State == handoff.Rejected:
		approval.Fail(handoff.OutcomeRefused, failure)
	default: // it may exist, so the handoff has the last word on the outcome
		approval.Fail(handoff.OutcomeDone, failure)
	}
	return tx.SaveApproval(approval)
}

// VoidFiling withdraws the approval under which h could still be sent, as the caller's own act.
func (a Author) VoidFiling(tx *store.Tx, h *handoff.Handoff) error {
	approval, err := tx.LastFilingApproval(h.Ref())
	if approval == nil {
		return err
	}
	approval.Unheard = false
	return a.Void(tx, approval)
}
