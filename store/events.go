package store

import (
	"errors"
	"fmt"

	"handoffd/internal/audit"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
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

const (
	// A batch ends at this many events, or once its details have this many bytes.
	batchEvents = 2000
	batchBytes  = 1 << 20

	// Once a page holds pageBytes of details, each further one is cut to shortDetail.
	pageBytes   = 256 << 10
	shortDetail = 2 << 10
)

var errBatchFull = errors.New("the batch is full")

// An EventFilter selects events, as the WHERE in conditions does. Each zero field selects all.
type EventFilter struct {
	Account      string // with the accounts merged into it
	Ref          string
	Kind         audit.Kind
	Action       string
	Actor        string    // whatever its case and accents
	Outcome      string    // ok, an error code, AnyRefusal or AnyFailure
	Since, Until null.Time // both included
	After        int64     // only later seqs
	Before       int64     // only earlier seqs
	Changes      bool      // no calls
	NoReads      bool      // no successful reads
}

// Outcomes that an EventFilter takes besides "ok" and the error codes.
const (
	AnyRefusal = "refused" // by handoffd, a person or the service
	AnyFailure = "failed"  // any call that did not succeed
)

// SQLite uses a partial index only if the query repeats its condition, as these do.
const (
	isRefusedCall = `outcome <> 'ok' AND outcome IN ('invalid_input', 'permission_denied', 'policy_violation',
		'possible_duplicate', 'rate_limited', 'service_rejected', 'unauthorized')`
	isRefusal = "(" + isRefusedCall + ` OR kind <> 'call'
		AND kind IN ('approval_denied', 'approval_declined', 'need_rejected', 'key_refused'))`
	isNoRead = `(outcome = 'ok' AND (action GLOB 'get_*' OR action GLOB 'list_*' OR action GLOB 'search_*'
		OR action GLOB 'browse_*' OR action = 'wait_for_handoff')) IS NOT 1`
)

// conditions returns the filter as SQL. A unary plus keeps SQLite from using that column's index.
func (f *EventFilter) conditions() *conditions {
	// Only a name that is not ASCII pays for a call into Go.
	const isActor = "iif(length(actor) = octet_length(actor), actor, folded(actor)) = ? COLLATE NOCASE"
	w := &conditions{}
	w.add(f.Account != "", "+account IN (SELECT id FROM accounts WHERE ? IN (id, merged_into))", f.Account)
	w.add(f.Ref != "", "ref = ?", f.Ref)
	w.add(f.Kind != "", "kind = ?", string(f.Kind))
	w.add(f.Changes || f.Kind != "" && f.Kind != audit.Call, "kind <> 'call'")
	w.add(f.Action != "", "action = ?", f.Action)
	w.add(f.Actor != "", isActor, handoff.Fold(f.Actor))
	w.add(f.Outcome == AnyRefusal, isRefusal)
	w.add(f.Outcome != "" && f.Outcome != AnyRefusal && f.Outcome != "ok", "outcome <> 'ok'")
	w.add(f.Outcome != "" && f.Outcome != AnyRefusal && f.Outcome != AnyFailure, "outcome = ?", f.Outcome)
	w.add(f.NoReads, isNoRead)
	w.add(f.Since != "", "at >= ?", f.Since)
	w.add(f.Until != "", "at <= ?", f.Until)
	w.add(f.After != 0, "seq > ?", f.After)
	w.add(f.Before != 0, "seq < ?", f.Before)
	return w
}

// CountEvents returns how many events the filter selects, and stops counting at limit.
func (tx *Tx) CountEvents(f EventFilter, limit int) (count int, err error) {
	w := f.conditions()
	query := "SELECT count(*) FROM (SELECT seq FROM audit_events" + w.String() + " LIMIT ?)"
	err = tx.scan(query, append(w.args, limit), &count)
	return count, err
}

// Actors returns the names in the newest so many of the selected events.
func (tx *Tx) Actors(f EventFilter, newest int) ([]null.Text, error) {
	w := f.conditions()
	events := "SELECT actor FROM audit_events" + w.String() + " ORDER BY seq DESC LIMIT ?"
	query := "SELECT DISTINCT CAST(actor AS TEXT) FROM (" + events + ") WHERE actor NOTNULL ORDER BY 1"
	return collect(tx, alone[null.Text], query, append(w.args, newest)...)
}

// LastNotable returns the seq of the newest event that is neither a successful read nor a call of the page, or 0.
func (tx *Tx) LastNotable() (seq int64, err error) {
	const query = "SELECT seq FROM audit_events WHERE " + isNoRead +
		" AND (kind <> 'call' OR via IS NOT 'web') ORDER BY seq DESC LIMIT 1"
	err = tx.scan(query, nil, &seq)
	return seq, err
}

// EachEvent calls fn for the selected events, oldest first. The event is reused between calls.
func (tx *Tx) EachEvent(f EventFilter, fn func(*audit.Event) error) error {
	w := f.conditions()
	query := "SELECT " + eventColumns + " FROM audit_events" + w.String() + " ORDER BY seq"
	var e audit.Event
	return tx.each(query, w.args, eventFields(&e), func() error { return fn(&e) })
}

// EventBatch returns the oldest of the selected events, few enough to hold in memory, and whether
// more follow. To read on, set f.After to the last seq. With a transaction for each batch, a slow
// consumer keeps none open.
func (tx *Tx) EventBatch(f EventFilter) (events []audit.Event, more bool, err error) {
	size := 0
	err = tx.EachEvent(f, func(e *audit.Event) error {
		if len(events) == batchEvents || size >= batchBytes {
			return errBatchFull
		}
		events = append(events, *e)
		size += len(e.Detail)
		return nil
	})
	if errors.Is(err, errBatchFull) {
		return events, true, nil
	}
	return events, false, err
}

// Events returns the newest limit of the selected events, newest first.
// A filter that no index covers, such as a rare actor, reads the log backwards until the page is full.
func (tx *Tx) Events(f EventFilter, limit int) ([]audit.Event, error) {
	w := f.conditions()
	query := "SELECT " + eventColumns + " FROM audit_events" + w.String() + " ORDER BY seq DESC LIMIT ?"

	events := []audit.Event{}
	size := 0
	var e audit.Event
	err := tx.each(query, append(w.args, limit), eventFields(&e), func() error {
		size += len(e.Detail)
		if size > pageBytes {
			e.Detail = audit.Fit(e.Detail, shortDetail)
		}
		events = append(events, e)
		return nil
	})
	return events, err
}
