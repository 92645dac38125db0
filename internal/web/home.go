package web

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"handoffd/internal/action"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/internal/tracking"
)

const (
	pageLength = 25
	fewUrgent  = 20
	manyUrgent = 200
)

type homePage struct {
	frame
	State string
	List  part[tracking.Page]

	Narrowed  bool // by a search, a filter or a cursor; then the rest is not read
	Next      part[tracking.NextActions]
	Approvals part[action.Approvals]
}

// Choices are those of one of the filter's fields.
func (homePage) Choices(field string) []string {
	return tracking.ListHandoffs.Input().Properties[field].Enum
}

// OnlyUnread returns the refs that need nothing but to be read.
func (p homePage) OnlyUnread() (refs []null.Text) {
	for _, a := range p.Next.Value.Actions {
		if a.Attention == handoff.IsUnread && a.Unread {
			refs = append(refs, a.Ref)
		}
	}
	return refs
}

// WithAll returns the address of the same search among all handoffs.
func (p homePage) WithAll() string {
	p.Query = maps.Clone(p.Query)
	p.Query.Del("cursor")
	return p.With("show", "all")
}

func (v *visit) home() error {
	q := v.frame.Query
	p := homePage{
		frame: v.titled("handoffs", "Handoffs"),
		State: cmp.Or(strings.ToLower(strings.TrimSpace(q.Get("show"))), "open"),
	}
	p.Narrowed = p.State != "open" ||
		strings.TrimSpace(q.Get("q")+q.Get("project")+q.Get("label")+q.Get("account")+q.Get("cursor")) != ""
	if !p.Narrowed {
		p.Next = v.attention()
		p.Approvals = readPart[action.Approvals](v, "list_approvals", action.ApprovalsInput{Limit: 1})
	}
	filters := v.arguments("list_handoffs", "query", q.Get("q"), "state", p.State, "limit", fmt.Sprint(pageLength))
	p.List = readPart[tracking.Page](v, "list_handoffs", filters)
	v.render(v.w, p.List.status(), "home", p)
	return nil
}

func (v *visit) attention() part[tracking.NextActions] {
	limit := fewUrgent
	if v.frame.Query.Has("more") {
		limit = manyUrgent
	}
	next := readPart[tracking.NextActions](v, "get_next_actions", tracking.NextInput{Limit: limit})

	// Those that merely wait come last, and are in the list below anyway.
	shown := slices.DeleteFunc(next.Value.Actions, func(a tracking.NextAction) bool { return a.Idle })
	if len(shown) < len(next.Value.Actions) {
		next.Value.More = 0
	}
	next.Value.Actions = shown
	return next
}
