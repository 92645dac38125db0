package store

import (
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// stateStopped is SSTOP in sys/proc.h.
const stateStopped = 4

// A holderFinder keeps the file open for the store's life: closing it would drop SQLite's own locks on it.
type holderFinder struct {
	once sync.Once
	shm  *os.File
}

// find returns the process that holds the write lock on the file at path, or nil.
func (f *holderFinder) find(path string) *process {
	f.once.Do(func() { f.shm, _ = os.Open(path) }) // if that fails, so does fcntl
	lock := unix.Flock_t{Type: unix.F_WRLCK, Start: writeLockByte, Len: 1}
	err := unix.FcntlFlock(f.shm.Fd(), unix.F_GETLK, &lock)
	if err != nil || lock.Type == unix.F_UNLCK {
		return nil
	}
	info, err := unix.SysctlKinfoProc("kern.proc.pid", int(lock.Pid))
	if err != nil {
		return nil
	}
	return &process{
		pid:       int(lock.Pid),
		name:      unix.ByteSliceToString(info.Proc.P_comm[:]),
		suspended: info.Proc.P_stat == stateStopped,
	}
}
