package action

import (
	"strconv"
	"strings"

	"handoffd/internal/audit"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/store"
)

// A Period is the input that narrows something by time.
type Period struct {
	Since string `json:"since,omitempty" desc:"A time with a zone, a UTC day or month, or a span ago (7d)"`
	Until string `json:"until,omitempty" desc:"Likewise; included"`

	since, until null.Time
}

func (p *Period) check(c *call) (problems []errcode.Problem) {
	var err error
	if p.Since != "" {
		if p.since, _, err = handoff.ParsePeriod(p.Since, c.now()); err != nil {
			problems = append(problems, errcode.Problem{Field: "since", Message: err.Error()})
		}
	}
	if p.Until != "" {
		if _, p.until, err = handoff.ParsePeriod(p.Until, c.now()); err != nil {
			problems = append(problems, errcode.Problem{Field: "until", Message: err.Error()})
		}
	}
	if p.until != "" && p.until < p.since {
		problems = append(problems, errcode.Problem{Field: "until", Message: "is before since"})
	}
	return problems
}

// EventFilter is the input that selects events.
type EventFilter struct {
	ID      string `json:"handoff_id,omitempty" is:"lower" desc:"Ref or UUID"`
	Kind    string `json:"kind,omitempty" is:"lower" desc:"One kind, such as call or delivered"`
	Action  string `json:"action,omitempty" is:"lower" desc:"A tool's name"`
	Actor   string `json:"actor,omitempty" desc:"A client's or user's name"`
	Outcome string `json:"outcome,omitempty" is:"lower" desc:"ok or an error code"`
	Period
}

func (f *EventFilter) check(c *call) []errcode.Problem {
	underscores := strings.NewReplacer(" ", "_", "-", "_")
	f.Kind, f.Outcome = underscores.Replace(f.Kind), underscores.Replace(f.Outcome)
	return append(f.Period.check(c), checkID("handoff_id", &f.ID)...)
}

// resolve returns the filter confined to what the caller may see.
func (f *EventFilter) resolve(c *call, tx *store.Tx) (store.EventFilter, error) {
	resolved := store.EventFilter{
		Account: c.scope, Kind: audit.Kind(f.Kind), Action: f.Action, Actor: f.Actor, Outcome: f.Outcome, Since: f.since, Until: f.until,
	}
	if f.ID == "" {
		return resolved, nil
	}
	_, err := c.find(tx, f.ID)
	resolved.Ref = c.ref
	return resolved, err
}

// EventsInput is the input of get_audit_log.
type EventsInput struct {
	EventFilter
	Paging

	before int64
}

func (in *EventsInput) check(c *call) []errcode.Problem {
	problems := in.EventFilter.check(c)
	digits, ok := strings.CutPrefix(in.Cursor, "e")
	if in.before, _ = strconv.ParseInt(digits, 10, 64); in.Cursor != "" && (!ok || in.before < 1) {
		return append(problems, badCursor()...)
	}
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
		Name: "get_audit_log", Title: "Read the audit log", Command: "audit list", Tool: true,
		Purpose: "Logged calls and changes, newest first.",
		Risk:    handoff.Low, Scope: OwnAccount, Effects: reads(false), Errors: []errcode.Code{errcode.NotFound},
	}, func(c *call, in *EventsInput) (out Events, err error) {
		limit := c.page(in.Limit, defaultPage)
		err = c.store.Read(func(tx *store.Tx) error {
			f, err := in.resolve(c, tx)
			if f.Before = in.before; err == nil {
				out.Events, err = tx.Events(f, limit+1)
			}
			return err
		})
		if len(out.Events) > limit {
			out = out.first(limit)
		}
		return out, err
	})
}
