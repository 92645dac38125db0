package logbook

import (
	"cmp"
	"context"
	"errors"

	"handoffd/internal/action"
	"handoffd/internal/audit"
	"handoffd/internal/errcode"
	"handoffd/internal/ledger"
	"handoffd/store"
)

// RestoreInput is the input of restore.
type RestoreInput struct {
	File  string `json:"file,omitempty" desc:"A backup"`
	Fresh bool   `json:"fresh,omitempty" desc:"Start a new log instead, with the needs that can still be read"`
}

// Check wants one of the two.
func (in *RestoreInput) Check(c *action.Env) []errcode.Problem {
	if (in.File != "") == in.Fresh {
		return []errcode.Problem{{Field: "file", Message: "or fresh must be given, and not both"}}
	}
	return checkFile(c, &in.File)
}

// RestoreDatabase is the capability restore.
var RestoreDatabase = action.Admin(action.Capability{
	Name:    "restore",
	Title:   "Replace the database with a backup",
	Command: "restore",
	Purpose: "Check a backup and put it in the database's place, while nothing else runs. " +
		"The old files are kept, and the needs that can still be read from them are carried over.",
	Scope: action.PersonOnly,
	Effects: action.Effects{
		Changes:  true,
		Undo:     "Restore handoffd.db from the folder in which the replaced files are kept.",
		Replaces: true,
		Adds:     true,
	},
	NeedsNoFile: true,
}, runRestore)

func runRestore(c *action.Job, by ledger.Author, in *RestoreInput) (out Restoration, err error) {
	out.File = in.File
	out.Kept, err = c.Store.Restore(in.File, c.Now().Time(), func(draft *store.Store, old *store.Remains) error {
		carrier := newCarrier(c.Env, by, old)
		err := carrier.complete(c.Ctx, draft)
		out.Carriage = carrier.Carriage
		return err
	})
	if errors.Is(err, store.ErrHomeInUse) {
		return out, errcode.New(errcode.InvalidInput,
			"Stop the daemon, the web page, hosts that run `handoffd mcp` and any sqlite3 shell, "+
				"and let the sender of any filing finish. Then try again.",
			"%s; nothing was changed", err)
	}
	if unfit, ok := errors.AsType[*store.UnfitError](err); ok {
		refusal := errcode.InvalidField("file", c.Masker.Text(unfit.Reason))
		refusal.Hint = "Nothing was changed. Give a file that `handoffd backup` wrote, or use --fresh."
		return out, refusal
	}
	return out, err
}

// A restore works on a draft, which is a copy of the backup. The draft takes over only if its log verifies, both as
// it came and after it has been given what the old database knew in addition. What had been erased is erased again.
//
// The old log cannot be continued: it has parted from the backup's, and may have
// holes. So each need's later changes are logged again, and its row follows from a replay of them.

// A Restoration says what a restore did.
type Restoration struct {
	File string `json:"file,omitempty"`
	Kept string `json:"kept,omitempty" desc:"The folder with the files that were replaced"`
	Carriage
}

// complete makes a copy of a backup ready to take over from the old database.
func (c *carrier) complete(ctx context.Context, draft *store.Store) error {
	if err := verifyDraft(ctx, draft, "has a log that is not intact: "); err != nil {
		return err
	}
	err := draft.Write(func(tx *store.Tx) error {
		shared, err := lastShared(tx)
		c.backup = *cmp.Or(shared, &audit.Event{})
		_, markErr := markAsBackup(tx, c.Author)
		return cmp.Or(err, markErr, c.findErased(tx))
	})
	if err != nil {
		return err
	}
	if err := c.eraseAgain(draft); err != nil {
		return err
	}
	if err := draft.Write(c.carryOver); err != nil {
		return err
	}
	return verifyDraft(ctx, draft, "cannot be joined with what has happened since: ")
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
func verifyDraft(ctx context.Context, draft *store.Store, prefix string) error {
	v, err := Verify(ctx, draft)
	if err == nil && !v.OK {
		return &store.UnfitError{Reason: prefix + v.Problem}
	}
	return err
}

func (c *carrier) erase(draft *store.Store, what EraseInput) error {
	_, err := (&eraser{EraseInput: what, Author: c.Author}).run(draft, draft.Write)
	return err
}

// eraseAgain repeats the erasures made since the backup, while that has the text to find copies by.
// Those of needs come first, since they cover most events.
func (c *carrier) eraseAgain(draft *store.Store) error {
	for _, ref := range c.Erased {
		if err := c.erase(draft, EraseInput{ID: ref}); err != nil {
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
	err = c.erase(draft, EraseInput{Seq: erased.Seq})
	if refusal, ok := errors.AsType[*errcode.Error](err); ok && refusal.Code == errcode.InvalidInput {
		return nil // an event that a handoff is verified against can only go with that handoff
	}
	return err
}
