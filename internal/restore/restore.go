// Package restore writes backups, and puts one in the database's place without losing a need.
//
// A restore works on a draft, which is a copy of the backup. The draft takes over only if its log verifies, both as
// it came and after it has been given what the old database knew in addition. What had been erased is erased again.
//
// The old log cannot be continued: it has parted from the backup's, and may have
// holes. So each need's later changes are logged again, and its row follows from a replay of them.
package restore

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"

	"handoffd/internal/audit"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/ledger"
	"handoffd/internal/proof"
	"handoffd/store"
)

// Options describe one restore.
type Options struct {
	File       string // the backup; empty to start a new log
	Author     ledger.Author
	Schedule   handoff.Schedule
	ServiceURL string // for an account whose own is lost
}

// A Result says what a restore did.
type Result struct {
	File string `json:"file,omitempty"`
	Kept string `json:"kept,omitempty" desc:"The folder with the files that were replaced"`
	Report
}

// Run replaces the database. It fails with a *store.UnfitError, and changes nothing, if the backup will not do.
func Run(ctx context.Context, db *store.Store, o Options) (Result, error) {
	var result Result
	var err error
	if o.File != "" {
		result.File, err = filepath.Abs(o.File)
		if err != nil {
			return Result{}, err
		}
	}
	now := o.Author.Now().Time()
	result.Kept, err = db.Restore(result.File, now, func(draft *store.Store, old *store.Remains) error {
		result.Report, err = completeDraft(ctx, draft, old, o)
		return err
	})
	return result, err
}

// completeDraft makes a copy of a backup ready to take over from old.
func completeDraft(ctx context.Context, draft *store.Store, old *store.Remains, o Options) (Report, error) {
	if err := verifyDraft(ctx, draft, o.Author, "has a log that is not intact: "); err != nil {
		return Report{}, err
	}
	c := newCarrier(old, o)
	err := draft.Write(func(tx *store.Tx) error {
		shared, err := lastShared(tx)
		if err != nil {
			return err
		}
		c.backup = *cmp.Or(shared, &audit.Event{})
		if _, err := markAsBackup(tx, o.Author); err != nil {
			return err
		}
		return c.findErased(tx)
	})
	if err != nil {
		return Report{}, err
	}
	if err := c.eraseAgain(draft); err != nil {
		return Report{}, err
	}
	if err := draft.Write(c.carryOver); err != nil {
		return Report{}, err
	}
	return c.Report, verifyDraft(ctx, draft, o.Author, "cannot be joined with what has happened since: ")
}

// findErased lists the backup's needs that have been erased since.
func (c *carrier) findErased(tx *store.Tx) error {
	for _, n := range c.needs {
		h, _, err := n.counterpart(tx)
		if err != nil {
			return err
		}
		if h != nil && h.ErasedAt == "" && n.last.ErasedAt != "" {
			c.Erased = append(c.Erased, h.Ref())
		}
	}
	return nil
}

// verifyDraft refuses a draft that has a fault, with a reason that starts with prefix.
func verifyDraft(ctx context.Context, draft *store.Store, author ledger.Author, prefix string) error {
	v, err := proof.Verify(ctx, draft, proof.VerifyOptions{Now: author.Now()})
	if err != nil {
		return err
	}
	if !v.OK {
		return &store.UnfitError{Reason: prefix + v.Problem}
	}
	return nil
}

// eraseAgain repeats the erasures made since the backup, while that has the text to find copies by.
// Those of needs come first, since they cover most events.
func (c *carrier) eraseAgain(draft *store.Store) error {
	for _, ref := range c.Erased {
		if _, err := proof.Erase(draft, proof.EraseOptions{Ref: ref, Author: c.Author, Write: draft.Write}); err != nil {
			return err
		}
	}
	for _, erased := range c.old.Erased {
		if err := c.eraseEventAgain(draft, erased); err != nil {
			return err
		}
	}
	return nil
}

func (c *carrier) eraseEventAgain(draft *store.Store, erased audit.Checkpoint) error {
	var event *audit.Event
	err := draft.Read(func(tx *store.Tx) (err error) {
		event, err = tx.Event(erased.Seq)
		return err
	})
	if event == nil || event.Hash != erased.Hash || event.Erased() {
		return err
	}
	_, err = proof.Erase(draft, proof.EraseOptions{Seq: erased.Seq, Author: c.Author, Write: draft.Write})
	if refusal, ok := errors.AsType[*errcode.Error](err); ok && refusal.Code == errcode.InvalidInput {
		return nil // an event that a handoff is verified against can only go with that handoff
	}
	return err
}
