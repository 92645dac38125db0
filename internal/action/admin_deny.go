package action

import (
	"handoffd/internal/audit"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/store"
)

// DenyInput is the input of deny.
type DenyInput struct {
	ID     string `json:"approval_id" is:"required lower"`
	Reason string `json:"reason,omitempty" range:"0,500" desc:"Why, for the agent to read"`
}

func deny() *Capability {
	return define(Capability{
		Name:  "deny",
		Title: "Deny a waiting action",
		Purpose: "Refuse an approval, or take back one that has not been used. " +
			"The same call, or the same need with any deadline, is then refused for 24 hours.",
		Command: "deny",
		Risk:    handoff.Forbidden,
		Scope:   PersonOnly,
		Effects: changesLocally("Approving it after all overrules the denial."),
		Errors:  []errcode.Code{errcode.NotFound, errcode.PermissionDenied},
	}, runDeny)
}

func runDeny(c *call, in *DenyInput) (out Decided, err error) {
	err = c.commit(func(tx *store.Tx) error {
		a, err := c.findApproval(tx, in.ID)
		if err != nil {
			return err
		}
		if err := c.recordDenial(tx, a, null.Text(in.Reason)); err != nil {
			return err
		}
		out, err = c.decided(tx, a)
		return err
	})
	return out, err
}

// recordDenial denies a. If it is denied already, only a new reason changes anything.
func (c *call) recordDenial(tx *store.Tx, a *handoff.Approval, reason null.Text) error {
	h, err := tx.HandoffByRef(a.Ref)
	if err != nil {
		return err
	}
	if h != nil && h.ErasedAt != "" {
		reason = ""
	}
	switch a.StateAt(c.now()) {
	case handoff.Requested, handoff.Granted:
	case handoff.Denied:
		if reason == "" || reason == a.DenialReason {
			return nil
		}
	default:
		return c.notOpen(tx, a, "denied")
	}
	a.DenialReason = reason
	a.ExpiresAt = c.now().Add(handoff.ApprovalLife)
	return c.decide(tx, a, handoff.Denied, audit.ApprovalDenied)
}
