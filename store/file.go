package store

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// A fileError says that the file is not where or what it should be, and what to do about that.
type fileError struct {
	problem string
	hint    string
}

func (e *fileError) Error() string { return e.problem }

const restoreHint = "stop every handoffd process and run `handoffd restore FILE` with a backup, " +
	"or `handoffd restore --fresh` to start afresh with the same keys and settings."

// DamageHint says what a person can do about a damaged file.
const DamageHint = "The file is damaged, and is kept as it is. Leave it there, " + restoreHint +
	" Both carry over the needs that can still be read."

const putBackHint = "Put it back, and leave the files beside it alone: they may hold its latest changes. " +
	"If it is lost, " + restoreHint

var (
	// The store does not reopen: calls under way would apply their refs to another file.
	errMoved = &fileError{
		problem: "the file was moved, replaced or removed while this process had it open",
		hint:    putBackHint,
	}
	errMissing = &fileError{
		problem: "the file is missing, but this folder has had a database before",
		hint:    putBackHint,
	}
	errSwapped = &fileError{
		problem: "another file has taken the database's place, and the old one's write-ahead log would corrupt it",
		hint: "Move this file out of the folder, and put the old one back if you have it. " +
			"Then, to change over, " + restoreHint,
	}
	errEmptied = &fileError{problem: "the file is empty, but has held events before", hint: DamageHint}
)

// Gone reports whether err means that the database is not in its place.
func Gone(err error) bool {
	return errors.Is(err, errMoved) || errors.Is(err, errMissing) || errors.Is(err, errSwapped)
}

// checkInPlace fails unless the store's path still leads to the file that it opened.
func (s *Store) checkInPlace() error {
	now, err := os.Stat(s.path)
	if err != nil || !os.SameFile(now, s.file) {
		return s.fail(errMoved)
	}
	return nil
}

// followLinks returns where the file at path really is, or would be. SQLite keeps its WAL there.
func followLinks(path string) (string, error) {
	target, err := filepath.EvalSymlinks(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return target, err
	}
	next, err := os.Readlink(path)
	if err != nil { // it is not a link
		return path, nil
	}
	if filepath.IsAbs(next) {
		return followLinks(next)
	}
	dir, err := filepath.EvalSymlinks(filepath.Dir(path))
	if err != nil {
		return "", err
	}
	return followLinks(filepath.Join(dir, next))
}

// markerPath names the file that shows that the home has had a database, and which file that last was.
func (s *Store) markerPath() string { return filepath.Join(filepath.Dir(s.path), "handoffd.marker") }

func (s *Store) markedID() string {
	text, _ := os.ReadFile(s.markerPath()) // without it, no file is known
	return strings.TrimSpace(string(text))
}

func (s *Store) writeMarker() error {
	id := fileID(s.file)
	if s.markedID() == id {
		return nil
	}
	return os.WriteFile(s.markerPath(), []byte(id+"\n"), 0o600)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// prepareFile creates the database in a home that has never had one. In any
// other it makes sure that opening the file at target can destroy nothing.
func (s *Store) prepareFile(target string) error {
	hasWAL := size(target+"-wal") > 0
	hasHistory := hasWAL || exists(s.markerPath()) || size(s.CheckpointsPath()) > 0
	info, err := os.Stat(target)
	missing := errors.Is(err, fs.ErrNotExist)
	switch {
	case missing && hasHistory:
		return errMissing
	case missing:
		return create(target)
	case err != nil:
		return err
	case info.Size() == 0 && hasHistory: // SQLite would take it for a new database
		return errEmptied
	case hasWAL && isSealed(target):
		return errSwapped
	}
	marked := s.markedID()
	if marked == "" || marked == fileID(info) {
		return nil
	}
	// It may be the same database, back from another disk or copied with its whole folder.
	alone, err := s.inUse.TryLock()
	if err != nil {
		return err
	}
	if !alone {
		return errSwapped
	}
	if err := s.inUse.Unlock(); err != nil {
		return err
	}
	if !hasWAL {
		return nil
	}
	return s.withWorkFolder(func(dir string) error { return checkWALFits(dir, target) })
}

// checkWALFits tries a database with the WAL beside it, on copies. SQLite itself applies any WAL to any file.
func checkWALFits(dir, target string) error {
	trial, err := copyDatabase(dir, target, target+"-wal")
	if err != nil {
		return err
	}
	defer trial.disconnect()
	if err := trial.attach(trial.path); err != nil {
		return errSwapped
	}
	if err := trial.checkIntegrity(); err != nil {
		return errSwapped
	}
	return nil
}

// isSealed reports whether the file is a SQLite database that is not in WAL mode, as a backup is.
func isSealed(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	const writeVersion = 18 // the header's byte that is 2 in WAL mode
	header := make([]byte, writeVersion+1)
	_, err = io.ReadFull(f, header)
	return err == nil && strings.HasPrefix(string(header), "SQLite format 3") && header[writeVersion] == 1
}

// copyDatabase copies a database, and wal if there is one, into dir. It returns a store that has yet to open the copy.
func copyDatabase(dir, database, wal string) (*Store, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	path := filepath.Join(dir, "handoffd.db")
	if err := copyFile(database, path); err != nil {
		return nil, err
	}
	if size(wal) == 0 {
		return New(path), nil
	}
	return New(path), copyFile(wal, path+"-wal")
}

// copyFile makes a private copy that is on the disk when it returns.
func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	copied, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer copied.Close()
	if _, err := io.Copy(copied, source); err != nil {
		return err
	}
	return copied.Sync()
}

// workPrefix starts the name of each folder of working copies. They are all beside the database.
const workPrefix = ".handoffd-"

// withWorkFolder runs fn with an empty folder for copies of the database, one process at a time.
// It first removes what a killed process has left, since nothing else would erase text there.
func (s *Store) withWorkFolder(fn func(dir string) error) error {
	lock := s.Lock("work")
	defer lock.Close()
	if err := lock.Lock(); err != nil {
		return s.fail(err)
	}
	target, err := followLinks(s.path)
	if err != nil {
		return s.fail(err)
	}
	beside := filepath.Dir(target)
	left, _ := fs.Glob(os.DirFS(beside), workPrefix+"*") // the pattern is well formed
	for _, name := range left {
		if err := os.RemoveAll(filepath.Join(beside, name)); err != nil {
			return s.fail(err)
		}
	}
	dir := filepath.Join(beside, workPrefix+"work")
	defer os.RemoveAll(dir)
	return fn(dir)
}

// Damage reads the whole file and describes the first flaw in its structure, if there is one.
func (tx *Tx) Damage() (flaw string, err error) {
	err = tx.scan("PRAGMA quick_check(1)", nil, &flaw)
	if flaw == "ok" {
		return "", err
	}
	return flaw, err
}

// checkIntegrity compares every table of an attached store with its indexes.
func (s *Store) checkIntegrity() error {
	var flaw string
	if err := s.conn.scan("PRAGMA integrity_check(1)", nil, &flaw); err != nil {
		return err
	}
	if flaw == "ok" {
		return nil
	}
	return fmt.Errorf("it is damaged: %s", flaw)
}
