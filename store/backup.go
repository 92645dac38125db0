package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"handoffd/internal/handoff"
)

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
