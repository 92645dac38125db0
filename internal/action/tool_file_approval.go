package action

import (
	"fmt"

	"handoffd/internal/handoff"
	"handoffd/internal/ledger"
	"handoffd/store"
)

// approvalKey is the need itself, so that no other deadline, notes, project or
// answer to the duplicate check gets round a denial or asks a person twice.
func (in *FileInput) approvalKey() []byte { return []byte(in.need.Digest()) }

// amend gives the draft this call's notes. What would be sent stays as it is, since a person may be reading it.
func (in *FileInput) amend(c *call, tx *store.Tx) error {
	draft, err := c.find(tx, c.ref)
	if err != nil {
		return err
	}
	if draft.Deadline != in.need.Deadline {
		c.approvalNote = "It keeps the deadline first asked for, " + string(draft.Deadline) + "."
	}
	full, err := ledger.AddNotes(tx, draft, in.Notes)
	if full {
		return notesFull(draft)
	}
	return err
}

// raiseIfOverLimit asks for a person once the account has used up its monthly_limit.
func (c *call) raiseIfOverLimit(tx *store.Tx) error {
	limit := c.settings.MonthlyLimit
	if limit == nil {
		return nil
	}
	from, until := handoff.MonthOf(c.now())
	filed, err := tx.CountFilings(c.account, from, until)
	if err != nil {
		return err
	}
	if filed >= *limit {
		c.raise(fmt.Sprintf("This account has reached its monthly_limit of filings, which is %d.", *limit))
	}
	return nil
}
