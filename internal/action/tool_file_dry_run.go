package action

import (
	"errors"

	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/store"
)

// A DryRun says what a filing would do.
type DryRun struct {
	Body      handoff.Need       `json:"body" desc:"Exactly what would be sent"`
	Outcome   string             `json:"outcome" enum:"would_send duplicate possible_duplicate outcome_unknown confirmation_required permission_denied"`
	Duplicate *Brief             `json:"duplicate" desc:"The open need that it repeats, or else the closest of those that it may repeat"`
	Open      []errcode.OpenNeed `json:"open,omitempty" desc:"The open needs that it may repeat"`
}

func (c *call) dryRun(in *FileInput) (Filing, error) {
	out := Filing{
		Status:   "dry_run",
		Warnings: append([]string{}, c.args.Masked...),
		Note:     c.args.MaskingNote(),
		DryRun:   &DryRun{Body: in.need, Outcome: "would_send"},
	}
	err := c.store.Read(func(tx *store.Tx) error {
		if err := c.addAdvice(tx, &out, in.need); err != nil {
			return err
		}
		found, err := c.checkDuplicates(tx, in)
		if err != nil {
			return err
		}
		if found.Open == nil {
			return c.predictApproval(tx, &out)
		}
		c.about(found.Open)
		brief, err := c.brief(tx, found.Open)
		if err != nil {
			return err
		}
		out.DryRun.Duplicate = &brief
		out.DryRun.Outcome = "duplicate"
		if objection, ok := errors.AsType[*errcode.Error](found.Objection); ok {
			out.DryRun.Outcome = string(objection.Code)
			out.DryRun.Open = objection.Open
			out.Note = sentences(out.Note, objection.Hint)
		}
		return nil
	})
	return out, err
}

// predictApproval tells a dry run whether the filing would wait for a person, or has been denied by one.
func (c *call) predictApproval(tx *store.Tx, out *Filing) error {
	if err := c.raiseIfOverLimit(tx); err != nil {
		return err
	}
	earlier, _, err := c.earlierApproval(tx)
	if err != nil || earlier == nil && !c.risk.Gated() {
		return err
	}
	if earlier != nil && earlier.State == handoff.Denied {
		denial := unapproved(earlier)
		out.DryRun.Outcome = string(denial.Code)
		out.Note = sentences(out.Note, "Not allowed: "+denial.Message+".", denial.Hint)
		return nil
	}
	out.DryRun.Outcome = string(errcode.ConfirmationRequired)
	out.Note = sentences(out.Note, c.reason)
	return nil
}
