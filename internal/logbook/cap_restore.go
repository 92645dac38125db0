package logbook

import (
	"errors"

	"handoffd/internal/action"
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
