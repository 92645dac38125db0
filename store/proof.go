package store

import (
	"encoding/json"
	"errors"

	"handoffd/internal/audit"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
)

// ErrMalformed means that a row holds a value that handoffd never stores there.
var ErrMalformed = errors.New("malformed row")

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

// FirstSeq returns the lowest seq, or 1 for an empty log.
func (tx *Tx) FirstSeq() (seq int64, err error) {
	err = tx.scan("SELECT coalesce(min(seq), 1) FROM audit_events", nil, &seq)
	return seq, err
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

// EachChangeByRef calls fn for every event about a handoff that is not a call: one handoff after another,
// and each one's oldest first. It fills only Seq, At, Kind, Ref and Detail, and reuses the event between calls.
func (tx *Tx) EachChangeByRef(fn func(*audit.Event) error) error {
	const query = `SELECT seq, at, kind, ref, detail FROM audit_events
		WHERE kind <> 'call' AND ref IS NOT NULL ORDER BY ref, seq`
	var e audit.Event
	dest := []any{&e.Seq, (*anyText)(&e.At), (*anyText)(&e.Kind), (*anyText)(&e.Ref), (*[]byte)(&e.Detail)}
	return tx.each(query, nil, dest, func() error { return fn(&e) })
}

// A StoredHandoff is the part of a handoff that its events account for.
type StoredHandoff struct {
	handoff.Handoff           // only the fields of storedColumns
	CriteriaJSON    null.Text // in place of Criteria
	Checks          []handoff.Check
}

const storedColumns = `id, handoff_id, state, status, detected_at, routed_at, accepted_at, delivered_at, verdict_at,
	specialist_id, specialist_verified_at, record_url, verdict, deadline, sent_at, expired_at, erased_at,
	domain_hint, gap_summary, acceptance_criteria, project, next_step`

func storedFields(s *StoredHandoff) []any {
	t := &s.Timeline
	return []any{
		&s.Num, &s.ID, (*string)(&s.State), &s.Status,
		&t.DetectedAt, &t.RoutedAt, &t.AcceptedAt, &t.DeliveredAt, &t.VerdictAt,
		&s.Specialist.ID, &s.Specialist.VerifiedAt, &s.URL, &s.Verdict,
		&s.Deadline, &s.SentAt, &s.ExpiredAt, &s.ErasedAt,
		&s.Hint, &s.Summary, &s.CriteriaJSON, &s.Project, &s.NextStep,
	}
}

// StoredHandoffs returns, by ref, the rows that have one of those refs and its number.
// It fails with ErrMalformed if a value of any of them cannot be read as its type.
func (tx *Tx) StoredHandoffs(refs []string) (map[string]*StoredHandoff, error) {
	list, err := json.Marshal(refs)
	if err != nil {
		return nil, err
	}
	const rowsQuery = "SELECT " + storedColumns + ` FROM handoffs
		WHERE ref IN (SELECT value FROM json_each(?)) AND ref = 'h' || id`
	rows, err := collect(tx, storedFields, rowsQuery, string(list))
	if err != nil {
		return nil, malformedUnlessSQLite(err)
	}
	byRef := make(map[string]*StoredHandoff, len(rows))
	for i := range rows {
		byRef[rows[i].Ref()] = &rows[i]
	}

	const checksQuery = `SELECT ref, criterion, passed, actor, at, evidence FROM checks
		WHERE ref IN (SELECT value FROM json_each(?))`
	var ref string
	var c handoff.Check
	dest := append([]any{&ref}, checkFields(&c)...)
	err = tx.each(checksQuery, []any{string(list)}, dest, func() error {
		if row := byRef[ref]; row != nil {
			row.Checks = append(row.Checks, c)
		}
		return nil
	})
	if err != nil {
		return nil, malformedUnlessSQLite(err)
	}
	return byRef, nil
}

// malformedUnlessSQLite names the only cause, other than SQLite's own errors, for which a read fails.
func malformedUnlessSQLite(err error) error {
	if primaryCode(err) == 0 {
		return ErrMalformed
	}
	return err
}

// HandoffNums returns the number of every handoff, in order.
func (tx *Tx) HandoffNums() ([]int64, error) {
	return collect(tx, alone[int64], "SELECT id FROM handoffs ORDER BY id")
}
