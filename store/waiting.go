package store

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"time"
)

const (
	shutdownWait = 200 * time.Millisecond
	patientWait  = 20 * time.Second
	beatInterval = lockWait / 10

	// writeLockByte is the byte of the -shm file that a writer locks: see https://sqlite.org/walformat.html.
	writeLockByte = 120
)

// mayWait reports whether a job that has wanted the write lock since start should try for it again.
func (s *Store) mayWait(j *job, start time.Time) bool {
	waited := time.Since(start)
	switch {
	case j.patient:
		return waited < patientWait || s.erasing()
	case s.shuttingDown.Load():
		return waited < shutdownWait
	}
	return waited < lockWait || s.erasing()
}

// An erasure holds the write lock for as long as it takes to rewrite the file. Meanwhile it keeps
// touching this file, and writers wait. If its process dies or is suspended, the touches stop.
func (s *Store) heartbeatPath() string { return s.Lock("erasing").Path() }

// erasing reports whether an erasure has lately shown that it is at work.
func (s *Store) erasing() bool {
	info, err := os.Stat(s.heartbeatPath())
	return err == nil && time.Since(info.ModTime()).Abs() < lockWait
}

// withHeartbeat runs fn, and has the writers of every process wait for it.
func (s *Store) withHeartbeat(fn func() error) error {
	done := make(chan struct{})
	var beating sync.WaitGroup
	defer beating.Wait()
	defer close(done)
	beating.Go(func() {
		for {
			_ = os.WriteFile(s.heartbeatPath(), []byte{'\n'}, 0o600) // or else writers give up, as on any lock
			select {
			case <-done:
				return
			case <-time.After(beatInterval):
			}
		}
	})
	return fn()
}

// A process is the holder of a lock.
type process struct {
	pid       int
	name      string
	suspended bool
}

// lockHint says what to do about the holder of the write lock, which is nil if the system does not name it.
func lockHint(holder *process) string {
	switch {
	case holder == nil:
		return "Another process holds the write lock: a suspended handoffd, or a program with an open transaction. " +
			"Resume or end it, and try again."
	case holder.suspended:
		return fmt.Sprintf("%q (pid %d) is suspended while it holds the write lock. "+
			"Resume it with `fg` or `kill -CONT %[2]d`, or end it, and try again.", holder.name, holder.pid)
	}
	return fmt.Sprintf("%q (pid %d) holds the write lock. Let it finish or end its transaction, and try again.",
		holder.name, holder.pid)
}

// lockedOut returns the error for a wait that was given up.
func (s *Store) lockedOut() error {
	shm := strings.TrimSuffix(s.wal.Name(), "-wal") + "-shm"
	return s.fail(&fileError{problem: "database is locked", hint: lockHint(s.holders.find(shm))})
}

// nameHolder adds to SQLite's "busy" who holds the write lock. It returns any other error as it is.
func (s *Store) nameHolder(err error) error {
	if !isBusy(err) {
		return err
	}
	return s.lockedOut()
}
