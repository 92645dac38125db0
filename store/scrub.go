package store

import (
	"errors"
	"time"
)

const scrubPause = 50 * time.Millisecond

// ErrInUse means that another connection kept Scrub from emptying the WAL.
var ErrInUse = errors.New("another program is reading the database")

// Scrub removes every trace of deleted data from the database, its WAL and any working copy. It
// rewrites the file, during which writers wait: secure_delete alone misses the stale
// copies of rows that SQLite leaves behind when it rebalances a page.
func (s *Store) Scrub() error {
	if err := s.open(); err != nil {
		return err
	}
	return s.withWorkFolder(func(string) error { return s.withHeartbeat(s.rewrite) })
}

func (s *Store) rewrite() error {
	c, err := s.newConn()
	if err != nil {
		return err
	}
	defer c.discard()
	if err := c.exec("PRAGMA temp_store = FILE; VACUUM"); err != nil {
		return err
	}
	// A waiting checkpoint holds up every writer, so it waits in short turns.
	if err := c.exec("PRAGMA busy_timeout = 200"); err != nil {
		return err
	}
	start := time.Now()
	for time.Since(start) < lockWait {
		var busy, frames, moved int
		if err := c.scan("PRAGMA wal_checkpoint(TRUNCATE)", nil, &busy, &frames, &moved); err != nil {
			return err
		}
		if busy == 0 {
			return nil
		}
		time.Sleep(scrubPause)
	}
	return ErrInUse
}
