package store

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"handoffd/internal/handoff"
)

// Backup writes a consistent copy of the database to path, after amend has changed
// it. It fails with fs.ErrExist rather than overwrite, and leaves nothing if it fails.
func (s *Store) Backup(ctx context.Context, path string, amend func(*Tx) error) error {
	if err := s.open(); err != nil {
		return err
	}
	if err := s.checkInPlace(); err != nil {
		return err
	}
	if _, err := os.Lstat(path); err == nil {
		return fs.ErrExist
	}
	// The copy is opened as a store, whose side files need a folder of their own.
	dir, err := os.MkdirTemp(filepath.Dir(path), ".handoffd-backup-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	draft := New(filepath.Join(dir, filepath.Base(s.path)))
	if err := create(draft.path); err != nil {
		return err
	}
	if _, err := s.db.ExecContext(ctx, "VACUUM INTO ?", draft.path); err != nil {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		return err
	}
	defer draft.Close()
	if err := draft.Write(amend); err != nil {
		return err
	}
	if err := draft.Close(); err != nil {
		return err
	}
	if err := seal(draft.path); err != nil {
		return err
	}
	if err := create(path); err != nil { // claims the name, since a rename would overwrite
		return err
	}
	if err := os.Rename(draft.path, path); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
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
