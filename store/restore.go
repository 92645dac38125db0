package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"time"

	sqlite3 "modernc.org/sqlite/lib"

	"handoffd/internal/handoff"
)

// readySuffix names a restored database that is complete, and has yet to take the old one's place.
const readySuffix = ".restored"

// replacedPrefix starts the name of each folder in which Restore keeps the old files.
const replacedPrefix = "replaced-"

// ErrHomeInUse means that Restore found the database open.
var ErrHomeInUse = errors.New("another process has the database open")

// Restore replaces the database with a copy of backup, or with a new one if backup
// is empty, after amend has completed that from the remains of the old one. It
// returns the folder in which the old files are kept, if there were any. The store
// must not have been opened.
//
// The home is unchanged until the new file is complete. From then on, whoever
// next opens the store finishes the job, so a crash leaves one database or the other.
func (s *Store) Restore(backup string, now time.Time, amend func(draft *Store, old *Remains) error) (string, error) {
	lock, err := s.lockOpening()
	if err != nil {
		return "", s.fail(err)
	}
	defer lock.Close()
	var kept string
	err = s.withWorkFolder(func(dir string) (err error) {
		kept, err = s.restore(dir, backup, now, amend)
		return err
	})
	if _, ok := errors.AsType[*fs.PathError](err); ok {
		err = s.fail(err)
	}
	return kept, err
}

func (s *Store) restore(scratch, backup string, now time.Time, amend func(*Store, *Remains) error) (string, error) {
	target, err := followLinks(s.path)
	if err != nil {
		return "", s.fail(err)
	}
	if err := s.checkUnused(target); err != nil {
		return "", err
	}
	if err := s.finishRestore(target); err != nil {
		return "", s.fail(err)
	}

	draft, err := newDraft(filepath.Join(scratch, "new"), backup, target)
	if err != nil {
		return "", err
	}
	defer draft.Close()
	old, err := s.salvage(filepath.Join(scratch, "old"), target, backup)
	if err != nil {
		return "", err
	}
	if err := amend(draft, old); err != nil {
		return "", err
	}
	if err := draft.Close(); err != nil {
		return "", err
	}
	if err := seal(draft.path); err != nil {
		return "", s.fail(err)
	}
	kept, err := s.keepOldFiles(target, now)
	if err != nil {
		return "", err
	}
	// Programs other than handoffd may have opened the file meanwhile.
	if err := s.checkUnused(target); err != nil {
		return "", err
	}
	if err := os.Rename(draft.path, target+readySuffix); err != nil {
		return "", s.fail(err)
	}
	return kept, s.fail(s.finishRestore(target))
}

// checkUnused fails if any process has the database open. Hold the opening lock to keep it so.
func (s *Store) checkUnused(target string) error {
	lock := s.Lock("use")
	defer lock.Close()
	alone, err := lock.TryLock()
	if err != nil {
		return s.fail(err)
	}
	if !alone {
		return ErrHomeInUse
	}
	other, err := connected(target)
	if err != nil {
		return s.fail(err)
	}
	if other {
		return ErrHomeInUse
	}
	return nil
}

// keepOldFiles copies the files that a restore replaces into a new folder in the home, which it returns.
func (s *Store) keepOldFiles(target string, now time.Time) (string, error) {
	name := filepath.Base(s.path)
	files := map[string]string{ // the name of each one's copy
		target:              name,
		target + "-wal":     name + "-wal",
		s.CheckpointsPath(): filepath.Base(s.CheckpointsPath()),
	}
	maps.DeleteFunc(files, func(path, _ string) bool { return !exists(path) })
	if len(files) == 0 {
		return "", nil
	}
	home := filepath.Dir(s.path)
	dir := filepath.Join(home, replacedPrefix+now.UTC().Format("2006-01-02T150405.000Z"))
	if err := os.Mkdir(dir, 0o700); err != nil {
		return "", err
	}
	for from, to := range files {
		if err := copyFile(from, filepath.Join(dir, to)); err != nil {
			_ = os.RemoveAll(dir)
			return "", err
		}
	}
	if err := syncDir(dir); err != nil {
		return "", err
	}
	return dir, syncDir(home)
}

// ReplacedFolders returns the folders in which Restore has kept old files.
func (s *Store) ReplacedFolders() ([]string, error) {
	home := filepath.Dir(s.path)
	entries, err := os.ReadDir(home)
	if err != nil {
		return nil, s.fail(err)
	}
	var folders []string
	for _, entry := range entries {
		if entry.IsDir() && strings.HasPrefix(entry.Name(), replacedPrefix) {
			folders = append(folders, filepath.Join(home, entry.Name()))
		}
	}
	return folders, nil
}

// finishRestore puts a restored database in its place, if one is ready. It can be repeated from any point.
func (s *Store) finishRestore(target string) error {
	if !exists(target + readySuffix) {
		return nil
	}
	dir := filepath.Dir(target)
	if err := syncDir(dir); err != nil {
		return err
	}
	for _, path := range []string{target + "-wal", target + "-shm", s.CheckpointsPath()} {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("finishing a restore: %w", err)
		}
	}
	if err := syncDir(dir); err != nil {
		return err
	}
	if err := os.Rename(target+readySuffix, target); err != nil {
		return fmt.Errorf("finishing a restore: %w", err)
	}
	return syncDir(dir)
}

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

// Backup writes a consistent copy of the database to path, after amend has changed it. It fails with
// fs.ErrExist rather than overwrite. Until the copy is whole it is called path.partial, in plain sight.
func (s *Store) Backup(ctx context.Context, path string, amend func(*Tx) error) error {
	if err := s.open(); err != nil {
		return err
	}
	if err := s.checkInPlace(); err != nil {
		return err
	}
	return s.withWorkFolder(func(dir string) error {
		if exists(path) {
			return fs.ErrExist
		}
		draft := New(filepath.Join(dir, filepath.Base(s.path)))
		if err := s.copyInto(ctx, draft, amend); err != nil {
			return cmp.Or(ctx.Err(), s.fail(err))
		}
		partial := path + ".partial"
		_ = os.Remove(partial) // that of a backup that was killed
		defer os.Remove(partial)
		if err := copyFile(draft.path, partial); err != nil {
			return err
		}
		return os.Rename(partial, path)
	})
}

func (s *Store) copyInto(ctx context.Context, draft *Store, amend func(*Tx) error) error {
	if err := os.Mkdir(filepath.Dir(draft.path), 0o700); err != nil {
		return err
	}
	if _, err := s.db.ExecContext(ctx, "VACUUM INTO ?", draft.path); err != nil {
		return err
	}
	if err := errors.Join(draft.Write(amend), draft.Close()); err != nil {
		return err
	}
	return seal(draft.path)
}

// seal takes a database out of WAL mode, so that it can be read with no file beside it, and syncs it.
func seal(path string) error {
	db, err := sql.Open("sqlite", dsn(path))
	if err != nil {
		return err
	}
	_, err = db.Exec("PRAGMA synchronous = FULL; PRAGMA journal_mode = DELETE")
	return errors.Join(err, db.Close())
}

// Unsettled returns the handoffs being sent and the approvals that could still be used.
func (tx *Tx) Unsettled() ([]handoff.Handoff, []handoff.Approval, error) {
	sending, err := tx.handoffs("WHERE state = 'sending'")
	if err != nil {
		return nil, nil, err
	}
	unused, err := tx.approvals("WHERE state IN ('pending', 'granted')")
	return sending, unused, err
}
