package action

import (
	"strconv"
	"strings"

	"handoffd/internal/audit"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/internal/similar"
	"handoffd/store"
)

// EventFilter is the input that selects events.
type EventFilter struct {
	ID      string `json:"handoff_id,omitempty" is:"lower" desc:"A handoff's ref or UUID"`
	Kind    string `json:"kind,omitempty" is:"lower" desc:"An event kind, such as call or delivered"`
	Action  string `json:"action,omitempty" is:"lower" desc:"A tool's name"`
	Actor   string `json:"actor,omitempty" desc:"A client's or user's name"`
	Outcome string `json:"outcome,omitempty" is:"lower" desc:"ok or an error code"`
	Period
}

func (f *EventFilter) check(c *call) []errcode.Problem {
	underscores := strings.NewReplacer(" ", "_", "-", "_")
	f.Kind = underscores.Replace(similar.Fold(f.Kind))
	f.Outcome = underscores.Replace(similar.Fold(f.Outcome))
	if name := underscores.Replace(similar.Fold(f.Action)); Lookup(name) != nil { // a refused call can have any name
		f.Action = name
	}
	f.ID = strings.TrimPrefix(f.ID, "#")
	return append(f.Period.check(c), checkID("handoff_id", &f.ID)...)
}

// resolve returns the filter confined to what the caller may see.
func (f *EventFilter) resolve(c *call, tx *store.Tx) (store.EventFilter, error) {
	resolved := store.EventFilter{
		Account: c.scope,
		Kind:    audit.Kind(f.Kind),
		Action:  f.Action,
		Actor:   f.Actor,
		Outcome: f.Outcome,
		Since:   f.since,
		Until:   f.until,
	}
	if f.ID == "" {
		return resolved, nil
	}
	h, err := c.find(tx, f.ID)
	if err != nil {
		return resolved, err
	}
	resolved.Ref = h.Ref()
	return resolved, nil
}

// EventsInput is the input of get_audit_log.
type EventsInput struct {
	EventFilter
	Paging

	before int64 // the seq in Cursor
}

func (in *EventsInput) check(c *call) []errcode.Problem {
	problems := in.EventFilter.check(c)
	if in.Cursor == "" {
		return problems
	}
	digits, ok := strings.CutPrefix(in.Cursor, "e")
	seq, err := strconv.ParseInt(digits, 10, 64)
	if !ok || err != nil || seq < 1 {
		return append(problems, badCursor()...)
	}
	in.before = seq
	return problems
}

// Events is the result of get_audit_log.
type Events struct {
	Events     []audit.Event `json:"events"`
	NextCursor null.Text     `json:"next_cursor"`
}

// first returns the first n events, with the cursor that leads to the rest.
func (e Events) first(n int) Events {
	return Events{Events: e.Events[:n], NextCursor: null.Text("e" + strconv.FormatInt(e.Events[n-1].Seq, 10))}
}

func getAuditLog() *Capability {
	return define(Capability{
		Name:    "get_audit_log",
		Title:   "Read the audit log",
		Purpose: "Logged calls and changes, newest first.",
		Command: "audit list",
		Tool:    true,
		Risk:    handoff.Low,
		Scope:   OwnAccount,
		Effects: reads(false),
		Errors:  []errcode.Code{errcode.NotFound},
	}, runAuditLog)
}

func runAuditLog(c *call, in *EventsInput) (out Events, err error) {
	err = c.store.Read(func(tx *store.Tx) error {
		filter, err := in.resolve(c, tx)
		if err != nil {
			return err
		}
		out, err = in.page(c, tx, filter)
		return err
	})
	return out, err
}

// page returns the page that was asked for, of the events that filter selects.
func (in *EventsInput) page(c *call, tx *store.Tx, filter store.EventFilter) (out Events, err error) {
	limit := c.pageLength(in.Limit, defaultPage)
	if in.before != 0 {
		filter.Before = in.before
	}
	out.Events, err = tx.Events(filter, limit+1) // the extra one shows whether there is a next page
	if err != nil {
		return out, err
	}
	if len(out.Events) > limit {
		out = out.first(limit)
	}
	for i := range out.Events {
		if err := c.noteEventShown(tx, &out.Events[i]); err != nil {
			return out, err
		}
	}
	return out, nil
}
