package store

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"handoffd/internal/audit"
)

const (
	syncDelay       = 500 * time.Millisecond
	checkpointPause = 30 * time.Second
)

const syncHint = "Check the disk, stop every handoffd process, then run `handoffd audit verify`."

var (
	// ErrUnsynced means that a transaction committed, and shows in every read, but may not be on the disk.
	ErrUnsynced error = &fileError{
		problem: "the change is recorded, but may not be on the disk",
		hint:    "Do not repeat the call. " + syncHint,
	}
	errEarlierUnsynced = &fileError{problem: "earlier changes may not be on the disk", hint: syncHint}
)

// The syncer gets commits to the disk, and then notes the chain's head beside
// the database. Commits run at synchronous=NORMAL and the WAL is synced from
// here, which is as durable as FULL but does not hold the write lock meanwhile.
// SQLite keeps no locks on the WAL file, so opening it is safe.
type syncer struct {
	syncMu sync.Mutex // the system reports a failure to only one of two syncs that overlap
	wal    *os.File
	failed atomic.Bool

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

// sync gets all commits so far to the disk. After one failure it always fails: the system may have
// dropped the pages that it could not write, so a later success would prove nothing.
func (s *Store) sync() error {
	s.syncMu.Lock()
	defer s.syncMu.Unlock()
	if s.SyncFailed() {
		return errors.New("a sync has failed before")
	}
	if err := syncData(s.wal); err != nil {
		s.failed.Store(true)
		return fmt.Errorf("syncing failed: %w", err)
	}
	return nil
}

// Sync gets every commit so far to the disk, those of other processes included.
func (s *Store) Sync() error {
	if err := s.open(); err != nil {
		return err
	}
	return s.fail(s.sync())
}

// SyncFailed reports whether a sync has ever failed in this process. From then on only WritePatiently writes.
func (s *Store) SyncFailed() bool { return s.failed.Load() }

func (s *Store) syncSoon(head audit.Checkpoint) {
	s.pendingMu.Lock()
	defer s.pendingMu.Unlock()
	s.pending = head
	if s.timer == nil {
		// The next write reports a failed sync. A checkpoint that was not saved is tried again, at the latest by Close.
		s.timer = time.AfterFunc(syncDelay, func() { _ = s.flush(false) })
	} else if !s.soon {
		s.timer.Reset(syncDelay)
	}
	s.soon = true
}

// flush saves a checkpoint only after its event is on the disk, or a power cut
// would look like a cut tail.
func (s *Store) flush(closing bool) error {
	s.flushMu.Lock()
	defer s.flushMu.Unlock()
	pause := checkpointPause - time.Since(s.savedAt)
	s.pendingMu.Lock()
	head := s.pending
	s.soon = false
	if closing && s.timer != nil {
		s.timer.Stop()
	} else if head != s.saved && pause > 0 {
		s.timer.Reset(pause)
	}
	s.pendingMu.Unlock()
	if head == s.saved {
		return nil
	}
	if err := s.sync(); err != nil {
		return fmt.Errorf("%w: %w", errEarlierUnsynced, err)
	}
	if pause > 0 && !closing {
		return nil
	}
	if err := s.saveCheckpoint(head); err != nil {
		return err
	}
	s.saved = head
	s.savedAt = time.Now()
	return nil
}

func (s *Store) saveCheckpoint(head audit.Checkpoint) error {
	if s.rewound {
		return nil
	}
	f, err := os.OpenFile(s.CheckpointsPath(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(f, head)
	return errors.Join(err, f.Close())
}

func (s *Store) stopSyncing() error {
	err := s.flush(true)
	return errors.Join(err, s.wal.Close())
}

// A log is rewound when it lacks the last event that was saved as a checkpoint, as after a backup is
// copied over the file by hand. It can be read and verified, but takes no new need: it would give out
// refs again, and know nothing of the needs filed since. It saves no checkpoint either, so it stays
// rewound until a person restores it.
var errRewound = &fileError{
	problem: "the log lacks events that handoffd.checkpoints shows it once had, so a need could be filed twice",
	hint: "If you have the newer file, put it back. If not, stop every handoffd process, " +
		"move this file out of the folder, and run `handoffd restore` on it.",
}

// Rewound returns the error that filings get if the log is rewound, and else nil.
func (tx *Tx) Rewound() error {
	if tx.store.rewound {
		return tx.store.fail(errRewound)
	}
	return nil
}

func bringsNeed(kind audit.Kind) bool {
	return kind == audit.NeedDrafted || kind == audit.NeedSending || kind == audit.NeedTracked
}

func (s *Store) detectRewind() error {
	const tail = 1024 // bytes: a dozen lines
	saved, _, err := s.readCheckpoints(max(0, size(s.CheckpointsPath())-tail))
	if len(saved) == 0 {
		return err
	}
	last := saved[len(saved)-1]
	hash, err := (&Tx{conn: s.conn}).HashAt(last.Seq)
	s.rewound = hash != last.Hash
	return err
}

// SavedCheckpoints returns those that are saved beside the database, and how many lines could not be read.
func (s *Store) SavedCheckpoints() (saved []audit.Checkpoint, unreadable int, err error) {
	return s.readCheckpoints(0)
}

func (s *Store) readCheckpoints(from int64) (saved []audit.Checkpoint, unreadable int, err error) {
	f, err := os.Open(s.CheckpointsPath())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, 0, nil
	}
	if err != nil {
		return nil, 0, s.fail(err)
	}
	defer f.Close()
	text, err := io.ReadAll(io.NewSectionReader(f, from, math.MaxInt64))
	for line := range strings.Lines(string(text)) {
		if checkpoint, err := audit.ParseCheckpoint(line); err == nil {
			saved = append(saved, checkpoint)
		} else if strings.TrimSpace(line) != "" {
			unreadable++
		}
	}
	return saved, unreadable, s.fail(err)
}
