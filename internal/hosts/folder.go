package hosts

import (
	"os"
	"path/filepath"
)

// makeFolder makes a folder and those above it, each for the owner of the one that holds it.
func makeFolder(folder string) error {
	for !exists(folder) {
		next := topmostMissing(folder)
		if err := os.Mkdir(next, 0o700); err != nil {
			return err
		}
		if err := inheritOwner(next); err != nil {
			return err
		}
	}
	return nil
}

// topmostMissing returns the first folder that makeFolder would make, if any.
func topmostMissing(folder string) string {
	missing := ""
	for folder != missing && !exists(folder) {
		missing = folder
		folder = filepath.Dir(folder)
	}
	return missing
}

// removeEmptyFolders removes folder and those above it, as far as top. It leaves a link to a folder alone.
func removeEmptyFolders(folder, top string) {
	for top != "" && isInside(folder, top) {
		if info, err := os.Lstat(folder); err == nil && info.IsDir() {
			_ = os.Remove(folder) // which fails if it holds anything
		}
		folder = filepath.Dir(folder)
	}
}
