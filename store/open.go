package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"modernc.org/sqlite"
)

// openWait is how long a process waits for another to finish opening the file.
const openWait = 30 * time.Second

var errBeingOpened = &fileError{
	problem: "another handoffd process is still upgrading, restoring or opening the file",
	hint:    "Let it finish, and try again. With a large file that can take a minute.",
}

func (s *Store) open() error {
	if s.opened.Load() {
		return nil
	}
	s.opening.Lock()
	defer s.opening.Unlock()
	if s.closed {
		return s.fail(errClosed)
	}
	if s.opened.Load() {
		return nil
	}
	if err := s.connect(); err != nil {
		s.disconnect()
		return s.fail(err)
	}
	s.opened.Store(true)
	return nil
}

// lockOpening keeps all other processes from opening the database until the lock is closed.
func (s *Store) lockOpening() (*flock.Flock, error) {
	if err := os.MkdirAll(filepath.Dir(s.path), 0o700); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), openWait)
	defer cancel()
	lock := s.Lock("open")
	_, err := lock.TryLockContext(ctx, time.Millisecond)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, errBeingOpened
	}
	if err != nil {
		return nil, err
	}
	return lock, nil
}

// connect holds a lock file throughout, because SQLite does not wait for other
// processes at the switch to WAL.
func (s *Store) connect() error {
	lock, err := s.lockOpening()
	if err != nil {
		return err
	}
	defer lock.Close()
	target, err := followLinks(s.path)
	if err != nil {
		return err
	}
	if err := s.finishRestore(target); err != nil {
		return err
	}
	if err := s.prepareFile(target); err != nil {
		return err
	}
	if err := s.inUse.RLock(); err != nil {
		return err
	}
	if err := s.attach(target); err != nil {
		return err
	}
	if err := s.migrate(); err != nil {
		return err
	}
	// The writer polls for the lock at a steady rate. SQLite's own wait backs
	// off, which lets busier processes starve it.
	if err := s.conn.exec("PRAGMA busy_timeout = 1"); err != nil {
		return err
	}
	if err := s.detectRewind(); err != nil {
		return err
	}
	if err := s.writeMarker(); err != nil {
		return err
	}
	s.wal, err = os.OpenFile(target+"-wal", os.O_RDWR, 0)
	return err
}

// attach makes the first connection to the file at target.
func (s *Store) attach(target string, pragmas ...string) (err error) {
	s.file, err = os.Stat(target)
	if err != nil {
		return err
	}
	_, _ = sqlite.OFDLocking(true) // exists on Linux only
	s.db, err = sql.Open("sqlite", dsn(target, pragmas...))
	if err != nil {
		return err
	}
	s.conn, err = s.newConn()
	return err
}

// disconnect undoes as much of connect as was done.
func (s *Store) disconnect() {
	if s.db != nil {
		s.conn.close()
		_ = s.db.Close()
	}
	s.db = nil
	s.conn = nil
	_ = s.inUse.Close()
}

// create makes an empty file that only its owner can read, which SQLite would not. It never overwrites.
func create(path string) error {
	f, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return f.Close()
}

// size returns a file's length, or 0 if there is no such file.
func size(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}

// usualPragmas are the settings of every connection to a sound file.
var usualPragmas = []string{
	fmt.Sprintf("busy_timeout(%d)", lockWait.Milliseconds()), "synchronous(NORMAL)", "fullfsync(1)",
	"journal_size_limit(8388608)", "secure_delete(1)", "temp_store(MEMORY)",
}

// dsn names the file with the given pragmas, or else the usual ones. It never lets SQLite create
// the file, which it would do where a database has been moved from, and then discard the live WAL beside it.
func dsn(path string, pragmas ...string) string {
	if len(pragmas) == 0 {
		pragmas = usualPragmas
	}
	u := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}
	u.RawQuery = url.Values{"mode": {"rw"}, "_pragma": pragmas}.Encode()
	return u.String()
}
