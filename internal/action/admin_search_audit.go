package action

import (
	"strconv"
	"strings"
	"time"

	"handoffd/internal/audit"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/store"
)

const (
	shownFilings = 10     // of an actor's filings, search_audit lists this many
	mostCounted  = 10_000 // events
)

// AuditSearchInput is the input of search_audit.
type AuditSearchInput struct {
	ID      string `json:"handoff_id,omitempty" is:"lower" desc:"A handoff's ref or UUID"`
	Kind    string `json:"kind,omitempty" is:"lower" desc:"An event kind, such as call or delivered"`
	Action  string `json:"action,omitempty" is:"lower" desc:"A capability's name"`
	Actor   string `json:"actor,omitempty" desc:"A client or user: what it did, and what became of its filings and requests"`
	Outcome string `json:"outcome,omitempty" is:"lower" desc:"ok, an error code, refused (any refusal) or failed (any error)"`
	Account string `json:"account,omitempty" desc:"Only this account: its name or id"`
	Since   string `json:"since,omitempty" desc:"Start, in this machine's zone: yesterday, 2027-01-01 09:00, 2027-01 or 7d"`
	Until   string `json:"until,omitempty" desc:"End, included; written as since is"`
	Event   string `json:"event,omitempty" desc:"Only the event with this seq and those before it, reads too"`
	Reads   bool   `json:"reads,omitempty" desc:"Also successful reads, which are otherwise shown only if action is given"`
	Paging

	events EventsInput
	event  int64
}

func (in *AuditSearchInput) check(c *call) []errcode.Problem {
	zone := time.Local
	if c.Via == audit.ViaWeb {
		zone = time.UTC // as the page shows times, and says beside the fields
	}
	in.events = EventsInput{
		EventFilter: EventFilter{
			ID:      in.ID,
			Kind:    in.Kind,
			Action:  in.Action,
			Actor:   in.Actor,
			Outcome: in.Outcome,
			Period:  Period{Since: in.Since, Until: in.Until, zone: zone},
		},
		Paging: in.Paging,
	}
	problems := in.events.check(c)
	if in.Event == "" {
		return problems
	}
	seq, err := strconv.ParseInt(strings.TrimPrefix(in.Event, "#"), 10, 63)
	if err != nil || seq < 1 {
		return append(problems, errcode.Problem{Field: "event", Message: "must be the number of an event"})
	}
	in.event = seq
	return problems
}

// FoundEvents is the result of search_audit.
type FoundEvents struct {
	Events
	Count       int           `json:"count" desc:"Of the events on all pages, up to 10,000"`
	CountIsCut  bool          `json:"count_is_cut,omitempty" desc:"There are more than that"`
	ReadsHidden bool          `json:"reads_hidden"`
	Filings     []ActorFiling `json:"filings,omitempty" desc:"With actor: the newest needs that it asked to file"`
	FilingCount int           `json:"filing_count,omitempty"`
}

// An ActorFiling is what became of a need that an actor asked to file.
type ActorFiling struct {
	Ref     string    `json:"ref"`
	Summary null.Text `json:"gap_summary"`
	Position
	Headline string `json:"headline"`
}

func searchAudit() *Capability {
	return define(Capability{
		Name:    "search_audit",
		Title:   "Search the log as the page does",
		Command: "audit search",
		Purpose: "Count and list events, without successful reads and with dates in this machine's zone. " +
			"For an actor it adds what became of its filings, whoever approved or denied them.",
		Risk:    handoff.Forbidden,
		Scope:   AllAccounts,
		Effects: reads(false),
		Errors:  []errcode.Code{errcode.NotFound},
	}, runSearchAudit)
}

func runSearchAudit(c *call, in *AuditSearchInput) (out FoundEvents, err error) {
	if err := c.narrowToAccount("account", in.Account); err != nil {
		return out, err
	}
	err = c.store.Read(func(tx *store.Tx) error {
		filter, err := in.events.resolve(c, tx)
		if err != nil {
			return err
		}
		filter.Consequences = in.Actor != ""
		filter.NoReads = !in.Reads && in.Action == "" && in.event == 0
		if in.event != 0 {
			filter.Before = in.event + 1
		}
		out.ReadsHidden = filter.NoReads
		err = out.addEvents(c, tx, in, filter)
		if err != nil || in.Actor == "" {
			return err
		}
		return out.addFilings(c, tx, in.Actor)
	})
	c.budget = 0 // last, since paging sets one; a shrunk result would lose the counts
	return out, err
}

func (out *FoundEvents) addEvents(c *call, tx *store.Tx, in *AuditSearchInput, filter store.EventFilter) error {
	count, err := tx.CountEvents(filter, mostCounted+1)
	if err != nil {
		return err
	}
	out.Count = min(count, mostCounted)
	out.CountIsCut = count > mostCounted
	if count == 0 { // the whole log has just been searched
		out.Events = Events{Events: []audit.Event{}}
		return nil
	}
	out.Events, err = in.events.page(c, tx, filter)
	return err
}

func (out *FoundEvents) addFilings(c *call, tx *store.Tx, actor string) error {
	filed, count, err := tx.FiledBy(actor, c.scope, shownFilings)
	if err != nil {
		return err
	}
	out.FilingCount = count
	for _, h := range filed {
		standing, err := tx.Standing(&h, c.now())
		if err != nil {
			return err
		}
		out.Filings = append(out.Filings, ActorFiling{
			Ref:      h.Ref(),
			Summary:  h.Summary,
			Position: position(standing),
			Headline: standing.Headline,
		})
	}
	return nil
}
