package store

import (
	"errors"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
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
	}
	return "Check that the disk has room and that the file and its folder are writable, then try again."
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
