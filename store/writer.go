package store

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"handoffd/internal/audit"
	"handoffd/migrations"
)

// A Tx is a transaction. Only Write, Insist and Log give one that can write.
type Tx struct {
	*conn
	head    audit.Checkpoint
	changed bool // state changed, so the commit must be synced
	after   []func()
}

// OnCommit has fn called if the transaction commits. fn must not call the Store.
func (tx *Tx) OnCommit(fn func()) { tx.after = append(tx.after, fn) }

// The writer commits in groups. Each caller queues its job and competes for the
// turn; the winner runs all that are queued in one transaction. A lone caller
// thus runs its own job, with no other goroutine to wake.
type writer struct {
	turn  chan struct{} // held while conn is in use
	conn  *conn
	mu    sync.Mutex
	queue []*job

	holders holderFinder
}

type job struct {
	fn        func(*Tx) error
	mayRefuse bool // fn can fail by its own choice, after it has written
	insist    bool
	err       error
	done      chan struct{}
}

// Write runs fn in a transaction, which is rolled back if fn returns an error.
// fn must not call the Store, and runs at most once. Any error but ErrUnsynced means that nothing was written.
func (s *Store) Write(fn func(*Tx) error) error { return s.submit(&job{fn: fn, mayRefuse: true}) }

// Insist is Write for what cannot be learnt again. It waits longer for the
// lock, even after Hurry, and still writes after a sync has failed.
func (s *Store) WritePatiently(fn func(*Tx) error) error {
	return s.submit(&job{fn: fn, mayRefuse: true, insist: true})
}

// Log is Write for a fn whose only errors are the database's. That saves a savepoint.
func (s *Store) Log(fn func(*Tx) error) error { return s.submit(&job{fn: fn}) }

func (s *Store) submit(j *job) error {
	if err := s.open(); err != nil {
		return err
	}
	if s.SyncFailed() && !j.insist {
		return s.fail(fmt.Errorf("%w: a sync failed, so this process takes no more", errEarlierUnsynced))
	}
	j.done = make(chan struct{})
	s.mu.Lock()
	s.queue = append(s.queue, j)
	s.mu.Unlock()
	runtime.Gosched() // lets the callers that are ready join this commit
	for start := time.Now(); ; {
		select {
		case <-j.done:
			return j.err
		case s.turn <- struct{}{}:
			s.lead(j, start)
			<-s.turn
		}
	}
}

// lead tries once for SQLite's write lock. With it, it runs the whole queue;
// without, it fails j if j has waited long enough.
func (s *Store) lead(j *job, start time.Time) {
	select {
	case <-j.done:
		return
	default:
	}
	err := s.conn.begin("BEGIN IMMEDIATE")
	if isBusy(err) && s.mayWait(j, start) {
		return
	}
	s.mu.Lock()
	batch := []*job{j}
	if err == nil {
		batch, s.queue = s.queue, nil
	} else {
		s.queue = slices.DeleteFunc(s.queue, func(queued *job) bool { return queued == j })
	}
	s.mu.Unlock()
	if err == nil {
		err = s.commit(batch)
	}
	err = s.nameHolder(err)
	for _, j := range batch {
		// A job that was rolled back has no part in a commit that could not be synced.
		if err != nil && (j.err == nil || !errors.Is(err, ErrUnsynced)) {
			j.err = err
		}
		close(j.done)
	}
}

// commit runs batch in the open transaction. An error of the database fails all
// of it, since SQLite may have rolled back by itself.
func (s *Store) commit(batch []*job) (err error) {
	defer func() {
		if err != nil {
			_ = s.conn.exec("ROLLBACK")
		}
	}()
	if now, err := os.Stat(s.path); err != nil || !os.SameFile(now, s.file) {
		return s.fail(errMoved)
	}
	tx := &Tx{conn: s.conn}
	if tx.head, err = remember(tx, lookup{what: "head"}, tx.writableHead); err != nil {
		return err
	}
	first := tx.head
	for _, j := range batch {
		if err := tx.run(j, len(batch) > 1); err != nil {
			return err
		}
	}
	if err := tx.keeping("COMMIT"); err != nil {
		return err
	}
	tx.note(lookup{what: "head"}, tx.head)
	for _, fn := range tx.after {
		fn()
	}
	if tx.head != first {
		s.syncSoon(tx.head)
	}
	if !tx.changed {
		return nil
	}
	if err := s.sync(); err != nil {
		return s.fail(fmt.Errorf("%w: %w", ErrUnsynced, err))
	}
	return nil
}

// writableHead reads the head, unless the schema is newer than ours.
func (tx *Tx) writableHead(head *audit.Checkpoint) error {
	var version int
	err := tx.scan("SELECT ("+schemaVersion+"), "+headColumns, nil, &version, &head.Seq, &head.Hash)
	if version > migrations.Latest {
		return tx.store.fail(errNewer)
	}
	return err
}

// run returns the error that fails the whole transaction. A job that shares it fails alone if it can.
func (tx *Tx) run(j *job, shared bool) error {
	if !shared || !j.mayRefuse {
		return tx.call(j.fn)
	}
	if err := tx.keeping("SAVEPOINT job"); err != nil {
		return err
	}
	before := *tx
	if j.err = tx.call(j.fn); j.err != nil {
		if _, fatal := errors.AsType[*Error](j.err); fatal {
			return j.err
		}
		*tx = before
		if err := tx.exec("ROLLBACK TO job"); err != nil {
			return err
		}
	}
	return tx.keeping("RELEASE job")
}

// call keeps one job's panic from stranding the others.
func (tx *Tx) call(fn func(*Tx) error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v\n%s", p, debug.Stack())
		}
	}()
	return fn(tx)
}

// Committed reports whether the write that returned err took effect.
func Committed(err error) bool { return err == nil || errors.Is(err, ErrUnsynced) }
