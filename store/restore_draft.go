package store

import (
	"errors"
	"os"
	"path/filepath"

	sqlite3 "modernc.org/sqlite/lib"
)

// An UnfitError says why a file cannot be restored.
type UnfitError struct{ Reason string }

func (e *UnfitError) Error() string { return e.Reason }

// newDraft returns a store in dir: a checked copy of backup, or a new one if backup is empty.
func newDraft(dir, backup, target string) (*Store, error) {
	if backup == "" {
		return New(filepath.Join(dir, "handoffd.db")), nil
	}
	info, err := os.Stat(backup)
	if err != nil {
		return nil, &UnfitError{Reason: "cannot be read: " + errors.Unwrap(err).Error()}
	}
	if !info.Mode().IsRegular() {
		return nil, &UnfitError{Reason: "is not an ordinary file"}
	}
	live, err := os.Stat(target)
	if err == nil && os.SameFile(info, live) {
		return nil, &UnfitError{Reason: "is the database itself; if it is a backup, move it out of that folder first"}
	}
	backup, err = filepath.EvalSymlinks(backup)
	if err != nil {
		return nil, err
	}
	draft, err := copyDatabase(dir, backup, backup+"-wal")
	if err != nil {
		return nil, err
	}
	return draft, draft.checkFit()
}

// checkFit fails with an UnfitError unless the file is a sound database that this version can use.
func (s *Store) checkFit() error {
	defer s.disconnect()
	err := s.checkAndMigrate()
	if err == nil {
		return nil
	}
	if errors.Is(err, errNoLog) || primaryCode(err) == sqlite3.SQLITE_NOTADB {
		return &UnfitError{Reason: "is not a handoffd database"}
	}
	if own, ok := errors.AsType[*Error](err); ok {
		err = own.Err // its path is the copy's
	}
	return &UnfitError{Reason: "cannot be used: " + err.Error()}
}

var errNoLog = errors.New("the database has no audit log")

func (s *Store) checkAndMigrate() error {
	if err := s.attach(s.path); err != nil {
		return err
	}
	var logs int
	if err := s.conn.scan("SELECT count(*) FROM sqlite_schema WHERE name = 'audit_events'", nil, &logs); err != nil {
		return err
	}
	if logs == 0 {
		return errNoLog
	}
	if err := s.checkIntegrity(); err != nil {
		return err
	}
	return s.migrate()
}
