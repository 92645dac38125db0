package tracking

import (
	"cmp"
	"fmt"
	"slices"

	"handoffd/internal/action"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/ledger"
	"handoffd/internal/null"
	"handoffd/store"
)

// MaxEvidence is the most characters in a check's evidence.
const MaxEvidence = 4000

// CheckInput is the input of record_check.
type CheckInput struct {
	action.Target
	Criterion int    `json:"criterion" is:"required" range:"1,20" desc:"Which criterion, counting from 1"`
	Passed    bool   `json:"passed" is:"required"`
	Evidence  string `json:"evidence,omitempty" range:"0,4000" desc:"What you ran and what came back"`
}

// Checked is the result of record_check.
type Checked struct {
	Ref       string     `json:"ref"`
	Check     ShownCheck `json:"check"`
	Unchecked []int      `json:"unchecked" desc:"The criteria with no check since the delivery"`
	Failed    []int      `json:"failed" desc:"The criteria whose latest check failed"`
	Warnings  []string   `json:"warnings" desc:"The fields in which a secret was masked"`
	Note      string     `json:"note,omitempty"`
	NextStep  string     `json:"next_step"`
	Position
}

// RecordCheck is the capability record_check.
var RecordCheck = action.Change(action.Capability{
	Name:  "record_check",
	Title: "Record a check of one criterion",
	Purpose: "After you replay the failed call, record whether one acceptance criterion passed. " +
		"Local: runs and sends nothing.",
	Command: "check",
	Tool:    true,
	Risk:    handoff.Medium,
	Raised:  "when it may end a dispute",
	Scope:   action.OwnAccount,
	Effects: action.Effects{
		Undo: "A later check of the criterion replaces it. Both stay in the log.",
		Adds: true,
	},
}, runRecordCheck)

func runRecordCheck(c *action.Env, tx *store.Tx, in *CheckInput) (plan action.Plan[Checked], err error) {
	h, err := c.Find(tx, in.ID)
	if err != nil {
		return plan, err
	}
	check := handoff.Check{
		Criterion: in.Criterion,
		Passed:    in.Passed,
		Evidence:  null.Text(in.Evidence),
		Actor:     null.Text(c.Actor),
		At:        c.Now(),
	}
	before, err := tx.Standing(h, c.Now())
	if in.Passed && slices.Contains(before.Checks.Failed, in.Criterion) {
		plan.Ask = mayEndDispute(c, before)
	}
	plan.Apply = func(by ledger.Author) (_ Checked, err error) {
		if !in.Passed && h.ArchivedAt != "" { // or a dispute could be nobody's turn
			err = by.SetArchived(tx, h, false, c.Settings.Schedule)
		}
		if err := cmp.Or(err, by.RecordCheck(tx, h, check)); err != nil {
			return Checked{}, err
		}
		g, err := glimpse(c, tx, h)
		tally := g.Standing.Checks
		out := Checked{
			Ref:       h.Ref(),
			Check:     ShownCheck{Check: check, BeforeDelivery: slices.Contains(tally.Early, check)},
			Unchecked: tally.Unchecked,
			Failed:    tally.Failed,
			Warnings:  append([]string{}, c.Args.Masked...),
			Note:      c.Args.MaskingNote(),
			NextStep:  g.Standing.Advice(),
			Position:  g.Position,
		}
		if out.Check.BeforeDelivery {
			out.Note = handoff.Sentences("No delivery is on record yet, so this check does not count. "+
				"If there has been one, get_handoff_status says what is left to check.", out.Note)
		}
		return out, err
	}
	return plan, cmp.Or(err, Checkable(h, in.Criterion))
}

// mayEndDispute says why a person must approve a change that sets a failed check aside, if one must.
func mayEndDispute(c *action.Env, s handoff.Standing) string {
	if c.Person || !s.Conflict || s.Situation == handoff.Settled {
		return ""
	}
	return "It may end a dispute."
}

// Checkable says whether a handoff has the criterion to be checked.
func Checkable(h *handoff.Handoff, criterion int) error {
	if len(h.Criteria) == 0 {
		return errcode.InvalidField("criterion",
			"cannot be checked: "+h.Ref()+" has no criteria here, because it was filed elsewhere or erased")
	}
	if criterion < 1 || criterion > len(h.Criteria) {
		return errcode.InvalidField("criterion", fmt.Sprintf("must be 1 to %d for %s", len(h.Criteria), h.Ref()))
	}
	return nil
}
