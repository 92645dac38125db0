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
//
// Never open the database file by other means in the same process: closing it
// would drop SQLite's POSIX locks.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"github.com/pressly/goose/v3"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"handoffd/migrations"
)

const (
	lockWait = 5 * time.Second
	readers  = 4
)

// An Error means that the database could not be read or written.
type Error struct {
	Path string
	Err  error
}

func (e *Error) Error() string { return e.Path + ": " + e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// Hint says what a person can do about the error.
func (e *Error) Hint() string {
	switch code := primaryCode(e); {
	case errors.Is(e, errNewer):
		return "Upgrade handoffd and restart this process."
	case errors.Is(e, errMoved):
		return "Put it back, or restart this process to use what is there now."
	case code == sqlite3.SQLITE_BUSY:
		return "Another program holds the write lock, such as a sqlite3 shell in a transaction. End that and try again."
	case code == sqlite3.SQLITE_CORRUPT || code == sqlite3.SQLITE_NOTADB || errors.Is(e, errEmptied):
		return "The file is damaged, and is kept as it is. Stop every handoffd process, then move it aside and restore a backup, or try sqlite3's .recover on a copy."
	}
	return "Check that the disk has room and that the file and its folder are writable, then try again."
}

var (
	errNewer = errors.New("a newer handoffd has migrated this file; upgrade to use it")
	// The store does not reopen: calls under way would apply their refs to another file.
	errMoved   = errors.New("the file was moved, replaced or removed while this process had it open")
	errEmptied = errors.New("the file is empty, but has held events before")
	errClosed  = errors.New("the process is shutting down")
)

func primaryCode(err error) int {
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		return e.Code() & 0xff
	}
	return 0
}

func isBusy(err error) bool { return primaryCode(err) == sqlite3.SQLITE_BUSY }

// A Store is one process's handle on the database.
type Store struct {
	path    string
	hurried atomic.Bool

	opening sync.Mutex
	opened  atomic.Bool
	closed  bool
	db      *sql.DB
	file    fs.FileInfo // as it was opened
	idle    chan *conn  // readers; nil stands for one not yet connected

	writer
	syncer
}

// New returns a store for the file at path, without touching it.
func New(path string) *Store {
	s := &Store{path: path, idle: make(chan *conn, readers)}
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

func (s *Store) fail(err error) error {
	if _, wrapped := errors.AsType[*Error](err); wrapped || err == nil {
		return err
	}
	return &Error{s.path, err}
}

func (s *Store) open() error {
	if s.opened.Load() {
		return nil
	}
	s.opening.Lock()
	defer s.opening.Unlock()
	if s.closed {
		return s.fail(errClosed)
	} else if s.opened.Load() {
		return nil
	}
	err := s.connect()
	if err != nil && s.db != nil {
		s.conn.close()
		_ = s.db.Close()
		s.db, s.conn = nil, nil
	}
	s.opened.Store(err == nil)
	return s.fail(err)
}

// connect holds a lock file throughout, because SQLite does not wait for other
// processes at the switch to WAL.
func (s *Store) connect() (err error) {
	if err := os.MkdirAll(filepath.Dir(s.path), 0o700); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), 6*lockWait)
	defer cancel()
	lock := s.Lock("open")
	if _, err := lock.TryLockContext(ctx, time.Millisecond); err != nil {
		return fmt.Errorf("waiting for another process to open it: %w", err)
	}
	defer lock.Close()
	if err := create(s.path); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	} else if err != nil && size(s.path) == 0 && size(s.CheckpointsPath()) > 0 { // SQLite would take it for a new database
		return errEmptied
	}
	_, _ = sqlite.OFDLocking(true) // exists on Linux only
	if s.db, err = sql.Open("sqlite", dsn(s.path)); err != nil {
		return err
	}
	if s.conn, err = s.newConn(); err != nil {
		return err
	}
	if err := s.migrate(ctx); err != nil {
		return err
	}
	// The writer polls for the lock at a steady rate. SQLite's own wait backs
	// off, which lets busier processes starve it.
	if err := s.conn.exec("PRAGMA busy_timeout = 1"); err != nil {
		return err
	}
	if s.file, err = os.Stat(s.path); err != nil {
		return err
	}
	s.wal, err = os.OpenFile(s.path+"-wal", os.O_RDWR, 0)
	return err
}

// create makes an empty file that only its owner can read, which SQLite would not. It never overwrites.
func create(path string) error {
	f, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return f.Close()
}

func size(path string) int64 {
	if info, err := os.Stat(path); err == nil {
		return info.Size()
	}
	return 0
}

func dsn(path string) string {
	u := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}
	u.RawQuery = url.Values{"_pragma": {
		fmt.Sprintf("busy_timeout(%d)", lockWait.Milliseconds()), "synchronous(NORMAL)", "fullfsync(1)",
		"journal_size_limit(8388608)", "secure_delete(1)", "temp_store(MEMORY)",
	}}.Encode()
	return u.String()
}

const schemaVersion = "SELECT max(version_id) FROM goose_db_version"

func (s *Store) migrate(ctx context.Context) error {
	var version int
	_ = s.conn.scan(schemaVersion, nil, &version) // a new file has no such table, and a damaged one fails below
	if version > migrations.Latest {
		return errNewer
	}
	var mode string
	if err := s.conn.scan("PRAGMA journal_mode = WAL", nil, &mode); err != nil {
		return err
	} else if mode != "wal" {
		return errors.New("this file system does not support SQLite's write-ahead log")
	}
	if version < migrations.Latest {
		provider, err := goose.NewProvider(goose.DialectSQLite3, s.db, migrations.Files)
		if err != nil {
			return err
		}
		if _, err := provider.Up(ctx); err != nil {
			return err
		}
	}
	return s.conn.scan(schemaVersion, nil, &version) // the first read in WAL mode creates the WAL
}

// Read runs fn on one consistent view of the database. It never waits for writers.
func (s *Store) Read(fn func(*Tx) error) (err error) {
	if err := s.open(); err != nil {
		return err
	}
	c := <-s.idle
	defer func() { s.idle <- c }()
	if c == nil {
		if c, err = s.newConn(); err != nil {
			return err
		}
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
		err := func() error {
			defer func() { <-s.turn }()
			return s.conn.read(fn)
		}()
		if !isBusy(err) {
			return err
		}
	default:
	}
	return s.Read(fn)
}

// Hurry makes every Write give up soon on a lock held elsewhere, so that the process can end.
func (s *Store) Hurry() { s.hurried.Store(true) }

// Close syncs the log, saves a checkpoint and closes the file.
func (s *Store) Close() error {
	s.Hurry()
	s.opening.Lock()
	defer s.opening.Unlock()
	if s.closed = true; !s.opened.Swap(false) {
		return nil
	}
	s.turn <- struct{}{}
	defer func() { <-s.turn }()
	err := s.stopSyncing()
	for range readers {
		(<-s.idle).close()
	}
	for range readers {
		s.idle <- nil
	}
	s.conn.close()
	return s.fail(errors.Join(err, s.db.Close()))
}
