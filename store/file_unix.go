//go:build unix

package store

import (
	"io/fs"
	"os"
	"strconv"
	"syscall"
)

// fileID tells a file from one that has taken its place.
func fileID(info fs.FileInfo) string {
	return strconv.FormatUint(info.Sys().(*syscall.Stat_t).Ino, 10)
}

// connected reports whether another program has a connection to the database at
// target, even if that has since been moved. Each holds a lock on the -shm file.
func connected(target string) (bool, error) {
	shm, err := os.Open(target + "-shm")
	if os.IsNotExist(err) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	defer shm.Close()
	lock := syscall.Flock_t{Type: syscall.F_WRLCK} // on the whole file
	err = syscall.FcntlFlock(shm.Fd(), syscall.F_GETLK, &lock)
	return lock.Type != syscall.F_UNLCK, err
}

// syncDir gets a folder's names to the disk.
func syncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}
