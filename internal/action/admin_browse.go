package action

import (
	"strings"

	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/internal/similar"
	"handoffd/store"
)

// BrowseInput is the input of browse_handoffs.
type BrowseInput struct {
	Query   string    `json:"query,omitempty" is:"verbatim" desc:"Any text; every word must occur"`
	Show    string    `json:"show,omitempty" enum:"open overdue all archived draft sending not_sent rejected unconfirmed pending routed accepted delivered concluded" desc:"Default open; only all and archived have archived ones"`
	Project null.Text `json:"project,omitempty" desc:"A project's name or whole path"`
	Label   string    `json:"label,omitempty" is:"lower"`
	Account string    `json:"account,omitempty" desc:"An account's name or id"`
	Sort    string    `json:"sort,omitempty" enum:"newest deadline" desc:"What comes first; default newest"`
	Paging
}

// Browsed is the result of browse_handoffs.
type Browsed struct {
	Page
	Total     int `json:"total" desc:"How many match, on all pages"`
	Elsewhere int `json:"elsewhere" desc:"How many more would match if show were all"`
}

func browseHandoffs() *Capability {
	return define(Capability{
		Name:    "browse_handoffs",
		Title:   "Search, filter and count handoffs",
		Purpose: "The page's list: a search and filters together, newest first or by deadline, with a count.",
		Command: "browse",
		Risk:    handoff.Low,
		Scope:   OwnAccount,
		Effects: reads(false),
		Errors:  []errcode.Code{errcode.NotFound},

		includes: []string{"list_handoffs", "search_handoffs"},
	}, runBrowse)
}

func runBrowse(c *call, in *BrowseInput) (out Browsed, err error) {
	all := store.Filter{
		Now:          c.now(),
		Project:      string(in.Project),
		Label:        in.Label,
		Text:         strings.TrimSpace(in.Query),
		WithArchived: true,
	}
	out.Page, err = c.readPage(in.Paging, func(tx *store.Tx, after int64, limit int) ([]handoff.Handoff, error) {
		all.Account, err = c.chosenAccount(tx, in.Account)
		if err != nil {
			return nil, err
		}
		shown := filterForShow(all, in.Show)
		out.Total, err = tx.Count(shown)
		if err != nil {
			return nil, err
		}
		if shown != all {
			matching, err := tx.Count(all)
			if err != nil {
				return nil, err
			}
			out.Elsewhere = matching - out.Total
		}
		shown.ByDeadline = in.Sort == "deadline"
		shown.After = after
		return tx.List(shown, limit)
	})
	c.budget = 0 // a shorter page would skip handoffs
	return out, err
}

func filterForShow(f store.Filter, show string) store.Filter {
	f.WithArchived = false
	switch show {
	case "", "open":
		f.Open = true
	case "overdue":
		f.Overdue = new(true)
	case "all":
		f.WithArchived = true
	case "archived":
		f.Archived = true
	default:
		f.State = handoff.State(show)
	}
	return f
}

// chosenAccount returns the id of the account with that name or id, among those that the caller may see.
func (c *call) chosenAccount(tx *store.Tx, wanted string) (string, error) {
	if wanted == "" {
		return c.scope, nil
	}
	accounts, err := tx.Accounts(c.scope)
	if err != nil {
		return "", err
	}
	for _, a := range accounts {
		if strings.EqualFold(a.ID, wanted) || similar.Fold(a.Label) == similar.Fold(wanted) {
			return a.ID, nil
		}
	}
	return "", errcode.New(errcode.NotFound, "`handoffd accounts` lists them.", "there is no account of that name")
}
