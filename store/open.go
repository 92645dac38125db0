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
	"github.com/pressly/goose/v3"
	"modernc.org/sqlite"

	"handoffd/migrations"
)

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
	ctx, cancel := context.WithTimeout(context.Background(), 6*lockWait)
	defer cancel()
	lock := s.Lock("open")
	if _, err := lock.TryLockContext(ctx, time.Millisecond); err != nil {
		return nil, fmt.Errorf("waiting for another process to open or restore it: %w", err)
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
	if err := s.migrate(context.Background()); err != nil {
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
	}
	if mode != "wal" {
		return errors.New("this file system does not support SQLite's write-ahead log")
	}
	if version < migrations.Latest {
		provider, err := goose.NewProvider(goose.DialectSQLite3, s.db, migrations.Files)
		if err != nil {
			return err
		}
		// No time limit: a large file that outlasted one could never be opened.
		if _, err := provider.Up(context.WithoutCancel(ctx)); err != nil {
			return err
		}
	}
	return s.conn.scan(schemaVersion, nil, &version) // the first read in WAL mode creates the WAL
}
