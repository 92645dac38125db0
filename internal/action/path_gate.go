package action

import (
	"cmp"
	"errors"
	"strings"

	"handoffd/internal/audit"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/store"
)

// errGated rolls back a change that needs an approval, and sends Run to get one.
var errGated = errors.New("needs approval")

// raise lifts the call's risk to high, for a reason found on the way.
func (c *call) raise(reason string) {
	if !strings.Contains(c.reason, reason) {
		c.reason = sentences(c.reason, reason)
	}
	if handoff.High.Above(c.risk) {
		c.risk = handoff.High
	}
}

// gate lets a transaction through if it needs nobody, or by using up the call's approval in it.
// A change goes by any live approval or denial of it, whatever its risk is now.
func (c *call) gate(tx *store.Tx) error {
	if c.cleared || c.risk == handoff.Forbidden {
		return nil
	}
	if c.approval == nil && c.capability.Effects.Changes {
		earlier, _, err := c.earlierApproval(tx)
		if err != nil {
			return err
		}
		if earlier != nil {
			return errGated
		}
	}
	if c.risk.Gated() && (c.approval == nil || c.risk.Above(c.approval.Risk)) {
		return errGated
	}
	if c.approval == nil {
		return nil
	}
	used, err := c.useApproval(tx, nil)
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
// A failure says why its action can never work.
func (c *call) useApproval(tx *store.Tx, failure *errcode.Error) (bool, error) {
	a, err := tx.Approval(c.approval.ID)
	if err != nil {
		return false, err
	}
	if a == nil || a.StateAt(c.now()) != handoff.Granted {
		return false, nil
	}
	a.Use()
	a.Unheard = c.carriedOut
	if failure != nil {
		a.Fail(handoff.OutcomeFailed, failureOf(failure))
	}
	c.cleared = true
	c.ref = cmp.Or(c.ref, string(a.Ref))
	return true, c.author().SaveApproval(tx, audit.ApprovalUsed, a)
}

// settleApproval deals with the approval of a call that ended without passing the gate.
// One that can never work is used up, and one that may yet is put off, so that neither is tried for ever.
func (c *call) settleApproval(tx *store.Tx, failure *errcode.Error) error {
	if c.approval == nil || c.cleared {
		return nil
	}
	if failure == nil || !failure.Transient() {
		_, err := c.useApproval(tx, failure)
		return err
	}
	a, err := tx.Approval(c.approval.ID)
	if err != nil || a == nil || a.State != handoff.Granted || failure.Code == errcode.Cancelled {
		return err
	}
	a.Postpone(failureOf(failure), c.now())
	return tx.SaveApproval(a)
}

func failureOf(e *errcode.Error) handoff.Failure {
	return handoff.Failure{Code: string(e.Code), Message: e.Message}
}
