package action

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"

	"handoffd/internal/audit"
	"handoffd/store"
)

// An anchoring compares checkpoints with the log, and keeps the lowest that fails.
type anchoring struct {
	*verifier
	tx     *store.Tx
	backup *audit.Event // the last mark that this file is a backup, if any

	bad      *audit.Checkpoint
	source   string // of bad
	outlived bool   // a checkpoint from after the backup matched before any failed
}

// checkAnchors compares the log with the saved checkpoints and the given ones.
func (v *verifier) checkAnchors(given []audit.Checkpoint) error {
	path := v.store.CheckpointsPath()
	var saved io.Reader = strings.NewReader("")
	unreadable := func(err error) error { return &store.Error{Path: path, Err: err} }
	if f, err := os.Open(path); err == nil {
		defer f.Close()
		info, err := f.Stat()
		if err != nil {
			return unreadable(err)
		}
		saved = io.LimitReader(f, info.Size()) // later lines may name events that the read below cannot see
	} else if !errors.Is(err, fs.ErrNotExist) {
		return unreadable(err)
	}
	return v.store.Read(func(tx *store.Tx) (err error) {
		a := &anchoring{verifier: v, tx: tx}
		if a.backup, err = tx.LastOf(audit.BackupMarked); err != nil {
			return err
		}
		lines := bufio.NewScanner(saved)
		for lines.Scan() && err == nil {
			if anchor, torn := audit.ParseCheckpoint(lines.Text()); torn == nil {
				err = a.compare(anchor, "saved in "+path)
			} else if strings.TrimSpace(lines.Text()) != "" {
				v.Unreadable++
			}
		}
		if lines.Err() != nil {
			return unreadable(lines.Err())
		}
		for _, anchor := range given {
			err = errors.Join(err, a.compare(anchor, "kept elsewhere"))
		}
		if err != nil || a.bad == nil {
			return err
		}
		return a.explain()
	})
}

func (a *anchoring) compare(anchor audit.Checkpoint, source string) error {
	hash, err := a.tx.HashAt(anchor.Seq)
	if hash == anchor.Hash {
		a.Checkpoints++
		a.outlived = a.outlived || a.bad == nil && a.backup != nil && anchor.Seq >= a.backup.Seq
	} else if a.bad == nil || anchor.Seq < a.bad.Seq {
		a.bad, a.source = &anchor, source
	}
	return err
}

// earlierCut returns the fault last reported, if it was a cut tail. Reporting it
// logged events in the place of those cut, which would otherwise move the blame.
func (a *anchoring) earlierCut() (Fault, error) {
	var last Verification
	e, err := a.tx.LastOf(audit.Verified)
	if err != nil || e == nil || json.Unmarshal(e.Detail, &last) != nil || last.OK || last.BadSeq == 0 {
		return Fault{}, err
	}
	there, err := a.tx.Event(last.BadSeq)
	if there == nil || there.Kind != audit.Verified {
		return Fault{}, err
	}
	return last.Fault, nil
}

func (a *anchoring) explain() error {
	head, err := a.tx.Head()
	if err != nil {
		return err
	}
	earlier, err := a.earlierCut()
	switch {
	case a.backup != nil && !a.outlived && a.bad.Seq > copiedUpTo(a.backup):
		last := copiedUpTo(a.backup)
		a.found(last+1, "this file is a backup made at %s, and has been restored. It is intact, but the log that it was copied from "+
			"went on after seq %d, as the checkpoint at seq %d (%s) shows, and those events are not here", a.backup.At, last, a.bad.Seq, a.source)
		a.Restored = true
		a.Advice = "If you put it there on purpose, move it out of the folder and run `handoffd restore` on it. " +
			"After a restore, leave out checkpoints that were taken later than the backup."
	case earlier.BadSeq > 0 && earlier.BadSeq <= a.bad.Seq:
		a.Fault = earlier
	case a.bad.Seq > head.Seq:
		a.found(head.Seq+1, "the log's tail was cut: it ends at seq %d, but there is a checkpoint at seq %d (%s)", head.Seq, a.bad.Seq, a.source)
	default:
		a.found(max(a.bad.Seq, 1), "the checkpoint at seq %d (%s) has another hash: the log was cut or rewritten at or before it, "+
			"or the checkpoint is another log's", a.bad.Seq, a.source)
	}
	return err
}
