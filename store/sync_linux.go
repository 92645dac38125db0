package store

import (
	"errors"
	"os"
	"syscall"
)

// syncData skips the file's times, which would cost a commit of the file system's journal.
func syncData(f *os.File) error {
	for {
		err := syscall.Fdatasync(int(f.Fd()))
		if !errors.Is(err, syscall.EINTR) {
			return err
		}
	}
}
