package tracking

import (
	"errors"

	"handoffd/internal/action"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/store"
)

// SettleInput is the input of settle.
type SettleInput struct {
	action.Target
	Charged string `json:"charged,omitempty" desc:"What was charged, such as 99 or 49,50; 0 if it was withdrawn or waived"`
	Undo    bool   `json:"undo,omitempty" desc:"Take the settlement back"`

	charge handoff.Price
}

// Check implements action.Checker.
func (in *SettleInput) Check(c *action.Env) []errcode.Problem {
	problems := in.Target.Check(c)
	var err error
	switch {
	case in.Undo == (in.Charged != ""):
		err = errors.New("must be given, such as --charged 99, unless --undo is")
	case !in.Undo:
		in.charge, err = handoff.ParsePrice(in.Charged, c.Settings.Price.Currency)
	}
	if err != nil {
		problems = append(problems, errcode.Problem{Field: "charged", Message: err.Error()})
	}
	return problems
}

// Settle is the capability settle.
var Settle = action.Change(action.Capability{
	Name:  "settle",
	Title: "Record how a handoff really ended",
	Purpose: "Record what was charged. The handoff is then nobody's turn, is not open and is not polled. " +
		"It ends a dispute or a withdrawal, and is optional after an ordinary conclusion.",
	Command: "settle",
	Risk:    handoff.Forbidden,
	Scope:   action.PersonOnly,
	Effects: action.Effects{Undo: "Undoing it resumes the watch."},
}, runSettle)

func runSettle(c *action.Env, tx *store.Tx, in *SettleInput) (plan action.Plan[Updated], err error) {
	h, err := c.Find(tx, in.ID)
	switch {
	case err != nil:
		return plan, err
	case !h.State.Filed() && h.State != handoff.Unconfirmed:
		return plan, errcode.New(errcode.InvalidInput, "", "%s is %s, so there is nothing to settle", h.Ref(), h.State)
	case in.charge == h.Charge():
		return planChange(c, tx, h, "", nil), nil
	case in.Undo:
		return planChange(c, tx, h, "settlement", func(null.Time) []handoff.Change { return h.Unsettle() }), nil
	}
	settle := func(now null.Time) []handoff.Change { return h.Settle(in.charge, now) }
	return planChange(c, tx, h, "settlement", settle), nil
}
