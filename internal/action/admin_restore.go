package action

import (
	"errors"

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

func restoreDatabase() *Capability {
	effects := changesLocally("Restore handoffd.db from the folder in which the replaced files are kept.")
	effects.Replaces = true
	effects.Repeats = false
	return define(Capability{
		Name:    "restore",
		Title:   "Replace the database with a backup",
		Command: "restore",
		Purpose: "Check a backup and put it in the database's place, while nothing else runs. " +
			"The old files are kept, and the needs that can still be read from them are carried over.",
		Risk:         handoff.Forbidden,
		Scope:        PersonOnly,
		Effects:      effects,
		replacesFile: true,
	}, runRestore)
}

func runRestore(c *call, in *RestoreInput) (restore.Result, error) {
	result, err := restore.Run(c.ctx, c.store, restore.Options{
		File:       in.File,
		Author:     c.author(),
		Schedule:   c.settings.Schedule,
		ServiceURL: c.keys.Ring().Own.URL,
	})
	if err == nil {
		return result, nil
	}
	// The database may be unable to log the refusal, whose cause must still be told.
	failure := c.asError(restoreError(c, err))
	answer := c.finish(failure)
	if answer != failure {
		failure.Code = errcode.StorageUnavailable
	}
	c.logged = true
	return restore.Result{}, failure
}

func restoreError(c *call, err error) error {
	if errors.Is(err, store.ErrHomeInUse) {
		return errcode.New(errcode.InvalidInput,
			"Stop the daemon, the web page, hosts that run `handoffd mcp` and any sqlite3 shell, "+
				"and let the sender of any filing finish. Then try again.",
			"%s; nothing was changed", err)
	}
	if unfit, ok := errors.AsType[*store.UnfitError](err); ok {
		refusal := errcode.InvalidField("file", c.masker.Text(unfit.Reason))
		refusal.Hint = "Nothing was changed. Give a file that `handoffd backup` wrote, or use --fresh."
		return refusal
	}
	return err
}
