package action

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"handoffd/internal/audit"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/store"
)

// BackupInput is the input of backup.
type BackupInput struct {
	File string `json:"file" is:"required" desc:"A file that does not exist yet"`
}

func (in *BackupInput) check(c *call) []errcode.Problem {
	if len(c.args.Masked) > 0 { // the path is no longer the one given
		return []errcode.Problem{{Field: "file", Message: "looks as if it holds a secret; choose another name"}}
	} else if path, _ := filepath.Abs(in.File); in.File == "-" || strings.HasPrefix(path, c.store.Path()+"-") {
		return []errcode.Problem{{Field: "file", Message: "must name an ordinary file, not standard output or one of SQLite's own"}}
	}
	return nil
}

// Backup is the result of backup.
type Backup struct {
	File        string           `json:"file"`
	Checkpoint  audit.Checkpoint `json:"checkpoint" desc:"The last event that the copy shares with this log"`
	Unconfirmed int              `json:"unconfirmed" desc:"Needs being sent, which are unconfirmed in the copy"`
	Voided      int              `json:"voided" desc:"Unused approvals, which are void in the copy"`
}

type backupDetail struct {
	CopiedUpTo int64 `json:"copied_up_to"`
}

// copiedUpTo returns the last seq that a backup shared with its source.
func copiedUpTo(mark *audit.Event) int64 { return gjson.GetBytes(mark.Detail, "copied_up_to").Int() }

func backup() *Capability {
	effects := reads(false)
	effects.Repeats, effects.Undo = false, "Delete the file."
	return define(Capability{
		Name: "backup", Title: "Copy the database to one file", Command: "backup",
		Purpose: "Write one consistent file while everything runs. In the copy, unused approvals are void and a need being sent is unconfirmed.",
		Risk:    handoff.Forbidden, Scope: AllAccounts, Effects: effects,
	}, func(c *call, in *BackupInput) (out Backup, err error) {
		if out.File, err = filepath.Abs(in.File); err == nil {
			err = c.store.Backup(c.ctx, out.File, func(tx *store.Tx) error { return c.settleCopy(tx, &out) })
		}
		if err != nil {
			return out, c.unwritten(err)
		}
		if err = c.commit(nothing); err != nil {
			_ = os.Remove(out.File) // what cannot be logged does not happen
		}
		return out, err
	})
}

// settleCopy makes sure that nothing in a restored copy is sent or approved a second time.
func (c *call) settleCopy(tx *store.Tx, out *Backup) error {
	sending, unused, err := tx.Unsettled()
	if err == nil {
		out.Checkpoint, err = tx.Head()
	}
	if err != nil {
		return err
	}
	out.Unconfirmed, out.Voided = len(sending), len(unused)
	err = c.author().Emit(tx, audit.BackupMarked, backupDetail{out.Checkpoint.Seq})
	for _, h := range sending {
		err = errors.Join(err, c.author().Edit(tx, &h, func(null.Time) []handoff.Change {
			return h.Unsent(handoff.Unconfirmed, handoff.Failure{Code: string(errcode.OutcomeUnknown), Message: "it was being sent when this backup was made"})
		}))
	}
	for _, a := range unused {
		err = errors.Join(err, c.author().Void(tx, &a))
	}
	return err
}

// unwritten tells a fault of the destination, which is logged, from one of our own storage.
func (c *call) unwritten(err error) error {
	if own, ok := errors.AsType[*store.Error](err); ok && own.Path == c.store.Path() || errors.Is(err, context.Canceled) {
		return err
	} else if errors.Is(err, fs.ErrExist) {
		return errcode.InvalidField("file", "exists already, and a backup never overwrites")
	} else if path, ok := errors.AsType[*fs.PathError](err); ok {
		err = path.Err // its path is a temporary one
	}
	return errcode.InvalidField("file", "could not be written: "+c.masker.Text(err.Error()))
}
