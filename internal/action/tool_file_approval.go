package action

import (
	"fmt"
	"slices"
	"strings"

	"handoffd/internal/handoff"
	"handoffd/internal/ledger"
	"handoffd/store"
)

// approvalKey is the need itself, so that no other deadline, notes, project or
// answer to the duplicate check gets round a denial or asks a person twice.
func (in *FileInput) approvalKey() []byte { return []byte(in.need.Digest() + in.maskedDigest) }

// replaces reports whether the two calls disagree on whether a duplicate is wanted.
func (in *FileInput) replaces(approved any) bool {
	return in.AllowDuplicate != approved.(*FileInput).AllowDuplicate
}

// amend gives the draft this call's notes, and its approval this call's distinct_from.
// What would be sent stays as it is, since a person may be reading it.
func (in *FileInput) amend(c *call, tx *store.Tx, approved any) error {
	earlier := approved.(*FileInput)
	for _, id := range in.DistinctFrom {
		if !slices.Contains(earlier.DistinctFrom, id) {
			earlier.DistinctFrom = append(earlier.DistinctFrom, id)
		}
	}
	earlier.DistinctFrom = earlier.DistinctFrom[max(0, len(earlier.DistinctFrom)-mostDistinct):]
	if earlier.Deadline != string(in.need.Deadline) {
		c.approvalNote = "It keeps the deadline first asked for, " + earlier.Deadline + "."
	}
	draft, err := c.find(tx, c.ref)
	if err != nil {
		return err
	}
	if in.Notes == earlier.Notes {
		return nil
	}
	full, err := ledger.AddNotes(tx, draft, in.Notes)
	if full {
		return notesFull(draft)
	}
	earlier.Notes = "" // the draft has them, and sending it must not add them after the newer ones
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
	reason := fmt.Sprintf("This account has reached its monthly_limit of filings, which is %d.", *limit)
	if filed >= *limit && !strings.Contains(c.reason, reason) {
		c.raise(sentences(c.reason, reason))
	}
	return nil
}
