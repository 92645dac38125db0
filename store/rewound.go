package store

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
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
	last, err := s.lastCheckpoint()
	if err != nil {
		return err
	}
	hash, err := (&Tx{conn: s.conn}).HashAt(last.Seq)
	s.rewound = hash != last.Hash
	return err
}

// lastCheckpoint returns the last one saved that can be read, or that of the empty log.
func (s *Store) lastCheckpoint() (audit.Checkpoint, error) {
	const tailLength = 1024 // a dozen lines
	none := audit.Checkpoint{Hash: audit.Genesis}
	f, err := os.Open(s.CheckpointsPath())
	if errors.Is(err, fs.ErrNotExist) {
		return none, nil
	}
	if err != nil {
		return none, err
	}
	defer f.Close()
	start := max(0, size(f.Name())-tailLength)
	tail, err := io.ReadAll(io.NewSectionReader(f, start, tailLength))
	if err != nil {
		return none, err
	}
	for _, line := range slices.Backward(strings.Split(string(tail), "\n")) {
		if checkpoint, err := audit.ParseCheckpoint(line); err == nil {
			return checkpoint, nil
		}
	}
	return none, nil
}
