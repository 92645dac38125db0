package action

import (
	"cmp"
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
	Trouble  string          `json:"trouble,omitempty" desc:"Why no watcher may carry it out"`
	Warnings []string        `json:"warnings,omitempty" desc:"The fields in which a secret was masked"`
	Result   json.RawMessage `json:"result,omitempty" desc:"The action's result, if this call ran it"`
	Error    *errcode.Error  `json:"error,omitempty" desc:"The action's error, if it failed"`
}

// Failed reports whether the approved action failed.
func (d Decided) Failed() bool { return d.Error != nil }

func (c *Env) decided(tx *store.Tx, a *handoff.Approval) (Decided, error) {
	q, err := c.question(tx, a)
	if err != nil {
		return Decided{}, err
	}
	out := Decided{ID: a.ID, State: q.State, Ref: q.Fate.Ref, Fate: q.Fate, Trouble: q.Trouble, Warnings: c.Args.Masked}
	if q.Failed() {
		out.Error = &errcode.Error{
			Code:    cmp.Or(errcode.Code(a.FailureCode), errcode.OutcomeUnknown), // no process was left to record one
			Message: cmp.Or(string(a.Failure), q.Note),
			Hint:    q.Next,
		}
	}
	return out, nil
}

// tooLate is the error for a decision on an approval that has ended.
func (c *Env) tooLate(tx *store.Tx, a *handoff.Approval, wanted string) error {
	h, err := tx.HandoffByRef(a.Ref)
	fate := c.Fate(a, h)
	e := errcode.New(errcode.PermissionDenied, cmp.Or(fate.Next, "`handoffd approvals` lists what still waits."),
		"%s can no longer be %s. %s", a.ID, wanted, handoff.Sentences(fate.Note, fate.Decision))
	e.ApprovalID = a.ID
	return cmp.Or[error](err, e)
}
