package action

import (
	"handoffd/internal/audit"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/ledger"
	"handoffd/internal/null"
	"handoffd/store"
)

type unneededDetail struct {
	updateDetail
	Unneeded bool `json:"no_longer_needed"`
}

// setUnneeded marks h as no longer needed, or takes that back. A draft is then put to nobody, and never sent.
func (c *call) setUnneeded(tx *store.Tx, h *handoff.Handoff, unneeded bool) error {
	if unneeded && h.State == handoff.Concluded {
		return errcode.InvalidField("no_longer_needed",
			"cannot be set: "+h.Ref()+" is concluded, so there is nothing to withdraw")
	}
	standing, err := tx.Standing(h, c.now())
	if err != nil {
		return err
	}
	if unneeded && standing.Approval != nil {
		if err := c.author().Void(tx, standing.Approval); err != nil {
			return err
		}
	}
	detail := unneededDetail{updateDetail: updateDetail{Fields: []string{"no_longer_needed"}}, Unneeded: unneeded}
	return c.author().Edit(tx, h, func(now null.Time) []handoff.Change {
		h.SetUnneeded(unneeded, now)
		return ledger.Changed(audit.Updated, detail)
	})
}
