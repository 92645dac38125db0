package action

import (
	"fmt"
	"slices"

	"handoffd/internal/audit"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/store"
)

// MaxEvidence is the most characters in a check's evidence.
const MaxEvidence = 4000

// CheckInput is the input of record_check.
type CheckInput struct {
	Target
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

func recordCheck() *Capability {
	effects := changesLocally("A later check of the criterion replaces it. Both stay in the log.")
	effects.Repeats = false
	return define(Capability{
		Name:  "record_check",
		Title: "Record a check of one criterion",
		Purpose: "After you replay the failed call, record whether one acceptance criterion passed. " +
			"Local: runs and sends nothing.",
		Command: "check",
		Tool:    true,
		Risk:    handoff.Medium,
		Scope:   OwnAccount,
		Effects: effects,
		Errors:  []errcode.Code{errcode.NotFound},
	}, runRecordCheck)
}

func runRecordCheck(c *call, in *CheckInput) (out Checked, err error) {
	err = c.commit(func(tx *store.Tx) error {
		h, err := c.find(tx, in.ID)
		if err != nil {
			return err
		}
		if err := Checkable(h.Ref(), h.Criteria, in.Criterion); err != nil {
			return err
		}
		check := handoff.Check{
			Criterion: in.Criterion,
			Passed:    in.Passed,
			Evidence:  null.Text(in.Evidence),
			Actor:     null.Text(c.Actor),
			At:        c.now(),
		}
		if err := tx.SetCheck(h.Ref(), check); err != nil {
			return err
		}
		s, err := tx.FullStanding(h, c.now())
		if err != nil {
			return err
		}
		early := slices.Contains(s.Checks.Early, check)
		out = Checked{
			Ref:       h.Ref(),
			Check:     ShownCheck{Check: check, BeforeDelivery: early},
			Unchecked: s.Checks.Unchecked,
			Failed:    s.Checks.Failed,
			Warnings:  append([]string{}, c.args.Masked...),
			Note:      c.args.MaskingNote(),
			NextStep:  s.Advice(),
			Position:  position(s),
		}
		if early {
			out.Note = sentences("No delivery is on record yet, so this check does not count. "+
				"If there has been one, get_handoff_status with refresh says what is left to check.", out.Note)
		}
		if err := c.author().Emit(tx, audit.CheckRecorded, check); err != nil {
			return err
		}
		if err := c.author().AnnounceTurn(tx, h); err != nil {
			return err
		}
		return c.noteShown(tx, h)
	})
	return out, err
}

// Checkable says whether a handoff with those criteria has the one to be checked.
func Checkable(ref string, criteria []string, criterion int) error {
	if len(criteria) == 0 {
		return errcode.InvalidField("criterion",
			"cannot be checked: "+ref+" has no criteria here, because it was filed elsewhere or erased")
	}
	if criterion < 1 || criterion > len(criteria) {
		return errcode.InvalidField("criterion", fmt.Sprintf("must be 1 to %d for %s", len(criteria), ref))
	}
	return nil
}
