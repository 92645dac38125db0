package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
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
	sqlite3 "modernc.org/sqlite/lib"

	"handoffd/internal/audit"
	"handoffd/internal/handoff"
	"handoffd/migrations"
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

const (
	schemaVersion = "SELECT max(version_id) FROM goose_db_version"

	// filingWait is how long a migration waits for an older version's filing. It outlasts a POST's default time-out.
	filingWait = 15 * time.Second
)

var errOlderIsFiling = &fileError{
	problem: "the file is not upgraded yet, because an older handoffd may be filing a need and would lose its id",
	hint:    "Try again in a minute, when that filing has ended.",
}

func (s *Store) migrate() error {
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
		if err := s.upgrade(); err != nil {
			return err
		}
	}
	return s.conn.scan(schemaVersion, nil, &version) // the first read in WAL mode creates the WAL
}

// upgrade applies the missing migrations, each in one transaction. An older process can write nothing afterwards,
// not even the id that a POST is about to bring it. So a migration fails a CHECK while a need is being sent.
func (s *Store) upgrade() error {
	provider, err := goose.NewProvider(goose.DialectSQLite3, s.db, migrations.Files)
	if err != nil {
		return err
	}
	giveUp := time.Now().Add(filingWait)
	for {
		// No time limit: a large file that outlasted one could never be opened.
		_, err := provider.Up(context.Background())
		if !failedCheck(err) {
			return err
		}
		if time.Now().After(giveUp) {
			return errOlderIsFiling
		}
		time.Sleep(100 * time.Millisecond)
	}
}

func failedCheck(err error) bool {
	e, ok := errors.AsType[*sqlite.Error](err)
	return ok && e.Code() == sqlite3.SQLITE_CONSTRAINT_CHECK
}

// Migrations and queries call these functions. No view may, since sqlite3 lacks them.
func init() {
	registerFunction("folded", handoff.Fold)
	registerFunction("spelled", spelled)
	registerFunction("digest", func(text string) string { return audit.Digest([]byte(text)) })
}

func registerFunction(name string, convert func(string) string) {
	sqlite.MustRegisterDeterministicScalarFunction(name, 1,
		func(_ *sqlite.FunctionContext, args []driver.Value) (driver.Value, error) {
			text, _ := args[0].(string) // NULL counts as empty
			return convert(text), nil
		})
}
