package logbook

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"handoffd/internal/action"
	"handoffd/internal/audit"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/ledger"
	"handoffd/internal/null"
	"handoffd/store"
)

// BackupInput is the input of backup.
type BackupInput struct {
	File string `json:"file" is:"required" desc:"A file that does not exist yet"`
}

// Check makes the path absolute.
func (in *BackupInput) Check(c *action.Env) []errcode.Problem {
	problems := checkFile(c, &in.File)
	if filepath.Base(in.File) == "-" || strings.HasPrefix(in.File, c.Settings.Database()+"-") {
		const message = "must name an ordinary file, not standard output or one of SQLite's own"
		return append(problems, errcode.Problem{Field: "file", Message: message})
	}
	return problems
}

// checkFile makes a path absolute, unless masking has changed it.
func checkFile(c *action.Env, path *string) []errcode.Problem {
	if len(c.Args.Masked) > 0 {
		return []errcode.Problem{{Field: "file", Message: "looks as if it holds a secret; choose another name"}}
	}
	if *path != "" {
		*path, _ = filepath.Abs(*path) // without a working directory, opening it fails
	}
	return nil
}

// BackUp is the capability backup.
var BackUp = action.Admin(action.Capability{
	Name:    "backup",
	Title:   "Copy the database to one file",
	Command: "backup",
	Purpose: "Write one consistent file while everything runs. " +
		"In the copy, unused approvals are void and a need being sent is unconfirmed.",
	Scope: action.AllAccounts,
	Effects: action.Effects{
		Adds: true,
		Undo: "Delete the file.",
	},
}, runBackup)

func runBackup(c *action.Job, by ledger.Author, in *BackupInput) (backup Backup, err error) {
	err = c.Store.Backup(c.Ctx, in.File, func(tx *store.Tx) (err error) {
		backup, err = markAsBackup(tx, by)
		return err
	})
	if failure, ok := errors.AsType[*fs.PathError](err); ok && !errors.As(err, new(*store.Error)) {
		return backup, errcode.InvalidField("file", "could not be written: "+failure.Err.Error())
	}
	if errors.Is(err, fs.ErrExist) {
		return backup, errcode.InvalidField("file", "exists already, and a backup never overwrites")
	}
	if err != nil {
		return backup, err
	}
	backup.File = in.File
	backup, err = action.Finish(c, func(*store.Tx, ledger.Author) (Backup, error) { return backup, nil })
	if err != nil {
		_ = os.Remove(in.File) // what cannot be logged does not happen
	}
	return backup, err
}

// A Backup describes a copy of the database.
type Backup struct {
	File        string           `json:"file"`
	Checkpoint  audit.Checkpoint `json:"checkpoint" desc:"The last event that the copy shares with this log"`
	Unconfirmed int              `json:"unconfirmed" desc:"Needs being sent, which are unconfirmed in the copy"`
	Voided      int              `json:"voided" desc:"Unused approvals, which are void in the copy"`
}

// markAsBackup logs in a copy that it is one, and makes sure that nothing in it is sent or approved a second time.
func markAsBackup(tx *store.Tx, author ledger.Author) (Backup, error) {
	sending, unused, err := tx.Unsettled()
	if err != nil {
		return Backup{}, err
	}
	head, err := tx.Head()
	if err != nil {
		return Backup{}, err
	}
	if err := author.Emit(tx, audit.BackupMarked, BackupMark{CopiedUpTo: head.Seq}); err != nil {
		return Backup{}, err
	}
	for _, h := range sending {
		if err := markUnconfirmed(tx, author, &h, "it was being sent when this backup was made"); err != nil {
			return Backup{}, err
		}
	}
	for _, approval := range unused {
		if err := author.Void(tx, &approval); err != nil {
			return Backup{}, err
		}
	}
	return Backup{Checkpoint: head, Unconfirmed: len(sending), Voided: len(unused)}, nil
}

func markUnconfirmed(tx *store.Tx, author ledger.Author, h *handoff.Handoff, why string) error {
	failure := handoff.Failure{Code: string(errcode.OutcomeUnknown), Message: why}
	return author.Edit(tx, h, func(null.Time) []handoff.Change { return h.Unsent(handoff.Unconfirmed, failure) })
}

// lastShared returns the last event, if any, that a copy has from its source. A backup adds a few of its own.
func lastShared(tx *store.Tx) (*audit.Event, error) {
	head, err := tx.Head()
	if err != nil {
		return nil, err
	}
	last, err := tx.Event(head.Seq)
	if last == nil || last.Action != "backup" || last.Kind == audit.Call {
		return last, err
	}
	mark, err := tx.LastOf(audit.BackupMarked)
	if mark == nil {
		return last, err
	}
	return tx.Event(CopiedUpTo(mark))
}
