package action

import (
	"handoffd/internal/audit"
	"handoffd/internal/handoff"
	"handoffd/internal/ledger"
	"handoffd/internal/null"
	"handoffd/store"
)

// DenyInput is the input of deny.
type DenyInput struct {
	ID     string `json:"approval_id" is:"required lower"`
	Reason string `json:"reason,omitempty" range:"0,500" desc:"Why, for the agent to read"`
}

// Deny is the capability deny.
var Deny = Change(Capability{
	Name:  "deny",
	Title: "Deny a waiting action",
	Purpose: "Refuse an approval, or take back one that has not been used. " +
		"The same call, or the same need with any deadline, is then refused for 24 hours.",
	Command: "deny",
	Risk:    handoff.Forbidden,
	Scope:   PersonOnly,
	Effects: Effects{Undo: "Approving it after all overrules the denial."},
}, runDeny)

// runDeny denies an approval. If it is denied already, only a new reason changes anything.
func runDeny(c *Env, tx *store.Tx, in *DenyInput) (plan Plan[Decided], err error) {
	a, err := c.findApproval(tx, in.ID)
	if err != nil {
		return plan, err
	}
	if a.State != handoff.Denied && !a.OpenAt(c.Now()) {
		return plan, c.tooLate(tx, a, "denied")
	}
	h, err := tx.HandoffByRef(a.Ref)
	reason := null.Text(in.Reason)
	if h != nil && h.ErasedAt != "" {
		reason = ""
	}
	plan.Apply = func(by ledger.Author) (Decided, error) {
		if a.State != handoff.Denied || reason != "" && reason != a.DenialReason {
			a.DenialReason = reason
			a.ExpiresAt = c.Now().Add(handoff.ApprovalLife)
			if err := c.decide(tx, by, a, handoff.Denied, audit.ApprovalDenied); err != nil {
				return Decided{}, err
			}
		}
		return c.decided(tx, a)
	}
	return plan, err
}
