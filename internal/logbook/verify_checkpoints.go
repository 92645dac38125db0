package logbook

import (
	"handoffd/internal/audit"
	"handoffd/store"
)

// A BackupMark is the detail of backup_marked, the event that tells a backup from the log that it was copied from.
type BackupMark struct {
	CopiedUpTo int64 `json:"copied_up_to"`
}

// CopiedUpTo returns the last seq that the backup with this backup_marked event shared with its source.
func CopiedUpTo(mark *audit.Event) int64 { return detailOf[BackupMark](mark).CopiedUpTo }

const cutAdvice = "If a backup was put in its place on purpose, move that out of the folder and run " +
	"`handoffd restore` on it; after a restore, leave out checkpoints that were taken later than the backup. " +
	"Otherwise: " + damagedAdvice

// checkCheckpoints compares the log with the saved checkpoints and the given ones, and returns the earliest fault.
func (v *Verification) checkCheckpoints(db *store.Store, given []audit.Checkpoint) (fault Fault, err error) {
	saved, unreadable, err := db.SavedCheckpoints() // before the log, or a later one would name an event that is not seen
	if err != nil {
		return fault, err
	}
	v.Unreadable = unreadable
	err = db.Read(func(tx *store.Tx) error {
		for i, checkpoint := range append(saved, given...) {
			hash, err := tx.HashAt(checkpoint.Seq)
			if err != nil {
				return err
			}
			source := "saved in " + db.CheckpointsPath()
			if i >= len(saved) {
				source = "kept elsewhere"
			}
			switch hash {
			case checkpoint.Hash:
				v.Checkpoints++
			case "":
				const cut = "the log's tail was cut: it ends at seq %d, but there is a checkpoint at seq %d (%s)"
				fault.keepEarlier(faultAt(v.Seq+1, cut, v.Seq, checkpoint.Seq, source))
			default:
				const rewritten = "the checkpoint at seq %d (%s) has another hash: " +
					"the log was cut or rewritten at or before it, or the checkpoint is another log's"
				fault.keepEarlier(faultAt(max(checkpoint.Seq, 1), rewritten, checkpoint.Seq, source))
			}
		}
		return nil
	})
	return fault, err
}
