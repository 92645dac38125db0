package store

import (
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"strings"

	"handoffd/internal/audit"
)

// A log is rewound when it lacks the last event that was saved as a checkpoint, as after a backup is
// copied over the file by hand. It can be read and verified, but takes no new need: it would give out
// refs again, and know nothing of the needs filed since. It saves no checkpoint either, so it stays
// rewound until a person restores it.
var errRewound = &fileError{
	problem: "the log lacks events that handoffd.checkpoints shows it once had, so a need could be filed twice",
	hint: "If you have the newer file, put it back. If not, stop every handoffd process, " +
		"move this file out of the folder, and run `handoffd restore` on it.",
}

// Rewound returns the error that filings get if the log is rewound, and else nil.
func (tx *Tx) Rewound() error {
	if tx.store.rewound {
		return tx.store.fail(errRewound)
	}
	return nil
}

func bringsNeed(kind audit.Kind) bool {
	return kind == audit.NeedDrafted || kind == audit.NeedSending || kind == audit.NeedTracked
}

func (s *Store) detectRewind() error {
	const tail = 1024 // bytes: a dozen lines
	saved, _, err := s.readCheckpoints(max(0, size(s.CheckpointsPath())-tail))
	if len(saved) == 0 {
		return err
	}
	last := saved[len(saved)-1]
	hash, err := (&Tx{conn: s.conn}).HashAt(last.Seq)
	s.rewound = hash != last.Hash
	return err
}

// SavedCheckpoints returns those that are saved beside the database, and how many lines could not be read.
func (s *Store) SavedCheckpoints() (saved []audit.Checkpoint, unreadable int, err error) {
	return s.readCheckpoints(0)
}

func (s *Store) readCheckpoints(from int64) (saved []audit.Checkpoint, unreadable int, err error) {
	f, err := os.Open(s.CheckpointsPath())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, 0, nil
	}
	if err != nil {
		return nil, 0, s.fail(err)
	}
	defer f.Close()
	text, err := io.ReadAll(io.NewSectionReader(f, from, math.MaxInt64))
	for line := range strings.Lines(string(text)) {
		if checkpoint, err := audit.ParseCheckpoint(line); err == nil {
			saved = append(saved, checkpoint)
		} else if strings.TrimSpace(line) != "" {
			unreadable++
		}
	}
	return saved, unreadable, s.fail(err)
}
