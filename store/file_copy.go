package store

import (
	"io"
	"os"
	"path/filepath"
)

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
