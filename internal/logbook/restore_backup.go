package logbook

import (
	"handoffd/internal/audit"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/ledger"
	"handoffd/internal/null"
	"handoffd/store"
)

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
