package store

import (
	"cmp"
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

// A Tx is a transaction. Only Write, WritePatiently and Log give one that can write.
type Tx struct {
	*conn
	head     audit.Checkpoint
	changed  bool // state changed, so the commit must be synced
	onCommit []func()
}

// OnCommit has fn called if the transaction commits. fn must not call the Store.
func (tx *Tx) OnCommit(fn func()) { tx.onCommit = append(tx.onCommit, fn) }

// The writer commits in groups. Each caller queues its job and competes for the
// turn; the winner runs all that are queued in one transaction. A lone caller
// thus runs its own job, with no other goroutine to wake.
type writer struct {
	turn  chan struct{} // held while conn is in use
	conn  *conn
	mu    sync.Mutex
	queue []*job
}

type job struct {
	fn        func(*Tx) error
	mayRefuse bool // fn can fail by its own choice, after it has written
	patient   bool // see WritePatiently
	err       error
	done      chan struct{}
}

// Write runs fn in a transaction, which is rolled back if fn returns an error.
// fn must not call the Store, and runs at most once. Any error but ErrUnsynced means that nothing was written.
func (s *Store) Write(fn func(*Tx) error) error { return s.submit(&job{fn: fn, mayRefuse: true}) }

// WritePatiently is Write for what cannot be learnt again. It waits longer for the
// lock, even after BeginShutdown, and still writes after a sync has failed.
func (s *Store) WritePatiently(fn func(*Tx) error) error {
	return s.submit(&job{fn: fn, mayRefuse: true, patient: true})
}

// Log is Write for a fn whose only errors are the database's. That saves a savepoint.
func (s *Store) Log(fn func(*Tx) error) error { return s.submit(&job{fn: fn}) }

func (s *Store) submit(j *job) error {
	if err := s.open(); err != nil {
		return err
	}
	if s.SyncFailed() && !j.patient {
		return s.fail(fmt.Errorf("%w: a sync failed, so this process takes no more", errEarlierUnsynced))
	}
	j.done = make(chan struct{})
	s.mu.Lock()
	s.queue = append(s.queue, j)
	s.mu.Unlock()
	runtime.Gosched() // lets the callers that are ready join this commit
	start := time.Now()
	for {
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
	if err != nil {
		s.withdraw(j)
		j.err = err
		close(j.done)
		return
	}
	group := s.takeQueue()
	err = s.commit(group)
	for _, member := range group {
		// A job that was rolled back has no part in a commit that could not be synced.
		keepsOwnError := member.err != nil && Committed(err)
		if !keepsOwnError {
			member.err = err
		}
		close(member.done)
	}
}

func (s *Store) withdraw(j *job) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.queue = slices.DeleteFunc(s.queue, func(queued *job) bool { return queued == j })
}

func (s *Store) takeQueue() []*job {
	s.mu.Lock()
	defer s.mu.Unlock()
	group := s.queue
	s.queue = nil
	return group
}

// commit runs a group of jobs in the open transaction, and ends it. An error of
// the database fails all of them, since SQLite may have rolled back by itself.
func (s *Store) commit(group []*job) (err error) {
	defer func() {
		if err != nil {
			s.conn.rollback()
		}
	}()
	if err := s.checkInPlace(); err != nil {
		return err
	}
	oldHead, err := s.conn.writableHead()
	if err != nil {
		return err
	}
	tx := &Tx{conn: s.conn, head: oldHead}
	for _, j := range group {
		if j.mayRefuse && len(group) > 1 {
			err = tx.runInSavepoint(j)
		} else {
			err = tx.call(j.fn)
		}
		if err != nil {
			return err
		}
	}
	if err := tx.exec("COMMIT"); err != nil {
		return err
	}
	s.conn.memo.head = new(tx.head)
	for _, fn := range tx.onCommit {
		fn()
	}
	if tx.head != oldHead {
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

// writableHead returns the log's head, unless the schema is newer than ours.
func (c *conn) writableHead() (audit.Checkpoint, error) {
	if c.memo.head != nil {
		return *c.memo.head, nil
	}
	var version int
	var head audit.Checkpoint
	err := c.scan("SELECT ("+schemaVersion+"), "+headColumns, nil, &version, &head.Seq, &head.Hash)
	if version > migrations.Latest {
		return head, c.store.fail(errNewer)
	}
	return head, err
}

// runInSavepoint lets a job refuse without harm to the rest of its group.
// It returns only the errors that fail the whole transaction.
func (tx *Tx) runInSavepoint(j *job) error {
	if err := tx.exec("SAVEPOINT job"); err != nil {
		return err
	}
	before := *tx
	j.err = tx.call(j.fn)
	if _, fatal := errors.AsType[*Error](j.err); fatal {
		return j.err
	}
	if j.err != nil {
		*tx = before
		if err := tx.rollbackTo("job"); err != nil {
			return err
		}
	}
	return tx.exec("RELEASE job")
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

// Durable makes the commit a synced one, even if it only logs a call.
func (tx *Tx) Durable() { tx.changed = true }

// Rehearse runs fn and undoes what it wrote, to learn whether it would work.
func (tx *Tx) Rehearse(fn func() error) error {
	if err := tx.exec("SAVEPOINT rehearsal"); err != nil {
		return err
	}
	before := *tx
	err := fn()
	*tx = before
	return cmp.Or(err, tx.rollbackTo("rehearsal"), tx.exec("RELEASE rehearsal"))
}

const (
	shutdownWait = 200 * time.Millisecond
	patientWait  = 20 * time.Second
	beatInterval = lockWait / 10
)

// mayWait reports whether a job that has wanted the write lock since start should try for it again.
func (s *Store) mayWait(j *job, start time.Time) bool {
	waited := time.Since(start)
	switch {
	case j.patient:
		return waited < patientWait || s.erasing()
	case s.shuttingDown.Load():
		return waited < shutdownWait
	}
	return waited < lockWait || s.erasing()
}

// An erasure holds the write lock for as long as it takes to rewrite the file. Meanwhile it keeps
// touching this file, and writers wait. If its process dies or is suspended, the touches stop.
func (s *Store) heartbeatPath() string { return s.Lock("erasing").Path() }

// erasing reports whether an erasure has lately shown that it is at work.
func (s *Store) erasing() bool {
	info, err := os.Stat(s.heartbeatPath())
	return err == nil && time.Since(info.ModTime()).Abs() < lockWait
}

// withHeartbeat runs fn, and has the writers of every process wait for it.
func (s *Store) withHeartbeat(fn func() error) error {
	done := make(chan struct{})
	var beating sync.WaitGroup
	defer beating.Wait()
	defer close(done)
	beating.Go(func() {
		for {
			_ = os.WriteFile(s.heartbeatPath(), []byte{'\n'}, 0o600) // or else writers give up, as on any lock
			select {
			case <-done:
				return
			case <-time.After(beatInterval):
			}
		}
	})
	return fn()
}
