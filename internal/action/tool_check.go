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
	Ref       string        `json:"ref"`
	Check     handoff.Check `json:"check"`
	Unchecked []int         `json:"unchecked" desc:"The criteria with no check yet"`
	Failed    []int         `json:"failed" desc:"The criteria whose latest check failed"`
	Warnings  []string      `json:"warnings" desc:"The fields in which a secret was masked"`
	Note      string        `json:"note,omitempty"`
	NextStep  string        `json:"next_step"`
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
		checks, err := tx.Checks(h.Ref())
		if err != nil {
			return err
		}
		unchecked, failed := outstanding(h, checks)
		out = Checked{
			Ref:       h.Ref(),
			Check:     check,
			Unchecked: unchecked,
			Failed:    failed,
			Warnings:  append([]string{}, c.args.Masked...),
			Note:      c.args.MaskingNote(),
			NextStep:  afterChecks(unchecked, failed),
		}
		return c.author().Emit(tx, audit.CheckRecorded, check)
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

// outstanding returns the positions of the criteria that have no check, and of those whose check failed.
func outstanding(h *handoff.Handoff, checks []handoff.Check) (unchecked, failed []int) {
	unchecked = []int{}
	failed = []int{}
	for n := 1; n <= len(h.Criteria); n++ {
		i := slices.IndexFunc(checks, func(c handoff.Check) bool { return c.Criterion == n })
		switch {
		case i < 0:
			unchecked = append(unchecked, n)
		case !checks[i].Passed:
			failed = append(failed, n)
		}
	}
	return unchecked, failed
}

// afterChecks words the next step.
func afterChecks(unchecked, failed []int) string {
	const verdict = "a person gives the verdict at ConnexAgents, since no route takes it."
	switch {
	case len(unchecked) > 0:
		return fmt.Sprintf("Replay the failed call with your own keys, and record_check each of the criteria %v. "+
			"Then %s", unchecked, verdict)
	case len(failed) > 0:
		return fmt.Sprintf("The criteria %v failed. Report that: %s", failed, verdict)
	}
	return "Every criterion passed. Report that: " + verdict
}
