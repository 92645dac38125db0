package action

import (
	"cmp"

	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/store"
)

const defaultPage = 20

// A Brief is a handoff as lists show it.
type Brief struct {
	Ref       string        `json:"ref"`
	HandoffID null.Text     `json:"handoff_id"`
	Account   string        `json:"account"`
	State     handoff.State `json:"state"`
	Position
	Summary   null.Text `json:"gap_summary"`
	Project   null.Text `json:"project"`
	Deadline  null.Time `json:"deadline"`
	Overdue   bool      `json:"overdue"`
	Unread    bool      `json:"unread"`
	Archived  bool      `json:"archived"`
	CreatedAt null.Time `json:"created_at"`
	CheckedAt null.Time `json:"checked_at" desc:"When the service last confirmed the state"`

	// Timeline is for the web page's bars; get_handoff has it for callers.
	Timeline handoff.Timeline `json:"-"`
	// AccountName is for people. An agent sees only its own account.
	AccountName string `json:"-"`
}

func (c *call) brief(tx *store.Tx, h *handoff.Handoff) (Brief, error) {
	standing, err := tx.Standing(h, c.now())
	if err != nil {
		return Brief{}, err
	}
	return briefOf(tx, h, standing), c.noteShown(tx, h)
}

func briefOf(tx *store.Tx, h *handoff.Handoff, s handoff.Standing) Brief {
	return Brief{
		Ref:       h.Ref(),
		HandoffID: h.ID,
		Account:   h.Account,
		State:     s.State,
		Position:  position(s),
		Summary:   h.Summary,
		Project:   h.Project,
		Deadline:  h.Deadline,
		Overdue:   s.Timing == handoff.Missed,
		Unread:    h.Unread,
		Archived:  h.ArchivedAt != "",
		CreatedAt: h.CreatedAt,
		CheckedAt: h.CheckedAt,
		Timeline:  h.Timeline,

		AccountName: tx.AccountName(h.Account),
	}
}

// Paging is the input of a list that comes in pages.
type Paging struct {
	Limit  int    `json:"limit,omitempty" range:"1,200" desc:"Page size; default 20"`
	Cursor string `json:"cursor,omitempty" is:"lower" desc:"The last page's next_cursor"`
}

func badCursor() []errcode.Problem {
	return []errcode.Problem{{Field: "cursor", Message: "must be a next_cursor from an earlier page"}}
}

func (p *Paging) check(*call) []errcode.Problem {
	if p.Cursor != "" && handoff.ParseRef(p.Cursor) == 0 {
		return badCursor()
	}
	return nil
}

// A Page is the result of list_handoffs and search_handoffs.
type Page struct {
	Handoffs   []Listed  `json:"handoffs"`
	NextCursor null.Text `json:"next_cursor"`
}

// Listed is one handoff of a Page.
type Listed struct {
	Brief
	Labels []string `json:"labels"`
}

func (c *call) listed(tx *store.Tx, h *handoff.Handoff) (Listed, error) {
	brief, err := c.brief(tx, h)
	if err != nil {
		return Listed{}, err
	}
	labels, err := tx.Labels(h.Num)
	return Listed{Brief: brief, Labels: labels}, err
}

// A fetcher returns up to limit handoffs, newest first, whose numbers are below before. 0 is no bound.
type fetcher func(tx *store.Tx, before int64, limit int) ([]handoff.Handoff, error)

// readPage fetches one row more than it shows, to learn whether there is a next page.
func (c *call) readPage(p Paging, fetch fetcher) (Page, error) {
	limit := c.pageLength(p.Limit, defaultPage)
	out := Page{Handoffs: []Listed{}}
	err := c.store.Read(func(tx *store.Tx) error {
		found, err := fetch(tx, handoff.ParseRef(p.Cursor), limit+1)
		if err != nil {
			return err
		}
		if len(found) > limit {
			found = found[:limit]
			out.NextCursor = null.Text(found[limit-1].Ref())
		}
		for i := range found {
			listed, err := c.listed(tx, &found[i])
			if err != nil {
				return err
			}
			out.Handoffs = append(out.Handoffs, listed)
		}
		return nil
	})
	return out, err
}

// ListInput is the input of list_handoffs.
type ListInput struct {
	State    string    `json:"state,omitempty" enum:"open draft sending not_sent rejected unconfirmed pending routed accepted delivered concluded"`
	Overdue  *bool     `json:"overdue,omitempty" desc:"Past the deadline and not delivered"`
	Project  null.Text `json:"project,omitempty" desc:"A project's name or whole path"`
	Label    string    `json:"label,omitempty" is:"lower"`
	Archived bool      `json:"archived,omitempty" desc:"List the archived ones instead"`
	Paging
}

func listHandoffs() *Capability {
	return define(Capability{
		Name:    "list_handoffs",
		Title:   "List handoffs",
		Purpose: "Handoffs from local state, newest first.",
		Command: "list",
		Tool:    true,
		Risk:    handoff.Low,
		Scope:   OwnAccount,
		Effects: reads(false),
	}, runList)
}

func runList(c *call, in *ListInput) (Page, error) {
	filter := store.Filter{
		Account:  c.scope,
		Overdue:  in.Overdue,
		Now:      c.now(),
		Project:  string(in.Project),
		Label:    in.Label,
		Archived: in.Archived,
	}
	if in.State == "open" {
		filter.Open = true
	} else {
		filter.State = handoff.State(in.State)
	}
	return c.readPage(in.Paging, func(tx *store.Tx, before int64, limit int) ([]handoff.Handoff, error) {
		filter.After = before
		return tx.List(filter, limit)
	})
}

// SearchInput is the input of search_handoffs.
type SearchInput struct {
	Query string `json:"query" is:"required verbatim" desc:"Any text; every word must occur"`
	Paging
}

func searchHandoffs() *Capability {
	return define(Capability{
		Name:  "search_handoffs",
		Title: "Search handoffs",
		Purpose: "Search needs, notes, labels, projects and verdicts, archived too, ignoring case and accents. " +
			"Newest first.",
		Command: "search",
		Tool:    true,
		Risk:    handoff.Low,
		Scope:   OwnAccount,
		Effects: reads(false),
	}, runSearch)
}

func runSearch(c *call, in *SearchInput) (Page, error) {
	return c.readPage(in.Paging, func(tx *store.Tx, before int64, limit int) ([]handoff.Handoff, error) {
		text := cmp.Or(in.Query, " ") // which finds nothing
		return tx.List(store.Filter{Account: c.scope, Text: text, WithArchived: true, After: before}, limit)
	})
}
