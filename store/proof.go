package store

import (
	"handoffd/internal/audit"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
)

// LastOf returns the newest event of a kind other than call, or nil.
func (tx *Tx) LastOf(kind audit.Kind) (*audit.Event, error) {
	const query = "SELECT " + eventColumns + " FROM audit_events WHERE kind = ? AND kind <> 'call' " +
		"ORDER BY seq DESC LIMIT 1"
	return one(collect(tx, eventFields, query, string(kind)))
}

// HashAt returns the stored hash of an event, or "" if there is no such event.
func (tx *Tx) HashAt(seq int64) (hash string, err error) {
	if seq == 0 {
		return audit.Genesis, nil
	}
	err = tx.scan("SELECT hash FROM audit_events WHERE seq = ?", []any{seq}, &hash)
	return hash, err
}

// InspectEvents calls fn for every event, oldest first, and converts nothing: wellFormed is false for
// a row with empty text or a value of the wrong storage type. The event is reused between calls.
func (tx *Tx) InspectEvents(fn func(e *audit.Event, wellFormed bool) error) error {
	var row [15]any // one for each of eventColumns
	dest := make([]any, len(row))
	for i := range row {
		dest[i] = &row[i]
	}
	var e audit.Event
	return tx.each("SELECT "+eventColumns+" FROM audit_events ORDER BY seq", nil, dest, func() error {
		wellFormed := fillEvent(&e, row[:])
		return fn(&e, wellFormed)
	})
}

// fillEvent fills e from the values of eventColumns, and reports whether handoffd could have stored them.
func fillEvent(e *audit.Event, row []any) bool {
	wellFormed := true
	text := func(value any) null.Text {
		s, _ := value.(string)
		if s == "" && value != nil {
			wellFormed = false
		}
		return null.Text(s)
	}
	seq, _ := row[0].(int64) // a rowid has no other type
	*e = audit.Event{
		Seq:      seq,
		At:       null.Time(text(row[1])),
		Kind:     audit.Kind(text(row[2])),
		Action:   text(row[3]),
		Actor:    text(row[4]),
		Via:      text(row[5]),
		Session:  text(row[6]),
		Account:  text(row[7]),
		Ref:      text(row[8]),
		Risk:     text(row[9]),
		Approval: text(row[10]),
		Outcome:  text(row[11]),
		Detail:   append(e.Detail[:0], text(row[13])...),
		Hash:     string(text(row[14])),
	}
	switch duration := row[12].(type) {
	case nil:
	case int64:
		e.DurationMS = &duration
	default:
		wellFormed = false
	}
	return wellFormed
}

// Replay returns a handoff as its events tell it.
func (tx *Tx) Replay(ref string) (*handoff.Replay, error) {
	const query = "SELECT seq, at, kind, account, detail FROM audit_events WHERE ref = ? AND kind <> 'call' ORDER BY seq"
	var r handoff.Replay
	var e audit.Event
	dest := []any{&e.Seq, (*anyText)(&e.At), (*anyText)(&e.Kind), (*anyText)(&e.Account), (*[]byte)(&e.Detail)}
	return &r, tx.each(query, []any{ref}, dest, func() error {
		r.Apply(&e)
		return nil
	})
}

// Misnamed returns the ref of a row whose number is another, or "".
func (tx *Tx) Misnamed() (ref null.Text, err error) {
	err = tx.scan("SELECT 'h' || id FROM handoffs WHERE ref IS NOT 'h' || id", nil, &ref)
	return ref, err
}

// Refs returns every ref that has a row or a change in the log.
func (tx *Tx) Refs() ([]null.Text, error) {
	return collect(tx, alone[null.Text], `SELECT 'h' || id FROM handoffs
UNION SELECT ref FROM audit_events WHERE kind <> 'call' AND ref IS NOT NULL`)
}

// Malformed reports whether a read failed because a row holds a value that handoffd never stores there.
func Malformed(err error) bool { return err != nil && primaryCode(err) == 0 }

// MirrorID returns the id under which a mirror keeps this log.
func (tx *Tx) MirrorID() (id string, err error) {
	err = tx.scan("SELECT id FROM audit_log", nil, &id)
	return id, err
}

// RenewMirrorID gives the log a new id.
func (tx *Tx) RenewMirrorID() error {
	return tx.exec("UPDATE audit_log SET id = lower(hex(randomblob(16)))")
}

// DurableEvents returns a batch of events from seq on, read in one short
// transaction. They are on the disk by then: a copy of an event that a power
// cut then took from the log would look like tampering.
func (s *Store) DurableEvents(seq int64) ([]audit.Event, error) {
	var events []audit.Event
	err := s.Read(func(tx *Tx) (err error) {
		events, _, err = tx.EventBatch(EventFilter{After: seq - 1})
		return err
	})
	if err != nil {
		return nil, err
	}
	if err := s.sync(); err != nil {
		return nil, s.fail(err)
	}
	return events, nil
}
