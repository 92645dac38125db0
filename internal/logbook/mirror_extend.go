package logbook

import (
	"context"
	"encoding/json"

	"github.com/jackc/pgx/v5"

	"handoffd/internal/audit"
)

// A Log is the source of a copy.
type Log struct {
	ID, Machine string
	// From returns a batch of events in order, starting at seq.
	From func(seq int64) ([]audit.Event, error)
}

// Extend copies one batch, and returns its length and the last event now held.
// Its error is ErrDiverged, a Broken, a *MirrorFailure, or that of log.From.
func (m *Mirror) Extend(ctx context.Context, log Log) (copied int, head audit.Checkpoint, err error) {
	var logErr error // is kept apart, since transact blames PostgreSQL for every error
	err = m.transact(ctx, func(ctx context.Context, tx pgx.Tx) (err error) {
		head, err = lock(ctx, tx, log)
		if err != nil {
			return err
		}
		events, err := log.after(head)
		if err != nil {
			logErr = err
			return err
		}
		if len(events) == 0 {
			return nil
		}
		copied = len(events)
		newest := events[copied-1]
		head = audit.Checkpoint{Seq: newest.Seq, Hash: newest.Hash}
		if err := insert(ctx, tx, log.ID, events); err != nil {
			return err
		}
		return erase(ctx, tx, log.ID, erasedSeqs(events))
	})
	if logErr != nil {
		return 0, head, logErr
	}
	if err != nil {
		return 0, audit.Checkpoint{}, err
	}
	return copied, head, nil
}

// lock waits for the log's other copiers, and returns how far they got.
func lock(ctx context.Context, tx pgx.Tx, log Log) (head audit.Checkpoint, err error) {
	if err := install(ctx, tx); err != nil {
		return head, err
	}
	_, err = tx.Exec(ctx, `INSERT INTO handoffd_logs VALUES ($1, $2, now())
		ON CONFLICT (id) DO UPDATE SET machine = excluded.machine, mirrored_at = excluded.mirrored_at`,
		log.ID, log.Machine)
	if err != nil {
		return head, err
	}
	return lastHeld(ctx, tx, log.ID)
}

// after returns the next events that chain on to head. A broken one is reported once it comes first.
func (log Log) after(head audit.Checkpoint) ([]audit.Event, error) {
	events, err := log.From(head.Seq)
	if err != nil {
		return nil, err
	}
	if head.Seq > 0 {
		if len(events) == 0 || events[0].Seq != head.Seq || events[0].Hash != head.Hash {
			return nil, ErrDiverged
		}
		events = events[1:]
	}
	for i, e := range events {
		intact := e.Seq == head.Seq+1 && e.Hash == e.Sum(head.Hash, e.DetailDigest())
		if !intact && i == 0 {
			return nil, Broken(head.Seq + 1)
		}
		if !intact {
			return events[:i], nil
		}
		head = audit.Checkpoint{Seq: e.Seq, Hash: e.Hash}
	}
	return events, nil
}

func insert(ctx context.Context, tx pgx.Tx, logID string, events []audit.Event) error {
	columns := []string{
		"log_id", "seq", "at", "kind", "action", "actor", "via", "session", "account",
		"ref", "risk", "approval", "outcome", "duration_ms", "detail", "hash",
	}
	rows := pgx.CopyFromSlice(len(events), func(i int) ([]any, error) {
		e := &events[i]
		return []any{
			logID, e.Seq, string(e.At), string(e.Kind), e.Action, e.Actor, e.Via, e.Session, e.Account,
			e.Ref, e.Risk, e.Approval, e.Outcome, e.DurationMS, string(e.Detail), e.Hash,
		}, nil
	})
	_, err := tx.CopyFrom(ctx, pgx.Identifier{"handoffd_events"}, columns, rows)
	return err
}

// erasedSeqs returns the seqs whose erasure these events announce.
func erasedSeqs(events []audit.Event) []int64 {
	var seqs []int64
	for _, e := range events {
		if e.Kind != audit.Erased {
			continue
		}
		var detail struct {
			Seqs []int64 `json:"seqs"`
		}
		_ = json.Unmarshal(e.Detail, &detail) // a detail of any other shape announces nothing
		seqs = append(seqs, detail.Seqs...)
	}
	return seqs
}

// erase replaces the details of those events with their tombstones.
func erase(ctx context.Context, tx pgx.Tx, logID string, seqs []int64) error {
	if len(seqs) == 0 {
		return nil
	}
	// By hash, which also reaches the copies made under the log's earlier ids.
	_, err := tx.Exec(ctx, `UPDATE handoffd_events
		SET detail = '{"erased":"' || encode(sha256(convert_to(detail, 'UTF8')), 'hex') || '"}'
		WHERE hash = ANY (ARRAY(SELECT hash FROM handoffd_events WHERE log_id = $1 AND seq = ANY ($2)))
		AND detail !~ '^\{"erased":"[0-9a-f]{64}"\}$'`, logID, seqs)
	return err
}
