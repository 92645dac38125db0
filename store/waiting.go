package store

import (
	"os"
	"sync"
	"time"
)

const (
	shutdownWait = 200 * time.Millisecond
	patientWait  = 20 * time.Second
	beatInterval = lockWait / 10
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
