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

// A Step is an event that changed a handoff.
type Step struct {
	Ref    string
	Seq    int64
	Kind   string
	Detail string
}

// EachStep calls fn for the events other than calls that concern ref, or any
// handoff if ref is empty. They come grouped by ref, oldest first.
func (tx *Tx) EachStep(ref string, fn func(*Step) error) error {
	w := &conditions{}
	w.add(true, "kind <> 'call' AND ref > ''")
	w.add(ref != "", "ref = ?", ref)
	var s Step
	return tx.each("SELECT ref, seq, kind, detail FROM audit_events"+w.String()+" ORDER BY ref, seq", w.args,
		[]any{&s.Ref, &s.Seq, &s.Kind, &s.Detail}, func() error { return fn(&s) })
}

// Stored returns the handoff with that ref, or nil, and its checks. It fails
// with ErrMalformed if their values cannot be read as their types.
func (tx *Tx) Stored(ref string) (h *handoff.Handoff, checks []handoff.Check, err error) {
	if h, err = one(tx.handoffs("WHERE id = ? AND ref = ?", handoff.ParseRef(ref), ref)); err == nil {
		checks, err = tx.Checks(ref)
	}
	if err != nil && primaryCode(err) == 0 {
		err = ErrMalformed
	}
	return h, checks, err
}

// Unlogged returns the ref of a handoff that no event accounts for, or nil.
func (tx *Tx) Unlogged() (*string, error) {
	return one(collect(tx, alone[string], `SELECT ref FROM handoffs h
		WHERE NOT EXISTS (SELECT 1 FROM audit_events WHERE ref = h.ref AND kind <> 'call') LIMIT 1`))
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
