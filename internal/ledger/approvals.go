package ledger

import (
	"handoffd/internal/audit"
	"handoffd/internal/handoff"
	"handoffd/store"
)

// ApprovalDetail is the detail of every event about an approval.
type ApprovalDetail struct {
	ID     string       `json:"approval_id"`
	Action string       `json:"action"`
	Risk   handoff.Risk `json:"risk"`
}

// SaveApproval stores an approval, with the event that says what happened to it.
func (a Author) SaveApproval(tx *store.Tx, kind audit.Kind, approval *handoff.Approval) error {
	if err := tx.SaveApproval(approval); err != nil {
		return err
	}
	detail := ApprovalDetail{ID: approval.ID, Action: approval.Action, Risk: approval.Risk}
	return a.EmitAbout(tx, approval.Account, string(approval.Ref), kind, detail)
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
