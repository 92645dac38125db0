package action

import (
	"cmp"
	"errors"

	"handoffd/internal/audit"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/store"
)

// errGated rolls back a change that needs an approval, and sends Run to get one.
var errGated = errors.New("needs approval")

// raise lifts the call's risk to high, for a reason found on the way.
func (c *call) raise(reason string) {
	c.reason = reason
	if handoff.High.Above(c.risk) {
		c.risk = handoff.High
	}
}

// gate lets a transaction through if its risk needs nobody, or by using up the call's approval in it.
func (c *call) gate(tx *store.Tx) error {
	if c.cleared {
		return nil
	}
	if c.risk.Gated() && (c.approval == nil || c.risk.Above(c.approval.Risk)) {
		return errGated
	}
	if c.approval == nil {
		return nil
	}
	used, err := c.useApproval(tx)
	if err != nil {
		return err
	}
	if !used {
		e := errcode.New(errcode.PermissionDenied, "get_next_actions shows what came of it.",
			"approval %s has expired or has just been used", c.approval.ID)
		e.ApprovalID = c.approval.ID
		return e
	}
	return nil
}

// useApproval uses up the call's approval, and reports whether it was still there to be used.
func (c *call) useApproval(tx *store.Tx) (bool, error) {
	a, err := tx.Approval(c.approval.ID)
	if err != nil {
		return false, err
	}
	if a == nil || a.StateAt(c.now()) != handoff.Granted {
		return false, nil
	}
	a.State = handoff.Used
	c.cleared = true
	c.ref = cmp.Or(c.ref, string(a.Ref))
	return true, c.author().SaveApproval(tx, audit.ApprovalUsed, a)
}
