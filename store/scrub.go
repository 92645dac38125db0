package store

import (
	"bytes"
	"database/sql"
	"database/sql/driver"
	"encoding/binary"
	"errors"
	"slices"
	"time"
)

// ErrInUse means that another connection kept Scrub from emptying the WAL.
var ErrInUse = errors.New("another program is reading the database")

// Scrub removes every trace of deleted data from the database and its WAL.
func (s *Store) Scrub() error {
	if err := s.wipeSlack(); err != nil {
		return err
	}
	return s.emptyWAL()
}

// wipeSlack zeroes the unused middle of b-tree pages. secure_delete misses the
// stale copies of rows that SQLite leaves there when it rebalances a page. VACUUM
// would remove them too, but would lock out all writers while it rewrites the file.
func (s *Store) wipeSlack() error {
	var dirty []int64
	err := s.Read(func(tx *Tx) error {
		var number int64
		var page sql.RawBytes
		// Page 1 holds only the schema. Past 2^25 pages, a page number could pass for a page type.
		return tx.each("SELECT pgno, data FROM sqlite_dbpage WHERE pgno > 1", nil, []any{&number, &page}, func() error {
			if unused := slack(page); bytes.Count(unused, []byte{0}) < len(unused) {
				dirty = append(dirty, number)
			}
			if number >= 1<<25 {
				return s.fail(errors.New("the file is too large to scrub; run VACUUM on it"))
			}
			return nil
		})
	})
	for pages := range slices.Chunk(dirty, 256) {
		if err == nil {
			err = s.Write(func(tx *Tx) error { return tx.wipe(pages) })
		}
	}
	return err
}

func (tx *Tx) wipe(pages []int64) error {
	for _, number := range pages {
		var page []byte
		if err := tx.scan("SELECT data FROM sqlite_dbpage WHERE pgno = ?", []any{number}, &page); err != nil {
			return err
		}
		clear(slack(page))
		if err := tx.exec("UPDATE sqlite_dbpage SET data = ? WHERE pgno = ?", page, number); err != nil {
			return err
		}
	}
	return nil
}

// slack returns the bytes between a b-tree page's cell pointers and its cells,
// or nil for any other page. See "B-tree Pages" in SQLite's file format.
func slack(page []byte) []byte {
	var header int
	switch {
	case len(page) == 0:
		return nil
	case page[0] == 2 || page[0] == 5: // interior
		header = 12
	case page[0] == 10 || page[0] == 13: // leaf
		header = 8
	default: // overflow and free pages begin with a page number
		return nil
	}
	start, end := header+2*int(binary.BigEndian.Uint16(page[3:])), int(binary.BigEndian.Uint16(page[5:]))
	if start > end || end > len(page) {
		return nil
	}
	return page[start:end]
}

// emptyWAL moves the newest version of each page into the database, and drops all others.
func (s *Store) emptyWAL() error {
	c, err := s.newConn()
	if err != nil {
		return err
	}
	defer c.discard()
	// A waiting checkpoint holds up every writer, so it waits in short turns.
	if err := c.exec("PRAGMA busy_timeout = 200"); err != nil {
		return err
	}
	for start := time.Now(); time.Since(start) < lockWait; time.Sleep(50 * time.Millisecond) {
		var busy, frames, moved int
		if err := c.scan("PRAGMA wal_checkpoint(TRUNCATE)", nil, &busy, &frames, &moved); err != nil || busy == 0 {
			return err
		}
	}
	return ErrInUse
}

// discard closes a connection whose settings were changed, so that the pool cannot hand it out again.
func (c *conn) discard() {
	for _, stmt := range c.stmts {
		_ = stmt.Close()
	}
	_ = c.sql.Raw(func(any) error { return driver.ErrBadConn })
}
