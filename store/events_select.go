package store

import (
	"errors"

	"handoffd/internal/audit"
	"handoffd/internal/null"
)

const (
	// A batch ends at this many events, or once its details have this many bytes.
	batchEvents = 2000
	batchBytes  = 1 << 20

	// Once a page holds pageBytes of details, each further one is cut to shortDetail.
	pageBytes   = 256 << 10
	shortDetail = 2 << 10
)

var errBatchFull = errors.New("the batch is full")

// An EventFilter selects events. Each zero field selects all.
type EventFilter struct {
	Account      string // with the accounts merged into it
	Ref          string
	Kind         audit.Kind
	Action       string
	Actor        string    // whatever its case and accents
	Consequences bool      // with Actor, also what others did about its filings and requests
	Outcome      string    // ok, an error code, AnyRefusal or AnyFailure
	Since, Until null.Time // both included
	After        int64     // only later seqs
	Before       int64     // only earlier seqs
	Changes      bool      // no calls
	NoReads      bool      // no successful reads
}

// ofAccount selects the events of an account and of those merged into it.
const ofAccount = "account IN (SELECT id FROM accounts WHERE ? IN (id, merged_into))"

func (f *EventFilter) onlyChanges() bool { return f.Changes || f.Kind != "" && f.Kind != audit.Call }

func (f *EventFilter) onlyFailures() bool {
	return f.Outcome != "" && f.Outcome != "ok" && f.Outcome != AnyRefusal
}

// conditions returns the filter as SQL. A unary plus keeps SQLite from using that column's index.
func (f *EventFilter) conditions() *conditions {
	w := &conditions{}
	w.add(f.Account != "", "+"+ofAccount, f.Account)
	w.add(f.Ref != "", "ref = ?", f.Ref)
	w.add(f.Kind != "", "kind = ?", string(f.Kind))
	w.add(f.Action != "", "action = ?", f.Action)
	f.addActor(w)
	w.add(f.Outcome != "" && f.Outcome != AnyRefusal && f.Outcome != AnyFailure, "outcome = ?", f.Outcome)
	w.add(f.Outcome == AnyRefusal, refused)
	w.add(f.NoReads, noRead)
	w.add(f.Since != "", "at >= ?", f.Since)
	w.add(f.Until != "", "at <= ?", f.Until)
	w.add(f.After != 0, "seq > ?", f.After)
	w.add(f.Before != 0, "seq < ?", f.Before)
	// SQLite uses a partial index only if the query repeats its condition.
	w.add(f.onlyChanges(), "kind <> 'call'")
	w.add(f.onlyFailures(), "outcome <> 'ok'")
	return w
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

// source returns the FROM and WHERE clauses of a query for the selected seqs, and their arguments.
func (f *EventFilter) source() (from string, args []any) {
	w := f.conditions()
	from = "audit_events"
	// With any further filter, looking up each event of a large account would be slower than a scan.
	onlyAccount := EventFilter{Account: f.Account, After: f.After, Before: f.Before}
	hasBetterIndex := f.Ref != "" || f.onlyChanges() || f.onlyFailures() || f.Outcome == AnyRefusal
	switch {
	case f.Account != "" && *f == onlyAccount:
		from += " INDEXED BY audit_by_account"
		w.add(true, ofAccount, f.Account)
	case f.NoReads && !hasBetterIndex:
		from += " INDEXED BY audit_without_reads"
	}
	return from + w.String(), w.args
}

// Events returns the newest limit of the selected events, newest first.
// A filter that no index covers, such as a rare actor, reads the log backwards until the page is full.
func (tx *Tx) Events(f EventFilter, limit int) ([]audit.Event, error) {
	from, args := f.source()
	seqs := "SELECT seq FROM " + from + " ORDER BY seq DESC LIMIT ?"
	query := "SELECT " + eventColumns + " FROM audit_events WHERE seq IN (" + seqs + ") ORDER BY seq DESC"

	events := []audit.Event{}
	size := 0
	var e audit.Event
	err := tx.each(query, append(args, limit), eventFields(&e), func() error {
		size += len(e.Detail)
		if size > pageBytes {
			e.Detail = audit.Fit(e.Detail, shortDetail)
		}
		events = append(events, e)
		return nil
	})
	return events, err
}
