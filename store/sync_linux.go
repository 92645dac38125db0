package store

import (
	"os"
	"syscall"
)

// syncData skips the file's times, which would cost a commit of the file system's journal.
func syncData(f *os.File) error { return syscall.Fdatasync(int(f.Fd())) }
