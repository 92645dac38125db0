package store

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"handoffd/internal/audit"
	"handoffd/internal/null"
)

const (
	eventColumns = "seq, at, kind, action, actor, via, session, account, ref, risk, approval, outcome, duration_ms, detail, hash"
	headColumns  = `coalesce((SELECT max(seq) FROM audit_events), 0),
		coalesce((SELECT hash FROM audit_events ORDER BY seq DESC LIMIT 1), '` + audit.Genesis + `')`

	blockSize = 64 // see audit_terms in the schema

	// Once a page holds this many bytes of details, each further one is shortened.
	pageDetails = 256 << 10
	shortDetail = 2 << 10
)

func eventFields(e *audit.Event) []any {
	return []any{
		&e.Seq, &e.At, (*string)(&e.Kind), &e.Action, &e.Actor, &e.Via, &e.Session, &e.Account,
		&e.Ref, &e.Risk, &e.Approval, &e.Outcome, &e.DurationMS, (*[]byte)(&e.Detail), &e.Hash,
	}
}

// Head returns the last event's checkpoint, or seq 0 for an empty log.
func (tx *Tx) Head() (head audit.Checkpoint, err error) {
	err = tx.scan("SELECT "+headColumns, nil, &head.Seq, &head.Hash)
	return head, err
}

// Append gives e its seq and hash and adds it to the log. Any event but a call
// records a change of state, and makes the commit a synced one.
func (tx *Tx) Append(e *audit.Event) error {
	e.Seq = tx.head.Seq + 1
	e.Hash = e.Sum(tx.head.Hash, audit.Digest(e.Detail))
	err := tx.keeping("INSERT INTO audit_events ("+eventColumns+") VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
		e.Seq, string(e.At), string(e.Kind), e.Action, e.Actor, e.Via, e.Session, e.Account,
		e.Ref, e.Risk, e.Approval, e.Outcome, e.DurationMS, string(e.Detail), e.Hash)
	tx.head, tx.changed = audit.Checkpoint{Seq: e.Seq, Hash: e.Hash}, tx.changed || e.Kind != audit.Call
	if err != nil || e.Seq%blockSize != 0 {
		return err
	}
	return tx.indexBlock(e.Seq)
}

func (tx *Tx) indexBlock(last int64) error {
	err := tx.exec(`
		WITH shapes AS MATERIALIZED (SELECT DISTINCT account, kind, action, actor, outcome FROM audit_events WHERE seq > ?1 - ?2)
		INSERT OR IGNORE INTO audit_terms -- which also skips the NULL terms
		SELECT 'account=' || account, ?1 FROM shapes UNION ALL SELECT 'kind=' || kind, ?1 FROM shapes UNION ALL
		SELECT 'action=' || lower(action), ?1 FROM shapes UNION ALL SELECT 'actor=' || lower(actor), ?1 FROM shapes UNION ALL
		SELECT 'outcome=' || outcome, ?1 FROM shapes`, last, blockSize)
	if err != nil {
		return err
	}
	return tx.exec(`
		INSERT INTO audit_hours SELECT DISTINCT substr(at, 1, 13), ?1 - ?2 + 1, ?1 FROM audit_events WHERE seq > ?1 - ?2
		ON CONFLICT DO UPDATE SET last_seq = excluded.last_seq`, last, blockSize)
}

// Event returns the event with that seq, or nil.
func (tx *Tx) Event(seq int64) (*audit.Event, error) {
	return one(collect(tx, eventFields, "SELECT "+eventColumns+" FROM audit_events WHERE seq = ?", seq))
}

// An EventFilter selects events. Each zero field selects all.
type EventFilter struct {
	Account      string // with the accounts merged into it
	Ref          string
	Kind         audit.Kind
	Action       string
	Actor        string
	Outcome      string
	Since, Until null.Time // both included
	After        int64     // only later seqs
	Before       int64     // only earlier seqs
	Changes      bool      // no calls
}

func (f *EventFilter) conditions() *conditions {
	w := &conditions{}
	w.add(f.Account != "", "account IN (SELECT id FROM accounts WHERE ? IN (id, merged_into))", f.Account)
	w.add(f.Ref != "", "ref = ?", f.Ref)
	w.add(f.Kind != "", "+kind = ?", string(f.Kind))
	w.add(f.Action != "", "action = ?", f.Action)
	w.add(f.Actor != "", "actor = ? COLLATE NOCASE", f.Actor)
	w.add(f.Outcome != "", "+outcome = ?", f.Outcome)
	w.add(f.Since != "", "at >= ?", f.Since)
	w.add(f.Until != "", "at <= ?", f.Until)
	w.add(f.Changes || f.Kind != "" && f.Kind != audit.Call, "kind <> 'call'")
	return w
}

// EachEvent calls fn for the selected events, oldest first. The event is reused between calls.
func (tx *Tx) EachEvent(f EventFilter, fn func(*audit.Event) error) error {
	w := f.conditions()
	w.add(true, "seq > ? AND seq < ?", f.After, cmp.Or(f.Before, math.MaxInt64))
	var e audit.Event
	return tx.each("SELECT "+eventColumns+" FROM audit_events"+w.String()+" ORDER BY seq", w.args, eventFields(&e),
		func() error { return fn(&e) })
}

// Events returns the newest limit of the selected events, newest first.
func (tx *Tx) Events(f EventFilter, limit int) ([]audit.Event, error) {
	head, err := tx.Head()
	if err != nil {
		return nil, err
	}
	// The unfinished block is read whole; the others only if the indexes allow a match.
	indexed, first, last := head.Seq-head.Seq%blockSize, f.After+1, cmp.Or(f.Before, math.MaxInt64)-1
	events, err := tx.eventsBetween(f, nil, max(first, indexed+1), last, limit)
	if err != nil || len(events) == limit {
		return events, err
	}
	from, to := int64(0), indexed
	if f.Since != "" || f.Until != "" {
		err = tx.scan(`SELECT coalesce(min(first_seq), 1), coalesce(max(last_seq), 0) FROM audit_hours
			WHERE hour BETWEEN substr(?, 1, 13) AND ?`, []any{string(f.Since), cmp.Or(string(f.Until), "~")}, &from, &to)
	}
	terms, termsErr := tx.terms(f)
	if err = cmp.Or(err, termsErr); err != nil {
		return nil, err
	}
	older, err := tx.eventsBetween(f, terms, max(first, from), min(last, to, indexed), limit-len(events))
	return append(events, older...), err
}

// terms returns the audit_terms that a block needs to hold a selected event, rarest first.
func (tx *Tx) terms(f EventFilter) ([]string, error) {
	var merged bool
	if err := tx.scan("SELECT 1 FROM accounts WHERE merged_into = ?", []any{f.Account}, &merged); err != nil {
		return nil, err
	} else if merged {
		f.Account = "" // its events are under several terms
	}
	var terms []string
	blocks := map[string]int{}
	for column, value := range map[string]string{
		"account": f.Account, "kind": string(f.Kind), "action": f.Action, "actor": f.Actor, "outcome": f.Outcome,
	} {
		if value == "" {
			continue
		}
		var term string
		var count int
		err := tx.scan(`SELECT lower(?1), count(*) FROM (SELECT 1 FROM audit_terms WHERE term = lower(?1) LIMIT 256)`,
			[]any{column + "=" + value}, &term, &count)
		if err != nil {
			return nil, err
		}
		terms, blocks[term] = append(terms, term), count
	}
	slices.SortFunc(terms, func(a, b string) int { return cmp.Or(blocks[a]-blocks[b], strings.Compare(b, a)) })
	return terms, nil
}

func (tx *Tx) eventsBetween(f EventFilter, terms []string, first, last int64, limit int) ([]audit.Event, error) {
	w := f.conditions()
	from, order := "audit_events", "seq DESC"
	if len(terms) > 0 && (f.Ref == "" || f.Action+f.Actor+f.Outcome != "" && tx.busy(f.Ref)) {
		from, order = "audit_terms t CROSS JOIN audit_events NOT INDEXED", "t.block DESC, seq DESC"
		w.add(true, fmt.Sprintf("t.term = ? AND t.block BETWEEN ? AND ? AND seq BETWEEN t.block - %d AND t.block AND +seq BETWEEN ? AND ?", blockSize-1),
			terms[0], first, last+blockSize-1, first, last)
		for _, term := range terms[1:] {
			w.add(true, "(SELECT 1 FROM audit_terms WHERE term = ? AND block = t.block)", term)
		}
	} else {
		w.add(true, "seq BETWEEN ? AND ?", first, last)
	}
	var e audit.Event
	events, room := []audit.Event{}, pageDetails
	err := tx.each("SELECT "+eventColumns+" FROM "+from+w.String()+" ORDER BY "+order+" LIMIT ?", append(w.args, limit), eventFields(&e), func() error {
		if room -= len(e.Detail); room < 0 {
			e.Detail = audit.Fit(e.Detail, shortDetail)
		}
		events = append(events, e)
		return nil
	})
	return events, err
}

// busy reports whether a handoff has too many events to read them all for a filter.
func (tx *Tx) busy(ref string) (busy bool) {
	_ = tx.scan("SELECT 1 FROM audit_events WHERE ref = ? LIMIT 1 OFFSET 2000", []any{ref}, &busy) // either answer gives the same rows
	return busy
}
