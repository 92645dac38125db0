package logbook

import (
	"cmp"
	"context"

	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/store"
)

// A handoffCheck compares each handoff's row with a replay of its events.
type handoffCheck struct {
	compared int
	fault    Fault
}

func (c *handoffCheck) run(ctx context.Context, tx *store.Tx) error {
	refs, err := tx.Refs()
	misnamed, misnamedErr := tx.Misnamed()
	if err := cmp.Or(err, misnamedErr); err != nil {
		return err
	}
	for _, ref := range refs {
		replay, err := tx.Replay(string(ref))
		if err != nil {
			return err
		}
		problem, err := disagreement(tx, ref, replay)
		if store.Malformed(err) || ref == misnamed {
			problem = "was changed: a column holds a value that handoffd never stores there"
		} else if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		if problem != "" {
			c.fault.keepEarlier(Fault{BadSeq: replay.Last, Ref: string(ref), Problem: string(ref) + " " + problem})
		}
		c.compared++
	}
	return nil
}

// disagreement says how a handoff's row differs from its events, if it does.
func disagreement(tx *store.Tx, ref null.Text, replay *handoff.Replay) (string, error) {
	row, err := tx.HandoffByRef(ref)
	switch {
	case err != nil:
		return "", err
	case replay.Last == 0:
		return "has no events: its row was added to handoffs, or they were cut off", nil
	case row == nil:
		return "has events, but its row was removed from handoffs", nil
	}
	checks, err := tx.Checks(row.Ref())
	if err != nil {
		return "", err
	}
	replay.Allow(row)
	if difference := replay.Difference(row, checks); difference != "" {
		return "disagrees with its events about its " + difference, nil
	}
	if row.ErasedAt == "" {
		return "", nil
	}
	local, err := tx.Local(row.Num)
	if local.Notes.Text != "" || len(local.Labels) > 0 || row.Project != "" || row.NextStep != "" {
		return "disagrees with its events about its erasure: it holds text", err
	}
	return "", err
}
