package store

import (
	"io/fs"
	"os"
)

// fileID is the same for all files, since Windows lets nobody replace an open one.
func fileID(fs.FileInfo) string { return "0" }

// connected reports whether another program has a connection to the database at
// target. Only then can the -shm file, which SQLite rebuilds, not be removed.
func connected(target string) (bool, error) {
	err := os.Remove(target + "-shm")
	return err != nil && !os.IsNotExist(err), nil
}

// syncDir does nothing: Windows cannot sync a folder.
func syncDir(string) error { return nil }
