package store

import (
	"cmp"
	"context"
	"database/sql/driver"
	"errors"
	"io"
	"math"

	"handoffd/internal/audit"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/internal/rawjson"
)

// ErrMalformed means that a row holds a value that handoffd never stores there.
var ErrMalformed = errors.New("malformed row")

// LastOf returns the newest event of a kind other than call, or nil.
func (tx *Tx) LastOf(kind audit.Kind) (*audit.Event, error) {
	return one(collect(tx, eventFields, "SELECT "+eventColumns+" FROM audit_events WHERE kind = ? AND kind <> 'call' ORDER BY seq DESC LIMIT 1", string(kind)))
}

// HashAt returns the stored hash of an event, or "" if there is no such event.
func (tx *Tx) HashAt(seq int64) (hash string, err error) {
	if seq == 0 {
		return audit.Genesis, nil
	}
	err = tx.scan("SELECT hash FROM audit_events WHERE seq = ?", []any{seq}, &hash)
	return hash, err
}

// FirstSeq returns the lowest seq, or 1 for an empty log.
func (tx *Tx) FirstSeq() (seq int64, err error) {
	err = tx.scan("SELECT coalesce(min(seq), 1) FROM audit_events", nil, &seq)
	return seq, err
}

// ScanEvents is EachEvent for the whole log. It reads from the driver, which is
// faster than database/sql and converts nothing: wellFormed is false for a row with
// empty text or a value of the wrong storage type. fn must not use tx.
func (tx *Tx) ScanEvents(f EventFilter, fn func(e *audit.Event, wellFormed bool) error) error {
	w := f.conditions()
	w.add(true, "seq > ? AND seq < ?", f.After, cmp.Or(f.Before, math.MaxInt64))
	args := make([]driver.NamedValue, len(w.args))
	for i, arg := range w.args {
		value, err := driver.DefaultParameterConverter.ConvertValue(arg)
		if err != nil {
			return err
		}
		args[i] = driver.NamedValue{Ordinal: i + 1, Value: value}
	}
	return tx.sql.Raw(func(conn any) error {
		rows, err := conn.(driver.QueryerContext).QueryContext(context.Background(), "SELECT "+eventColumns+" FROM audit_events"+w.String()+" ORDER BY seq", args)
		if err != nil {
			return tx.store.fail(err)
		}
		defer rows.Close()
		var e audit.Event
		for row := make([]driver.Value, len(rows.Columns())); ; {
			if err := rows.Next(row); errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return tx.store.fail(err)
			}
			if err := fn(&e, readEvent(&e, row)); err != nil {
				return err
			}
		}
	})
}

// readEvent fills e from the values of eventColumns, reusing its detail's memory.
func readEvent(e *audit.Event, row []driver.Value) (wellFormed bool) {
	wellFormed = true
	text := func(i int) null.Text {
		s, _ := row[i].(string)
		wellFormed = wellFormed && (s != "" || row[i] == nil)
		return null.Text(s)
	}
	*e = audit.Event{
		At: null.Time(text(1)), Kind: audit.Kind(text(2)), Action: text(3), Actor: text(4), Via: text(5), Session: text(6), Account: text(7),
		Ref: text(8), Risk: text(9), Approval: text(10), Outcome: text(11), Detail: append(e.Detail[:0], text(13)...), Hash: string(text(14)),
	}
	e.Seq, _ = row[0].(int64)
	if ms, ok := row[12].(int64); ok {
		e.DurationMS = new(ms)
	}
	return wellFormed && (e.DurationMS != nil || row[12] == nil)
}

// A Stored is the part of a handoff that its events account for.
type Stored struct {
	handoff.Handoff           // only some fields
	CriteriaJSON    null.Text // in place of Criteria
	Checks          []handoff.Check
}

// EachStored calls fn for those of the numbered handoffs that exist. It fails with
// ErrMalformed if their values cannot be read as their types. The value is reused between calls.
func (tx *Tx) EachStored(nums []int64, fn func(*Stored) error) error {
	list, err := rawjson.Marshal(nums)
	if err != nil {
		return err
	}
	var s Stored
	var c handoff.Check
	checks, t := map[int64][]handoff.Check{}, &s.Timeline
	err = tx.each("SELECT value, criterion, passed, actor, at, evidence FROM json_each(?) CROSS JOIN checks ON ref = 'h' || value",
		[]any{string(list)}, []any{&s.Num, &c.Criterion, &c.Passed, &c.Actor, &c.At, &c.Evidence},
		func() error { checks[s.Num] = append(checks[s.Num], c); return nil })
	if err == nil {
		err = tx.each(`SELECT h.id, handoff_id, state, status, detected_at, routed_at, accepted_at, delivered_at, verdict_at, specialist_id,
			specialist_verified_at, record_url, verdict, deadline, sent_at, expired_at, erased_at, domain_hint, gap_summary, acceptance_criteria, project, next_step
			FROM json_each(?) CROSS JOIN handoffs h ON h.id = value AND +ref = 'h' || value`, []any{string(list)}, []any{
			&s.Num, &s.ID, (*string)(&s.State), &s.Status, &t.DetectedAt, &t.RoutedAt, &t.AcceptedAt, &t.DeliveredAt, &t.VerdictAt, &s.Specialist.ID,
			&s.Specialist.VerifiedAt, &s.URL, &s.Verdict, &s.Deadline, &s.SentAt, &s.ExpiredAt, &s.ErasedAt, &s.Hint, &s.Summary, &s.CriteriaJSON, &s.Project, &s.NextStep,
		}, func() error { s.Checks = checks[s.Num]; return fn(&s) })
	}
	if err != nil && primaryCode(err) == 0 {
		return ErrMalformed
	}
	return err
}

// EachNum calls fn with the number of every handoff.
func (tx *Tx) EachNum(fn func(int64)) error {
	var num int64
	return tx.each("SELECT id FROM handoffs", nil, []any{&num}, func() error { fn(num); return nil })
}

// EachOf calls fn for every event of a kind other than call.
func (tx *Tx) EachOf(kind audit.Kind, fn func(seq int64, detail []byte)) error {
	var seq int64
	var detail []byte
	return tx.each("SELECT seq, detail FROM audit_events WHERE kind = ? AND kind <> 'call'", []any{string(kind)}, []any{&seq, &detail},
		func() error { fn(seq, detail); return nil })
}

// Durable makes the commit a synced one, even if it only logs a call.
func (tx *Tx) Durable() { tx.changed = true }
