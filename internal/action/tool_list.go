package action

import (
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
	Summary   null.Text     `json:"gap_summary"`
	Project   null.Text     `json:"project"`
	Deadline  null.Time     `json:"deadline"`
	Overdue   bool          `json:"overdue"`
	Unread    bool          `json:"unread"`
	Archived  bool          `json:"archived"`
	CreatedAt null.Time     `json:"created_at"`
	CheckedAt null.Time     `json:"checked_at" desc:"When the service last confirmed the state"`

	// Timeline is for the web page's bars; get_handoff has it for callers.
	Timeline handoff.Timeline `json:"-"`
}

func (c *call) brief(h *handoff.Handoff) Brief {
	return Brief{
		h.Ref(), h.ID, h.Account, h.State, h.Summary, h.Project, h.Deadline,
		h.Overdue(c.now()), h.Unread, h.ArchivedAt != "", h.CreatedAt, h.CheckedAt, h.Timeline,
	}
}

// Paging is the input of a list that comes in pages.
type Paging struct {
	Limit  int    `json:"limit,omitempty" range:"1,200" desc:"Default 20"`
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

// readPage fetches one row more than it shows, to learn whether there is a next page.
func (c *call) readPage(p Paging, fetch func(tx *store.Tx, before int64, limit int) ([]handoff.Handoff, error)) (Page, error) {
	limit, out := c.page(p.Limit, defaultPage), Page{Handoffs: []Listed{}}
	err := c.store.Read(func(tx *store.Tx) error {
		found, err := fetch(tx, handoff.ParseRef(p.Cursor), limit+1)
		if len(found) > limit {
			found, out.NextCursor = found[:limit], null.Text(found[limit-1].Ref())
		}
		for i := range found {
			labels, err := tx.Labels(found[i].Num)
			if err != nil {
				return err
			}
			out.Handoffs = append(out.Handoffs, Listed{c.brief(&found[i]), labels})
		}
		return err
	})
	return out, err
}

// ListInput is the input of list_handoffs.
type ListInput struct {
	State    string    `json:"state,omitempty" enum:"open draft sending not_sent rejected unconfirmed pending routed accepted delivered concluded"`
	Overdue  *bool     `json:"overdue,omitempty" desc:"Past the deadline and not delivered"`
	Project  null.Text `json:"project,omitempty" desc:"Its name or whole path"`
	Label    string    `json:"label,omitempty" is:"lower"`
	Archived bool      `json:"archived,omitempty" desc:"List the archived ones instead"`
	Paging
}

func listHandoffs() *Capability {
	return define(Capability{
		Name: "list_handoffs", Title: "List handoffs", Command: "list", Tool: true,
		Purpose: "Handoffs from local state, newest first.",
		Risk:    handoff.Low, Scope: OwnAccount, Effects: reads(false),
	}, func(c *call, in *ListInput) (Page, error) {
		f := store.Filter{Account: c.scope, Overdue: in.Overdue, Now: c.now(), Project: in.Project, Label: in.Label, Archived: in.Archived}
		if f.Open = in.State == "open"; !f.Open {
			f.State = handoff.State(in.State)
		}
		return c.readPage(in.Paging, func(tx *store.Tx, before int64, limit int) ([]handoff.Handoff, error) {
			f.Before = before
			return tx.List(f, limit)
		})
	})
}

// SearchInput is the input of search_handoffs.
type SearchInput struct {
	Query string `json:"query" is:"required verbatim" desc:"Any text; every word must occur"`
	Paging
}

func searchHandoffs() *Capability {
	return define(Capability{
		Name: "search_handoffs", Title: "Search handoffs", Command: "search", Tool: true,
		Purpose: "Search needs, notes, labels and verdicts, archived ones too, ignoring case and accents. Newest first.",
		Risk:    handoff.Low, Scope: OwnAccount, Effects: reads(false),
	}, func(c *call, in *SearchInput) (Page, error) {
		return c.readPage(in.Paging, func(tx *store.Tx, before int64, limit int) ([]handoff.Handoff, error) {
			return tx.Search(c.scope, in.Query, before, limit)
		})
	})
}
