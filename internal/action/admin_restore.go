package action

import (
	"errors"
	"path/filepath"

	"handoffd/internal/audit"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/restore"
	"handoffd/store"
)

// RestoreInput is the input of restore.
type RestoreInput struct {
	File  string `json:"file,omitempty" desc:"A backup"`
	Fresh bool   `json:"fresh,omitempty" desc:"Start a new log instead, with the needs that can still be read"`
}

func (in *RestoreInput) check(c *call) []errcode.Problem {
	switch {
	case (in.File != "") == in.Fresh:
		return []errcode.Problem{{Field: "file", Message: "or fresh must be given, and not both"}}
	case len(c.args.Masked) > 0: // the path is no longer the one given
		return []errcode.Problem{{Field: "file", Message: "looks as if it holds a secret; give it another name"}}
	}
	return nil
}

// Restoration is the result of restore.
type Restoration struct {
	File string `json:"file,omitempty"`
	Kept string `json:"kept,omitempty" desc:"The folder with the files that were replaced"`
	restore.Report
}

func restoreDatabase() *Capability {
	effects := changesLocally("Restore handoffd.db from the folder in which the replaced files are kept.")
	effects.Replaces = true
	effects.Repeats = false
	return define(Capability{
		Name: "restore", Title: "Replace the database with a backup", Command: "restore",
		Purpose: "Check a backup and put it in the database's place, while nothing else runs. " +
			"The old files are kept, and the needs that can still be read from them are carried over.",
		Risk: handoff.Forbidden, Scope: PersonOnly, Effects: effects, replacesFile: true,
	}, func(c *call, in *RestoreInput) (Restoration, error) {
		out, err := runRestore(c, in.File)
		if err == nil {
			return out, nil
		}
		// The database may be unable to log the refusal, whose cause must still be told.
		failure := c.asError(restoreError(c, err))
		if c.finish(failure) != failure {
			failure.Code = errcode.StorageUnavailable
		}
		c.logged = true
		return Restoration{}, failure
	})
}

func runRestore(c *call, file string) (out Restoration, err error) {
	if file != "" {
		out.File, err = filepath.Abs(file)
		if err != nil {
			return out, err
		}
	}
	out.Kept, err = c.store.Restore(out.File, c.clock(), func(draft *store.Store, old *store.Remains) error {
		out.Report, err = completeDraft(c, draft, old)
		return err
	})
	return out, err
}

func restoreError(c *call, err error) error {
	if errors.Is(err, store.ErrHomeInUse) {
		return errcode.New(errcode.InvalidInput,
			"Stop the daemon, the web page, hosts that run `handoffd mcp` and any sqlite3 shell, then try again.",
			"%s; nothing was changed", err)
	}
	if unfit, ok := errors.AsType[*store.UnfitError](err); ok {
		refusal := errcode.InvalidField("file", c.masker.Text(unfit.Reason))
		refusal.Hint = "Nothing was changed. Give a file that `handoffd backup` wrote, or use --fresh."
		return refusal
	}
	return err
}

// completeDraft makes a copy of a backup ready to take over from old.
func completeDraft(c *call, draft *store.Store, old *store.Remains) (report restore.Report, err error) {
	onDraft := New(Options{
		Settings: c.settings, Store: draft, Client: c.client, Masker: c.masker, Log: c.log, Now: c.clock,
	})
	stamp, err := c.author().Event(audit.DatabaseRestored, nil)
	if err != nil {
		return report, err
	}
	options := restore.Options{Stamp: *stamp, Schedule: c.settings.Schedule, ServiceURL: c.keys.Ring().Own.URL}
	err = draft.Read(func(tx *store.Tx) error {
		options.BackupHead, err = lastSharedSeq(tx)
		return err
	})
	if err != nil {
		return report, err
	}
	if err := verifyDraft(c, onDraft, "has a log that is not intact: "); err != nil {
		return report, err
	}
	err = draft.Write(func(tx *store.Tx) error {
		if err := c.settleCopy(tx, &Backup{}); err != nil {
			return err
		}
		report, err = restore.CarryOver(tx, old, options)
		if err != nil {
			return err
		}
		return c.author().Emit(tx, audit.DatabaseRestored, report)
	})
	if err != nil {
		return report, err
	}
	if err := eraseAgain(c, onDraft, report); err != nil {
		return report, err
	}
	return report, verifyDraft(c, onDraft, "cannot be joined with what has happened since: ")
}

// lastSharedSeq returns the last event that a copy has from its source. A backup adds a few of its own.
func lastSharedSeq(tx *store.Tx) (int64, error) {
	head, err := tx.Head()
	if err != nil {
		return 0, err
	}
	last, err := tx.Event(head.Seq)
	if last == nil || last.Action != "backup" || last.Kind == audit.Call {
		return head.Seq, err
	}
	mark, err := tx.LastOf(audit.BackupMarked)
	if mark == nil {
		return head.Seq, err
	}
	return copiedUpTo(mark), nil
}

func verifyDraft(c *call, onDraft *Engine, otherwise string) error {
	v, err := Do[Verification](c.ctx, onDraft, Request{Caller: c.Caller, Name: "verify_audit"}, VerifyInput{})
	if err != nil || v.OK {
		return err
	}
	return &store.UnfitError{Reason: otherwise + v.Problem}
}

// eraseAgain repeats the erasures made since the backup. Those of needs come first, since they cover most events.
func eraseAgain(c *call, onDraft *Engine, report restore.Report) error {
	request := Request{Caller: c.Caller, Name: "erase"}
	for _, ref := range report.Erased {
		if _, err := Do[Erasure](c.ctx, onDraft, request, EraseInput{ID: ref}); err != nil {
			return err
		}
	}
	for _, seq := range report.ErasedSeqs {
		var e *audit.Event
		err := onDraft.store.Read(func(tx *store.Tx) (err error) {
			e, err = tx.Event(seq)
			return err
		})
		if err == nil && !e.Erased() {
			_, err = Do[Erasure](c.ctx, onDraft, request, EraseInput{Seq: int(seq)})
		}
		// An event that a handoff is verified against can only go with that handoff.
		if failure, ok := errors.AsType[*errcode.Error](err); err != nil && (!ok || failure.Code != errcode.InvalidInput) {
			return err
		}
	}
	return nil
}

// DatabaseGone returns the failure with which a daemon should end, if err means that its file has gone.
func (e *Engine) DatabaseGone(err error) *errcode.Error {
	if !store.Gone(err) {
		return nil
	}
	return e.asError(err)
}
