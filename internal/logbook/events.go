// Package logbook has the capabilities about the log as a whole: reading, verifying and exporting it, erasing text
// from it, backing it up and restoring it, and copying it to a mirror. Package audit specifies the hash itself.
package logbook

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"handoffd/internal/action"
	"handoffd/internal/audit"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/store"
)

// EventFilter is the input that selects events.
type EventFilter struct {
	ID      string `json:"handoff_id,omitempty" is:"lower" desc:"Ref (h12) or UUID"`
	Kind    string `json:"kind,omitempty" is:"lower" desc:"Such as call or delivered"`
	Action  string `json:"action,omitempty" is:"lower" desc:"A tool's name"`
	Actor   string `json:"actor,omitempty" desc:"A client's or user's name"`
	Outcome string `json:"outcome,omitempty" is:"lower" desc:"ok, an error code, refused or failed"`
	Account string `json:"account,omitempty"  desc:"Its name"`
	action.Period
}

// Check implements action.Checker.
func (f *EventFilter) Check(c *action.Env) []errcode.Problem {
	underscores := strings.NewReplacer(" ", "_", "-", "_")
	f.Kind = underscores.Replace(handoff.Fold(f.Kind))
	f.Outcome = underscores.Replace(handoff.Fold(f.Outcome))
	if name := underscores.Replace(handoff.Fold(f.Action)); c.Lookup(name) != nil { // a refused call can have any name
		f.Action = name
	}
	f.ID = strings.TrimPrefix(f.ID, "#")
	return append(f.Period.Check(c), action.CheckID("handoff_id", &f.ID)...)
}

// resolve returns the filter confined to what the caller may see.
func (f *EventFilter) resolve(c *action.Env, tx *store.Tx) (store.EventFilter, error) {
	if err := c.Narrow(tx, "account", f.Account); err != nil {
		return store.EventFilter{}, err
	}
	resolved := store.EventFilter{
		Account: c.Scope,
		Kind:    audit.Kind(f.Kind),
		Action:  f.Action,
		Actor:   f.Actor,
		Outcome: f.Outcome,
		Since:   f.First,
		Until:   f.Last,
	}
	if f.ID == "" {
		return resolved, nil
	}
	h, err := c.Find(tx, f.ID)
	if err != nil {
		return resolved, err
	}
	resolved.Ref = h.Ref()
	return resolved, nil
}

// EventsInput is the input of get_audit_log.
type EventsInput struct {
	EventFilter
	NoReads bool `json:"no_reads,omitempty" desc:"Leave out successful reads"`
	Count   bool `json:"count,omitempty" desc:"Also count them"`
	action.Paging

	uncut bool
}

// Events is the result of get_audit_log.
type Events struct {
	Events     []audit.Event `json:"events"`
	NextCursor null.Text     `json:"next_cursor"`
	Count      *int          `json:"count,omitempty" desc:"Of the events on all pages; 10,001 means more than 10,000"`
	Actors     []null.Text   `json:"actors,omitempty" desc:"In the newest events, whatever the filter"`

	Filter store.EventFilter `json:"-"` // selects the same events from the log's head on
}

// MostCounted is how many events are counted.
const MostCounted = 10_000

// Len implements action.List.
func (e Events) Len() int { return len(e.Events) }

// First implements action.List.
func (e Events) First(n int) action.List {
	e.Events = e.Events[:n]
	e.NextCursor = null.Text(fmt.Sprint("e", e.Events[n-1].Seq))
	return e
}

// Shows implements action.List.
func (e Events) Shows(_ string, seq int64) bool {
	return slices.ContainsFunc(e.Events, func(event audit.Event) bool { return event.Seq == seq })
}

// GetAuditLog is the capability get_audit_log.
var GetAuditLog = action.Read(action.Capability{
	Name:    "get_audit_log",
	Title:   "Read the audit log",
	Purpose: "Logged calls and changes, newest first.",
	Command: "audit list",
	Tool:    true,
	Risk:    handoff.Low,
	Scope:   action.OwnAccount,
}, runAuditLog)

func runAuditLog(c *action.Env, tx *store.Tx, in *EventsInput) (out Events, err error) {
	filter, err := in.resolve(c, tx)
	head, headErr := tx.Head()
	if err := cmp.Or(err, headErr); err != nil {
		return out, err
	}
	filter.NoReads = in.NoReads
	out.Filter = filter
	out.Filter.After = head.Seq
	if in.Count {
		count, err := tx.CountEvents(filter, MostCounted+1)
		actors, actorsErr := tx.Actors(store.EventFilter{Account: c.Scope}, MostCounted)
		if err := cmp.Or(err, actorsErr); err != nil {
			return out, err
		}
		out.Count = &count
		out.Actors = actors
	}

	filter.Before = in.Position
	out.Events, err = tx.Events(filter, in.Length()+1) // the extra one shows whether there is a next page
	if out.Len() > in.Length() {
		out = out.First(in.Length()).(Events)
	}
	for i, e := range out.Events {
		if !in.uncut { // so that even one event alone fits
			out.Events[i].Detail = audit.Fit(e.Detail, in.Budget()/2)
		}
		err = cmp.Or(err, c.ShowEvent(tx, &e))
	}
	return out, err
}

// Counted words the count, if there is one.
func (e Events) Counted() string {
	if *e.Count > MostCounted {
		return fmt.Sprint("over ", MostCounted)
	}
	return fmt.Sprint(*e.Count)
}

// Check reads the filter and the cursor.
func (in *EventsInput) Check(c *action.Env) []errcode.Problem {
	in.uncut = c.Via != audit.ViaMCP
	return append(in.EventFilter.Check(c), in.CheckCursor("e")...)
}

// Budget is only for models. Whoever else searches the log gets it whole.
func (in *EventsInput) Budget() int {
	if in.uncut {
		return 0
	}
	return in.Paging.Budget()
}
