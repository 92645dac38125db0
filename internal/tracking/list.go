package tracking

import (
	"cmp"
	"slices"

	"handoffd/internal/action"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/store"
)

// A Page is the result of list_handoffs and search_handoffs.
type Page struct {
	Handoffs   []Brief   `json:"handoffs"`
	NextCursor null.Text `json:"next_cursor"`
	Total      int       `json:"total" desc:"How many match, on all pages"`
	Elsewhere  int       `json:"elsewhere,omitempty" desc:"How many more would match if state were all"`
}

// Len implements action.List.
func (p Page) Len() int { return len(p.Handoffs) }

// First implements action.List.
func (p Page) First(n int) action.List {
	p.Handoffs = p.Handoffs[:n]
	p.NextCursor = null.Text(p.Handoffs[n-1].Ref)
	return p
}

// Shows implements action.List.
func (p Page) Shows(ref string, _ int64) bool {
	return slices.ContainsFunc(p.Handoffs, func(h Brief) bool { return h.Ref == ref })
}

// ListInput is the input of list_handoffs.
type ListInput struct {
	Query    string `json:"query,omitempty" desc:"Words"`
	State    string `json:"state,omitempty" enum:"open overdue all archived draft sending not_sent rejected unconfirmed pending routed accepted delivered concluded"`
	Overdue  *bool  `json:"overdue,omitempty" desc:"Past the deadline and not delivered"`
	Project  string `json:"project,omitempty" desc:"A project's name or path"`
	Label    string `json:"label,omitempty" is:"lower"`
	Archived bool   `json:"archived,omitempty" desc:"List the archived ones instead"`
	Account  string `json:"account,omitempty"  desc:"Its name"`
	Sort     string `json:"sort,omitempty" enum:"newest deadline"`
	action.Paging
}

// ListHandoffs is the capability list_handoffs.
var ListHandoffs = action.Read(action.Capability{
	Name:    "list_handoffs",
	Title:   "List handoffs",
	Purpose: "Stored handoffs, newest first.",
	Command: "list",
	Tool:    true,
	Risk:    handoff.Low,
	Scope:   action.OwnAccount,
}, runList)

func runList(c *action.Env, tx *store.Tx, in *ListInput) (Page, error) {
	err := c.Narrow(tx, "account", in.Account)
	if err != nil {
		return Page{}, err
	}
	all := store.Filter{
		Account:      c.Scope,
		Now:          c.Now(),
		Project:      in.Project,
		Label:        in.Label,
		Text:         in.Query,
		WithArchived: true,
	}
	shown := in.narrow(all)
	out := Page{Handoffs: []Brief{}}
	out.Total, err = tx.Count(shown)
	if err == nil && shown != all {
		out.Elsewhere, err = tx.Count(all)
		out.Elsewhere -= out.Total
	}
	if err != nil {
		return out, err
	}

	shown.ByDeadline = in.Sort == "deadline"
	shown.After = in.Position
	found, err := tx.List(shown, in.Length()+1) // the extra one shows whether there is a next page
	for _, h := range found {
		if len(out.Handoffs) == in.Length() {
			return out.First(in.Length()).(Page), nil
		}
		listed, err := brief(c, tx, &h)
		if err != nil {
			return out, err
		}
		out.Handoffs = append(out.Handoffs, listed)
	}
	return out, err
}

// narrow applies the state. Only all and archived have archived handoffs.
func (in *ListInput) narrow(f store.Filter) store.Filter {
	f.WithArchived = in.State == "all"
	f.Archived = in.Archived || in.State == "archived"
	f.Open = in.State == "open"
	f.Overdue = in.Overdue
	switch in.State {
	case "", "all", "archived", "open":
	case "overdue":
		f.Overdue = new(true)
	default:
		f.State = handoff.State(in.State)
	}
	return f
}

// SearchInput is the input of search_handoffs.
type SearchInput struct {
	Query string `json:"query" is:"required verbatim" desc:"Any text; every word must occur"`
	action.Paging
}

// SearchHandoffs is the capability search_handoffs.
var SearchHandoffs = action.Read(action.Capability{
	Name:  "search_handoffs",
	Title: "Search handoffs",
	Purpose: "Search needs, notes, labels, projects and verdicts, archived too, ignoring case and accents. " +
		"Newest first.",
	Command: "search",
	Tool:    true,
	Risk:    handoff.Low,
	Scope:   action.OwnAccount,
}, runSearch)

func runSearch(c *action.Env, tx *store.Tx, in *SearchInput) (Page, error) {
	// A blank finds nothing.
	return runList(c, tx, &ListInput{Query: cmp.Or(in.Query, " "), State: "all", Paging: in.Paging})
}

// Check reads the cursor.
func (in *ListInput) Check(*action.Env) []errcode.Problem { return in.CheckCursor("h") }

// Check reads the cursor.
func (in *SearchInput) Check(*action.Env) []errcode.Problem { return in.CheckCursor("h") }
