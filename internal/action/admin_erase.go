package action

import (
	"errors"
	"fmt"

	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/proof"
	"handoffd/store"
)

// EraseInput is the input of erase.
type EraseInput struct {
	ID  string `json:"handoff_id,omitempty" is:"lower" desc:"Ref or UUID"`
	Seq int    `json:"seq,omitempty" range:"1,2147483647" desc:"Erase this one event's detail instead"`

	NearCopies bool `json:"near_copies,omitempty" desc:"Also erase the other events that share much of the text"`
	DryRun     bool `json:"dry_run,omitempty" desc:"Only list what else shares the text"`
}

func (in *EraseInput) check(*call) []errcode.Problem {
	if (in.ID == "") == (in.Seq == 0) {
		return []errcode.Problem{{Field: "handoff_id", Message: "or seq must be given, and not both"}}
	}
	return checkID("handoff_id", &in.ID)
}

func erase() *Capability {
	effects := changesLocally("Not possible.")
	effects.Replaces = true
	effects.Outside = "None: ConnexAgents, backups and exports keep their copies."
	return define(Capability{
		Name:    "erase",
		Title:   "Erase a need's text for good",
		Command: "erase",
		Purpose: "Remove a need's text, notes, checks and verdict from the database and its log, " +
			"or one other event's detail. The log still verifies, and the handoff is still watched.",
		Risk:    handoff.Forbidden,
		Scope:   PersonOnly,
		Effects: effects,
		Errors:  []errcode.Code{errcode.NotFound},
	}, runErase)
}

func runErase(c *call, in *EraseInput) (proof.Erasure, error) {
	if in.ID != "" {
		err := c.store.Read(func(tx *store.Tx) error {
			_, err := c.find(tx, in.ID) // which sets c.ref
			return err
		})
		if err != nil {
			return proof.Erasure{}, err
		}
	}
	erasure, err := proof.Erase(c.store, proof.EraseOptions{
		Ref:        c.ref,
		Seq:        int64(in.Seq),
		NearCopies: in.NearCopies,
		DryRun:     in.DryRun,
		Author:     c.author(),
		Write:      c.commit,
	})
	if unscrubbed, ok := errors.AsType[*proof.ScrubError](err); ok {
		return erasure, scrubFailure(c, unscrubbed, erasure.NearCopies)
	}
	return erasure, err
}

// scrubFailure also names the near copies that are left, since a second run has no text to find them by.
func scrubFailure(c *call, err *proof.ScrubError, left []proof.NearCopy) error {
	hint := "Close that program, such as a sqlite3 shell in a transaction."
	if !errors.Is(err, store.ErrInUse) {
		hint = c.asError(err.Err).Hint
	}
	hint += " Then run the same erase again."
	if len(left) > 0 {
		hint += fmt.Sprintf(" Much of the text is also in the events %v.", proof.SeqsOf(left))
	}
	return errcode.New(errcode.StorageUnavailable, hint, "%s", err)
}
