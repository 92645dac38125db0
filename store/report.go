package store

import (
	"cmp"

	"handoffd/internal/handoff"
	"handoffd/internal/null"
)

// SentBetween returns the handoffs after number num that were last sent in a
// period, or created in it if they never were. An absent end is open.
func (tx *Tx) SentBetween(since, until null.Time, num int64, limit int) ([]handoff.Handoff, error) {
	return tx.handoffs("WHERE id > ? AND coalesce(sent_at, created_at) BETWEEN ? AND ? ORDER BY id LIMIT ?",
		num, string(since), cmp.Or(string(until), "~"), limit)
}

// A Stage is a row of stage_durations.
type Stage struct {
	Step       int // from 1
	Unfinished bool
	Seconds    *float64 // nil unless it is finished and timed
}

// Stages returns the stages that a handoff has reached. A tracked copy of another handoff has none.
func (tx *Tx) Stages(num int64) ([]Stage, error) {
	return collect(tx, func(s *Stage) []any { return []any{&s.Step, &s.Unfinished, &s.Seconds} },
		"SELECT step, progress = 'unfinished', seconds FROM stage_durations WHERE id = ?", num)
}
