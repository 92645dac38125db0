package store

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Rows that grow and shrink make SQLite rebalance pages, which leaves copies that secure_delete misses.
func TestScrubLeavesNoStaleCopyOfARow(t *testing.T) {
	s, rng := New(filepath.Join(t.TempDir(), "handoffd.db")), rand.New(rand.NewPCG(1, 2))
	err := s.Write(func(tx *Tx) error {
		for range 4000 {
			id := rng.IntN(600)
			text := strings.Repeat([]string{"doomed ", "stays "}[id%2], 1+rng.IntN(150))
			if err := tx.exec("INSERT OR REPLACE INTO notes (id, text) VALUES (?, ?)", id, text); err != nil {
				return err
			}
		}
		return tx.exec("UPDATE notes SET text = '' WHERE id % 2 = 0")
	})
	if err != nil {
		t.Fatal(err)
	}
	// Each look closes the store first, since reading its file would drop its locks.
	look := func() (stale bool, content string) {
		var integrity string
		err := s.Read(func(tx *Tx) error {
			return tx.scan("SELECT (SELECT * FROM pragma_integrity_check), group_concat(text) FROM notes", nil, &integrity, &content)
		})
		closed := s.Close()
		file, unread := os.ReadFile(s.path)
		if err != nil || closed != nil || unread != nil || integrity != "ok" {
			t.Fatal(fmt.Sprint(err, closed, unread), integrity)
		}
		s = New(s.path)
		return bytes.Contains(file, []byte("doomed")), content
	}
	stale, before := look()
	if !stale {
		t.Fatal("SQLite left no stale copy, so this test shows nothing")
	}
	if err := s.Scrub(); err != nil {
		t.Fatal(err)
	}
	if stale, after := look(); stale || after != before {
		t.Errorf("stale copies: %v; rows unchanged: %v", stale, after == before)
	}
}
