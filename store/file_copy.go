package store

import (
	"io"
	"io/fs"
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
