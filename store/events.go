package store

import (
	"fmt"

	"handoffd/internal/audit"
)

const (
	eventColumns = "seq, at, kind, action, actor, via, session, account, ref, risk, approval, " +
		"outcome, duration_ms, detail, hash"
	headColumns = `coalesce((SELECT max(seq) FROM audit_events), 0),
		coalesce((SELECT hash FROM audit_events ORDER BY seq DESC LIMIT 1), '` + audit.Genesis + `')`
)

// eventFields says where eventColumns go. It accepts a value of any type in any column, so that a
// row that was tampered with hides none of its neighbours. Reporting that row is the job of verify.
func eventFields(e *audit.Event) []any {
	return []any{
		&e.Seq,
		(*anyText)(&e.At),
		(*anyText)(&e.Kind),
		(*anyText)(&e.Action),
		(*anyText)(&e.Actor),
		(*anyText)(&e.Via),
		(*anyText)(&e.Session),
		(*anyText)(&e.Account),
		(*anyText)(&e.Ref),
		(*anyText)(&e.Risk),
		(*anyText)(&e.Approval),
		(*anyText)(&e.Outcome),
		integerOrNil{dest: &e.DurationMS},
		(*[]byte)(&e.Detail),
		(*anyText)(&e.Hash),
	}
}

// anyText scans any value as text, and NULL as the empty string.
type anyText string

func (t *anyText) Scan(src any) error {
	switch value := src.(type) {
	case nil:
		*t = ""
	case string:
		*t = anyText(value)
	case []byte:
		*t = anyText(value)
	default:
		*t = anyText(fmt.Sprint(value))
	}
	return nil
}

// integerOrNil scans an integer, and any other value as nil.
type integerOrNil struct{ dest **int64 }

func (i integerOrNil) Scan(src any) error {
	*i.dest = nil
	if n, ok := src.(int64); ok {
		*i.dest = &n
	}
	return nil
}

// Head returns the last event's checkpoint, or seq 0 for an empty log.
func (tx *Tx) Head() (audit.Checkpoint, error) {
	var head audit.Checkpoint
	err := tx.scan("SELECT "+headColumns, nil, &head.Seq, &head.Hash)
	return head, err
}

// Append gives e its seq and hash and adds it to the log. Any event but a call
// records a change of state, and makes the commit a synced one.
func (tx *Tx) Append(e *audit.Event) error {
	const query = "INSERT INTO audit_events (" + eventColumns + ") VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
	if tx.store.rewound && bringsNeed(e.Kind) {
		return tx.Rewound()
	}
	e.Seq = tx.head.Seq + 1
	e.Hash = e.Sum(tx.head.Hash, audit.Digest(e.Detail))
	err := tx.exec(query,
		e.Seq, string(e.At), string(e.Kind), e.Action, e.Actor, e.Via, e.Session, e.Account,
		e.Ref, e.Risk, e.Approval, e.Outcome, e.DurationMS, string(e.Detail), e.Hash)
	if err != nil {
		return err
	}
	tx.head = audit.Checkpoint{Seq: e.Seq, Hash: e.Hash}
	if e.Kind != audit.Call {
		tx.changed = true
	}
	return nil
}

// Event returns the event with that seq, or nil.
func (tx *Tx) Event(seq int64) (*audit.Event, error) {
	return one(collect(tx, eventFields, "SELECT "+eventColumns+" FROM audit_events WHERE seq = ?", seq))
}
