package web

import (
	"cmp"
	"slices"
	"strings"

	"handoffd/internal/action"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
)

const (
	pageLength = 25
	fewUrgent  = 5
	manyUrgent = 50
)

type homePage struct {
	frame
	action.Page
	Problem *errcode.Error // with the search or the filters

	Show, Search string
	Narrowed     bool // by a search, a filter or a cursor; then the rest is not read
	Next         action.NextActions
	Approvals    int
	FirstExpiry  null.Time // of those approvals
}

// Views are the choices of the filter.
func (homePage) Views() []string {
	states := action.Lookup("list_handoffs").Input().Properties["state"].Enum[1:]
	return append([]string{"open", "overdue", "all", "archived"}, states...)
}

func (v *visit) home() error {
	q := v.frame.Query
	p := homePage{
		frame: v.titled("handoffs", "Handoffs"),
		Show:  cmp.Or(strings.ToLower(strings.TrimSpace(q.Get("show"))), "open"),
	}
	p.Search = strings.TrimSpace(q.Get("q"))
	p.Narrowed = p.Show != "open" || strings.TrimSpace(p.Search+q.Get("project")+q.Get("label")+q.Get("cursor")) != ""
	if !p.Narrowed {
		if err := v.attention(&p); err != nil {
			return err
		}
	}
	var err error
	p.Page, err = v.list(p.Show, p.Search)
	p.Problem = failure(err)
	v.render(v.w, status(p.Problem), "home", p)
	return nil
}

func (v *visit) attention(p *homePage) (err error) {
	limit := fewUrgent
	if p.Query.Has("more") {
		limit = manyUrgent
	}
	p.Next, err = read[action.NextActions](v, "get_next_actions", action.NextInput{Limit: limit})
	if err != nil {
		return err
	}
	// Those that merely wait come last, and are in the list below anyway.
	waits := func(a action.NextAction) bool { return a.Reason == handoff.IsWaiting.String() }
	if i := slices.IndexFunc(p.Next.Actions, waits); i >= 0 {
		p.Next.Actions = p.Next.Actions[:i]
		p.Next.More = 0
	}
	waiting, err := read[action.Approvals](v, "list_approvals", action.ApprovalsInput{})
	for _, q := range waiting.Approvals {
		if q.State == handoff.Requested {
			p.Approvals++
			p.FirstExpiry = min(cmp.Or(p.FirstExpiry, q.ExpiresAt), q.ExpiresAt)
		}
	}
	return err
}

func (v *visit) list(show, search string) (action.Page, error) {
	q := v.frame.Query
	paging := action.Paging{Limit: pageLength, Cursor: q.Get("cursor")}
	if search != "" {
		return read[action.Page](v, "search_handoffs", action.SearchInput{Query: search, Paging: paging})
	}
	in := action.ListInput{Project: null.Text(q.Get("project")), Label: q.Get("label"), Paging: paging}
	switch show {
	case "all":
	case "overdue":
		in.Overdue = new(true)
	case "archived":
		in.Archived = true
	default:
		in.State = show
	}
	return read[action.Page](v, "list_handoffs", in)
}
