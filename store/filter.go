package store

import (
	"handoffd/internal/config"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
)

// byDeadline puts the handoffs with no deadline last.
const byDeadline = "coalesce(deadline, '~'), id"

// A Filter selects handoffs. Each zero field selects all, but for Archived.
type Filter struct {
	Account      string // empty for all
	State        handoff.State
	Open         bool
	Overdue      *bool // as of Now
	Now          null.Time
	Project      string    // see config.MatchProject
	Label        string    // see handoff.Loose
	Since, Until null.Time // in which it was last sent, or else created; both included
	Text         string    // every word must occur, unless it is a handoff's id
	Archived     bool      // only the archived ones, instead of none of them
	WithArchived bool      // the archived ones as well

	ByDeadline bool  // the earliest deadline first, instead of the newest handoff
	After      int64 // only those that come after this one in that order
}

// List returns the first limit of the selected handoffs.
func (tx *Tx) List(f Filter, limit int) ([]handoff.Handoff, error) {
	order := " ORDER BY id DESC"
	if f.ByDeadline {
		order = " ORDER BY " + byDeadline
	}
	w, err := tx.selection(f)
	if err != nil {
		return nil, err
	}
	return tx.handoffs("WHERE id IN (SELECT id FROM handoffs"+w.String()+order+" LIMIT ?)"+order, append(w.args, limit)...)
}

// Count returns how many handoffs f selects.
func (tx *Tx) Count(f Filter) (n int, err error) {
	w, err := tx.selection(f)
	if err != nil {
		return 0, err
	}
	err = tx.scan("SELECT count(*) FROM handoffs"+w.String(), w.args, &n)
	return n, err
}

func (tx *Tx) selection(f Filter) (*conditions, error) {
	// These two are Handoff.StateAt and Handoff.Overdue in SQL.
	const stateNow = "iif(state = 'sending' AND alarm_at <= ?, 'unconfirmed', state)"
	const overdue = "(coalesce(deadline < ?, 0) AND " + stateNow +
		" IN ('unconfirmed', 'pending', 'routed', 'accepted'))"
	const dueLater = "(" + byDeadline + ") > (SELECT " + byDeadline + " FROM handoffs WHERE id = ?)"
	const hasLabel = "id IN (SELECT id FROM labels WHERE label IN (SELECT value FROM json_each(?)))"

	projects, err := tx.spellings("SELECT DISTINCT project FROM handoffs", f.Project, config.MatchProject(f.Project))
	if err != nil {
		return nil, err
	}
	labels, err := tx.spellings("SELECT DISTINCT label FROM labels", f.Label, func(label null.Text) bool {
		return handoff.Loose(string(label)) == handoff.Loose(f.Label)
	})
	onlyOverdue := f.Overdue != nil && *f.Overdue

	w := &conditions{}
	w.add(f.Account != "", "account = ?", f.Account)
	w.add(f.State != "", stateNow+" = ?", f.Now, string(f.State))
	w.add(f.Open || onlyOverdue || f.State.Open(), isOpen)
	w.add(f.Overdue != nil, overdue+" = ?", f.Now, f.Now, onlyOverdue)
	w.add(f.Project != "", "project IN (SELECT value FROM json_each(?))", projects)
	w.add(f.Label != "", hasLabel, labels)
	w.add(f.Since != "", "coalesce(sent_at, created_at) >= ?", f.Since)
	w.add(f.Until != "", "coalesce(sent_at, created_at) <= ?", f.Until)
	w.add(f.Archived, "archived_at IS NOT NULL")
	w.add(!f.Archived && !f.WithArchived, "archived_at IS NULL")
	w.add(f.After != 0 && !f.ByDeadline, "id < ?", f.After)
	w.add(f.After != 0 && f.ByDeadline, dueLater, f.After)
	w.addSearch(f.Text)
	return w, err
}

// spellings returns those of the values that query lists which a person means by wanted.
func (tx *Tx) spellings(query, wanted string, matches func(null.Text) bool) (*list, error) {
	found := &list{}
	if wanted == "" {
		return found, nil
	}
	var value null.Text
	return found, tx.each(query, nil, []any{&value}, func() error {
		if matches(value) {
			*found = append(*found, string(value))
		}
		return nil
	})
}
