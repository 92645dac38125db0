package action

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/restore"
	"handoffd/store"
)

// BackupInput is the input of backup.
type BackupInput struct {
	File string `json:"file" is:"required" desc:"A file that does not exist yet"`
}

func (in *BackupInput) check(c *call) []errcode.Problem {
	if len(c.args.Masked) > 0 { // the path is no longer the one given
		return []errcode.Problem{{Field: "file", Message: "looks as if it holds a secret; choose another name"}}
	}
	path, _ := filepath.Abs(in.File) // the backup itself reports this error
	if in.File == "-" || strings.HasPrefix(path, c.store.Path()+"-") {
		const message = "must name an ordinary file, not standard output or one of SQLite's own"
		return []errcode.Problem{{Field: "file", Message: message}}
	}
	return nil
}

func backup() *Capability {
	effects := reads(false)
	effects.Repeats = false
	effects.Undo = "Delete the file."
	return define(Capability{
		Name:    "backup",
		Title:   "Copy the database to one file",
		Command: "backup",
		Purpose: "Write one consistent file while everything runs. " +
			"In the copy, unused approvals are void and a need being sent is unconfirmed.",
		Risk:    handoff.Forbidden,
		Scope:   AllAccounts,
		Effects: effects,
	}, runBackup)
}

func runBackup(c *call, in *BackupInput) (restore.Backup, error) {
	written, err := restore.WriteBackup(c.ctx, c.store, c.author(), in.File)
	if err != nil {
		return restore.Backup{}, backupError(c, err)
	}
	if err := c.commit(nothing); err != nil {
		_ = os.Remove(written.File) // what cannot be logged does not happen
		return restore.Backup{}, err
	}
	return written, nil
}

// backupError tells a fault of the destination, which is logged, from one of our own storage.
func backupError(c *call, err error) error {
	if errors.Is(err, context.Canceled) {
		return err
	}
	if failure, ok := errors.AsType[*store.Error](err); ok && failure.Path == c.store.Path() {
		return err
	}
	if errors.Is(err, fs.ErrExist) {
		return errcode.InvalidField("file", "exists already, and a backup never overwrites")
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err // its path is a temporary one
	}
	return errcode.InvalidField("file", "could not be written: "+c.masker.Text(err.Error()))
}
