// Package store keeps handoffs and the audit log in one SQLite file that any
// number of processes open at once.
//
// Its guarantees:
//
//   - A Write is atomic, and its events extend the one hash chain: the head is
//     read under SQLite's write lock, and a trigger refuses any other seq.
//   - A Write returns only after its commit. If it changed state, it is also on
//     the disk by then; a commit that only logs calls gets there within a second.
//   - Nothing is written to a file whose schema is newer than this binary's.
//   - The file is opened on first use, and again after a failure, so a process
//     starts without it and recovers without a restart.
//   - The file is created only in a home that has never had one. Once it is moved
//     or replaced, nothing is read or written until it is back.
//
// Never open the database file by other means while this process has it open:
// closing it would drop SQLite's POSIX locks.
package store

import (
	"database/sql"
	"errors"
	"io/fs"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

const (
	lockWait = 5 * time.Second
	readers  = 4
)

// A Store is one process's handle on the database.
type Store struct {
	path         string
	shuttingDown atomic.Bool

	opening sync.Mutex
	opened  atomic.Bool
	closed  bool
	rewound bool // see errRewound
	db      *sql.DB
	file    fs.FileInfo  // as it was opened
	inUse   *flock.Flock // held, shared, for as long as the file is open
	idle    chan *conn   // readers; nil stands for one not yet connected

	writer
	syncer
}

// New returns a store for the file at path, without touching it.
func New(path string) *Store {
	s := &Store{path: path, idle: make(chan *conn, readers)}
	s.inUse = s.Lock("use")
	s.turn = make(chan struct{}, 1)
	for range readers {
		s.idle <- nil
	}
	return s
}

// Path returns the database's path.
func (s *Store) Path() string { return s.path }

// Lock returns a lock, shared by all processes, on the job called name.
func (s *Store) Lock(name string) *flock.Flock {
	return flock.New(filepath.Join(filepath.Dir(s.path), name+".lock"))
}

// Read runs fn on one consistent view of the database. It never waits for writers.
func (s *Store) Read(fn func(*Tx) error) error {
	if err := s.open(); err != nil {
		return err
	}
	c := <-s.idle
	defer func() { s.idle <- c }()
	if c == nil {
		connected, err := s.newConn()
		if err != nil {
			return err
		}
		c = connected
	}
	return c.read(fn)
}

// Peek is Read for a few lookups by key. It borrows the writer's connection
// when that is idle, because each commit empties the page cache of all others.
func (s *Store) Peek(fn func(*Tx) error) error {
	if err := s.open(); err != nil {
		return err
	}
	select {
	case s.turn <- struct{}{}:
	default:
		return s.Read(fn)
	}
	err := s.readAndEndTurn(fn)
	if isBusy(err) { // the writer's connection hardly waits for a lock
		return s.Read(fn)
	}
	return err
}

func (s *Store) readAndEndTurn(fn func(*Tx) error) error {
	defer func() { <-s.turn }()
	return s.conn.read(fn)
}

// BeginShutdown makes every Write give up soon on a lock held elsewhere, so that the process can end.
func (s *Store) BeginShutdown() { s.shuttingDown.Store(true) }

// Close syncs the log, saves a checkpoint and closes the file.
func (s *Store) Close() error {
	s.BeginShutdown()
	s.opening.Lock()
	defer s.opening.Unlock()
	s.closed = true
	wasOpen := s.opened.Swap(false)
	if !wasOpen {
		return nil
	}
	defer s.inUse.Close()
	s.turn <- struct{}{}
	defer func() { <-s.turn }()
	syncErr := s.stopSyncing()
	for range readers {
		reader := <-s.idle
		reader.close()
	}
	for range readers {
		s.idle <- nil
	}
	s.conn.close()
	closeErr := s.db.Close()
	return s.fail(errors.Join(syncErr, closeErr))
}

// Exists reports whether there is a file to open, for callers that must not create one.
func (s *Store) Exists() bool { return exists(s.path) }

// An Error means that the database could not be read or written.
type Error struct {
	Path string
	Err  error
}

func (e *Error) Error() string { return e.Path + ": " + e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// Hint says what a person can do about the error.
func (e *Error) Hint() string {
	if advised, ok := errors.AsType[*fileError](e); ok {
		return advised.hint
	}
	code := primaryCode(e)
	switch {
	case errors.Is(e, errNewer):
		return "Upgrade handoffd and restart this process."
	case code == sqlite3.SQLITE_BUSY:
		return "Another process holds the write lock: a suspended handoffd, or a program with an open transaction. " +
			"Resume or end it, and try again."
	case code == sqlite3.SQLITE_CORRUPT || code == sqlite3.SQLITE_NOTADB:
		return DamageHint
	case code == sqlite3.SQLITE_CANTOPEN, code == sqlite3.SQLITE_READONLY,
		errors.Is(e, fs.ErrPermission), errors.Is(e, syscall.EROFS):
		return "This process may not write to handoffd's home. In a sandbox, such as Codex's, use handoffd's MCP tools, " +
			"which run outside it. Elsewhere, make the file and its folder writable."
	}
	return "Check that the disk has room, then try again."
}

var (
	errNewer  = errors.New("a newer handoffd has migrated this file; upgrade to use it")
	errClosed = errors.New("the process is shutting down")
)

func primaryCode(err error) int {
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		return e.Code() & 0xff
	}
	return 0
}

func isBusy(err error) bool { return primaryCode(err) == sqlite3.SQLITE_BUSY }

// fail returns err as an *Error, or nil for nil.
func (s *Store) fail(err error) error {
	if err == nil {
		return nil
	}
	if _, wrapped := errors.AsType[*Error](err); wrapped {
		return err
	}
	return &Error{Path: s.path, Err: err}
}
