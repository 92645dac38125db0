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
	"time"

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
