package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"handoffd/internal/audit"
)

const (
	syncDelay       = 500 * time.Millisecond
	checkpointPause = 30 * time.Second
)

// The syncer gets commits to the disk, and then notes the chain's head beside
// the database. Commits run at synchronous=NORMAL and the WAL is synced from
// here, which is as durable as FULL but does not hold the write lock meanwhile.
// SQLite keeps no locks on the WAL file, so opening it is safe.
type syncer struct {
	wal *os.File

	pendingMu sync.Mutex
	pending   audit.Checkpoint // the newest event that this process wrote
	timer     *time.Timer      // runs flush
	soon      bool             // the timer is due within syncDelay

	flushMu sync.Mutex
	saved   audit.Checkpoint
	savedAt time.Time
}

// CheckpointsPath returns the file in which checkpoints are saved, one a line.
func (s *Store) CheckpointsPath() string {
	return filepath.Join(filepath.Dir(s.path), "handoffd.checkpoints")
}

func (s *Store) syncSoon(head audit.Checkpoint) {
	s.pendingMu.Lock()
	defer s.pendingMu.Unlock()
	s.pending = head
	if s.timer == nil {
		s.timer = time.AfterFunc(syncDelay, func() { _ = s.flush(false) }) // a failure is retried by the next flush
	} else if !s.soon {
		s.timer.Reset(syncDelay)
	}
	s.soon = true
}

// flush saves a checkpoint only after its event is on the disk, or a power cut
// would look like a cut tail.
func (s *Store) flush(last bool) error {
	s.flushMu.Lock()
	defer s.flushMu.Unlock()
	pause := checkpointPause - time.Since(s.savedAt)
	s.pendingMu.Lock()
	head := s.pending
	s.soon = false
	if last && s.timer != nil {
		s.timer.Stop()
	} else if head != s.saved && pause > 0 {
		s.timer.Reset(pause)
	}
	s.pendingMu.Unlock()
	if head == s.saved {
		return nil
	}
	if err := syncData(s.wal); err != nil || pause > 0 && !last {
		return err
	}
	s.saved, s.savedAt = head, time.Now()
	f, err := os.OpenFile(s.CheckpointsPath(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(f, head)
	return errors.Join(err, f.Close())
}

func (s *Store) stopSyncing() error { return errors.Join(s.flush(true), s.wal.Close()) }
