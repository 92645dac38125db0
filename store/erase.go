package store

import (
	"errors"
	"time"

	"handoffd/internal/audit"
	"handoffd/internal/handoff"
)

// EraseDetail replaces an event's detail with its tombstone. The last event
// must be an erased one that lists seq.
func (tx *Tx) EraseDetail(seq int64) error {
	var detail []byte
	if err := tx.scan("SELECT detail FROM audit_events WHERE seq = ?", []any{seq}, &detail); err != nil {
		return err
	}
	return tx.exec("UPDATE audit_events SET detail = ? WHERE seq = ?", audit.Tombstone(detail), seq)
}

// PurgeIndex rewrites the search index, which otherwise keeps the words of replaced entries.
func (tx *Tx) PurgeIndex() error {
	return tx.store.withHeartbeat(func() error { return tx.exec("INSERT INTO search (search) VALUES ('optimize')") })
}

// ApprovalsAbout returns the approvals that concern ref, or no handoff if it is empty.
func (tx *Tx) ApprovalsAbout(ref string) ([]handoff.Approval, error) {
	return tx.approvals("WHERE ref IS nullif(?, '')", ref)
}

// EraseArgs removes an approval's texts: its arguments, and why it was denied or failed.
func (tx *Tx) EraseArgs(id string) error {
	return tx.exec("UPDATE approvals SET args = '{}', denial_reason = NULL, failure = NULL WHERE id = ?", id)
}

// SameText returns the handoffs that still have text, and h's digest or summary.
func (tx *Tx) SameText(h *handoff.Handoff) ([]handoff.Handoff, error) {
	const where = "WHERE id <> ? AND erased_at IS NULL AND (need_digest = ? OR gap_summary = ? COLLATE NOCASE)"
	return tx.handoffs(where, h.Num, h.NeedDigest, h.Summary)
}

// EraseLocal removes a handoff's notes, labels and evidence, and indexes what is left of it.
func (tx *Tx) EraseLocal(h *handoff.Handoff) error {
	if err := tx.exec("UPDATE checks SET evidence = NULL WHERE ref = ?", h.Ref()); err != nil {
		return err
	}
	return tx.SetLocal(h, Local{})
}

const scrubPause = 50 * time.Millisecond

// ErrInUse means that another connection kept Scrub from emptying the WAL.
var ErrInUse = errors.New("another program is reading the database")

// Scrub removes every trace of deleted data from the database, its WAL and any working copy. It
// rewrites the file, during which writers wait: secure_delete alone misses the stale
// copies of rows that SQLite leaves behind when it rebalances a page.
func (s *Store) Scrub() error {
	if err := s.open(); err != nil {
		return err
	}
	return s.withWorkFolder(func(string) error { return s.withHeartbeat(s.rewrite) })
}

func (s *Store) rewrite() error {
	c, err := s.newConn()
	if err != nil {
		return err
	}
	defer c.discard()
	if err := c.exec("PRAGMA temp_store = FILE; VACUUM"); err != nil {
		return err
	}
	// A waiting checkpoint holds up every writer, so it waits in short turns.
	if err := c.exec("PRAGMA busy_timeout = 200"); err != nil {
		return err
	}
	start := time.Now()
	for time.Since(start) < lockWait {
		var busy, frames, moved int
		if err := c.scan("PRAGMA wal_checkpoint(TRUNCATE)", nil, &busy, &frames, &moved); err != nil {
			return err
		}
		if busy == 0 {
			return nil
		}
		time.Sleep(scrubPause)
	}
	return ErrInUse
}
