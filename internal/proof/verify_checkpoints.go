package proof

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"

	"handoffd/internal/audit"
	"handoffd/store"
)

const restoredAdvice = "If you put it there on purpose, move it out of the folder and run `handoffd restore` on it. " +
	"After a restore, leave out checkpoints that were taken later than the backup."

// A BackupMark is the detail of backup_marked, the event that tells a backup from the log that it was copied from.
type BackupMark struct {
	CopiedUpTo int64 `json:"copied_up_to"`
}

// CopiedUpTo returns the last seq that the backup with this backup_marked event shared with its source.
func CopiedUpTo(mark *audit.Event) int64 { return detailOf[BackupMark](mark).CopiedUpTo }

// A checkpointCheck compares checkpoints with the log, and explains the lowest that fails.
type checkpointCheck struct {
	tx         *store.Tx
	backupMark *audit.Event // the last mark that this file is a backup, if any

	failed       *audit.Checkpoint
	failedSource string
	// usedSinceBackup is set if a checkpoint from after the mark matched before any failed.
	// The checkpoints are then this file's own, so a restore does not explain a failure.
	usedSinceBackup bool

	matched    int
	unreadable int
	fault      Fault
}

// checkCheckpoints compares the log with the saved checkpoints and the given ones.
func checkCheckpoints(db *store.Store, given []audit.Checkpoint) (*checkpointCheck, error) {
	// Lines that are saved from here on may name events that the snapshot lacks, so they are left out.
	path := db.CheckpointsPath()
	size, err := sizeOf(path)
	if err != nil {
		return nil, &store.Error{Path: path, Err: err}
	}
	c := &checkpointCheck{}
	err = db.Read(func(tx *store.Tx) error {
		c.tx = tx
		c.backupMark, err = tx.LastOf(audit.BackupMarked)
		if err != nil {
			return err
		}
		if err := c.compareSaved(path, size); err != nil {
			return err
		}
		for _, checkpoint := range given {
			if err := c.compare(checkpoint, "kept elsewhere"); err != nil {
				return err
			}
		}
		c.fault, err = c.explain()
		return err
	})
	return c, err
}

// sizeOf returns a file's size, or 0 if there is no such file.
func sizeOf(path string) (int64, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

// compareSaved compares the checkpoints in the first size bytes of a file.
func (c *checkpointCheck) compareSaved(path string, size int64) error {
	if size == 0 {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return &store.Error{Path: path, Err: err}
	}
	defer file.Close()
	lines := bufio.NewScanner(io.LimitReader(file, size))
	for lines.Scan() {
		if strings.TrimSpace(lines.Text()) == "" {
			continue
		}
		checkpoint, err := audit.ParseCheckpoint(lines.Text())
		if err != nil {
			c.unreadable++
			continue
		}
		if err := c.compare(checkpoint, "saved in "+path); err != nil {
			return err
		}
	}
	if err := lines.Err(); err != nil {
		return &store.Error{Path: path, Err: err}
	}
	return nil
}

func (c *checkpointCheck) compare(checkpoint audit.Checkpoint, source string) error {
	hash, err := c.tx.HashAt(checkpoint.Seq)
	if err != nil {
		return err
	}
	if hash == checkpoint.Hash {
		c.matched++
		if c.failed == nil && c.backupMark != nil && checkpoint.Seq >= c.backupMark.Seq {
			c.usedSinceBackup = true
		}
		return nil
	}
	if c.failed == nil || checkpoint.Seq < c.failed.Seq {
		c.failed = &checkpoint
		c.failedSource = source
	}
	return nil
}

// explain returns the fault that the failed checkpoint reveals, if one failed.
func (c *checkpointCheck) explain() (Fault, error) {
	if c.failed == nil {
		return Fault{}, nil
	}
	if c.backupMark != nil && !c.usedSinceBackup && c.failed.Seq > CopiedUpTo(c.backupMark) {
		return c.restoredFault(), nil
	}
	reported, err := c.reportedCut()
	if err != nil {
		return Fault{}, err
	}
	if reported.BadSeq > 0 && reported.BadSeq <= c.failed.Seq {
		return reported, nil
	}
	head, err := c.tx.Head()
	if err != nil {
		return Fault{}, err
	}
	if c.failed.Seq > head.Seq {
		const cut = "the log's tail was cut: it ends at seq %d, but there is a checkpoint at seq %d (%s)"
		return faultAt(head.Seq+1, cut, head.Seq, c.failed.Seq, c.failedSource), nil
	}
	const rewritten = "the checkpoint at seq %d (%s) has another hash: " +
		"the log was cut or rewritten at or before it, or the checkpoint is another log's"
	return faultAt(max(c.failed.Seq, 1), rewritten, c.failed.Seq, c.failedSource), nil
}

func (c *checkpointCheck) restoredFault() Fault {
	const restored = "this file is a backup made at %s, and has been restored. It is intact, " +
		"but the log that it was copied from went on after seq %d, " +
		"as the checkpoint at seq %d (%s) shows, and those events are not here"
	last := CopiedUpTo(c.backupMark)
	fault := faultAt(last+1, restored, c.backupMark.At, last, c.failed.Seq, c.failedSource)
	fault.Restored = true
	fault.Advice = restoredAdvice
	return fault
}

// reportedCut returns the fault last reported, if it was a cut tail. Reporting it
// logged events in the place of those cut, which would otherwise move the blame.
func (c *checkpointCheck) reportedCut() (Fault, error) {
	verified, err := c.tx.LastOf(audit.Verified)
	if err != nil {
		return Fault{}, err
	}
	if verified == nil {
		return Fault{}, nil
	}
	fault := detailOf[Verification](verified).Fault
	blamed, err := c.tx.Event(fault.BadSeq)
	if err != nil {
		return Fault{}, err
	}
	if blamed == nil || blamed.Kind != audit.Verified {
		return Fault{}, nil
	}
	return fault, nil
}
