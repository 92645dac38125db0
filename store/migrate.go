package store

import (
	"context"
	"errors"
	"time"

	"github.com/pressly/goose/v3"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"handoffd/migrations"
)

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
