package action

import (
	"encoding/json"

	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/store"
)

// Decided is the result of approve and deny. Deciding the same again gives the same.
type Decided struct {
	ID    string                `json:"approval_id"`
	State handoff.ApprovalState `json:"state" desc:"An approval is granted until its action has run, and then used; or it is denied or void"`
	Ref   null.Text             `json:"ref"`
	handoff.Fate
	Warnings []string        `json:"warnings,omitempty" desc:"The fields in which a secret was masked"`
	Result   json.RawMessage `json:"result,omitempty" desc:"The action's result, if this call ran it"`
	Error    *errcode.Error  `json:"error,omitempty" desc:"The action's error, if it failed"`
}

// Failed reports whether the approved action failed.
func (d Decided) Failed() bool { return d.Error != nil }

func (c *call) decided(tx *store.Tx, a *handoff.Approval) (Decided, error) {
	q, err := c.question(tx, a)
	if err != nil {
		return Decided{}, err
	}
	out := Decided{ID: a.ID, State: q.State, Ref: q.Fate.Ref, Fate: q.Fate, Warnings: c.args.Masked}
	if q.Failed() {
		out.Error = &errcode.Error{Code: errcode.Code(a.FailureCode), Message: string(a.Failure), Hint: q.Next}
		if a.FailureCode == "" { // no process was left to record one
			out.Error.Code = errcode.OutcomeUnknown
		}
		if a.Failure == "" {
			out.Error.Message = q.Note
		}
	}
	return out, nil
}

// notOpen is the error for a decision that comes too late.
func (c *call) notOpen(tx *store.Tx, a *handoff.Approval, wanted string) error {
	q, err := c.question(tx, a)
	if err != nil {
		return err
	}
	hint := q.Next
	if hint == "" {
		hint = "`handoffd approvals` lists what still waits."
	}
	e := errcode.New(errcode.PermissionDenied, hint,
		"%s can no longer be %s. %s", a.ID, wanted, sentences(q.Note, q.Decision))
	e.ApprovalID = a.ID
	return e
}
