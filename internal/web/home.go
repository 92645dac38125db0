package web

import (
	"maps"
	"slices"
	"strings"

	"handoffd/internal/account"
	"handoffd/internal/action"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
)

const (
	pageLength = 25
	fewUrgent  = 20
	manyUrgent = 200
)

type homePage struct {
	frame
	Filter   action.BrowseInput
	List     part[action.Browsed]
	Accounts part[action.Accounts]

	Narrowed  bool // by a search, a filter or a cursor; then the rest is not read
	Next      part[action.NextActions]
	Approvals part[action.Approvals]
}

// Choices are those of one of the filter's fields.
func (homePage) Choices(field string) []string {
	return action.Lookup("browse_handoffs").Input().Properties[field].Enum
}

// Healths are those that are worth a line.
func (p homePage) Healths() []account.Health { return account.Healths(p.Accounts.Value.Accounts) }

// Blind reports whether something could need the person, unknown to us.
func (p homePage) Blind() bool { return slices.ContainsFunc(p.Healths(), account.Health.Blind) }

// WithAll returns the address of the same search among all handoffs.
func (p homePage) WithAll() string {
	p.Query = maps.Clone(p.Query)
	p.Query.Del("cursor")
	return p.With("show", "all")
}

func (v *visit) home() error {
	q := v.frame.Query
	p := homePage{frame: v.titled("handoffs", "Handoffs")}
	p.Filter = action.BrowseInput{
		Query:   strings.TrimSpace(q.Get("q")),
		Show:    strings.ToLower(strings.TrimSpace(q.Get("show"))),
		Project: null.Text(strings.TrimSpace(q.Get("project"))),
		Label:   strings.TrimSpace(q.Get("label")),
		Account: q.Get("account"),
		Sort:    strings.ToLower(q.Get("sort")),
		Paging:  action.Paging{Limit: pageLength, Cursor: q.Get("cursor")},
	}
	if p.Filter.Show == "" {
		p.Filter.Show = "open"
	}
	plain := action.BrowseInput{Show: "open", Sort: p.Filter.Sort, Paging: action.Paging{Limit: pageLength}}
	p.Narrowed = p.Filter != plain
	p.Accounts = readPart[action.Accounts](v, "list_accounts", struct{}{})
	if !p.Narrowed {
		p.Next = v.attention()
		p.Approvals = readPart[action.Approvals](v, "list_approvals", action.ApprovalsInput{Limit: 1})
	}
	p.List = readPart[action.Browsed](v, "browse_handoffs", p.Filter)
	v.render(v.w, p.List.status(), "home", p)
	return nil
}

func (v *visit) attention() part[action.NextActions] {
	limit := fewUrgent
	if v.frame.Query.Has("more") {
		limit = manyUrgent
	}
	next := readPart[action.NextActions](v, "get_next_actions", action.NextInput{Limit: limit})
	// Those that merely wait come last, and are in the list below anyway.
	waits := func(a action.NextAction) bool { return a.Reason == handoff.IsWaiting.String() }
	i := slices.IndexFunc(next.Value.Actions, waits)
	if i >= 0 {
		next.Value.Actions = next.Value.Actions[:i]
		next.Value.More = 0
	}
	return next
}
