package store

import (
	"slices"
	"strings"

	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/internal/similar"
)

// byDeadline is spelled as in the index handoffs_by_deadline. Handoffs with no deadline come last.
const byDeadline = "coalesce(deadline, '~'), id"

// A Filter selects handoffs. Each zero field selects all, but for Archived.
// Projects and labels are compared without regard to case, accents and a leading #.
type Filter struct {
	Account      string // empty for all
	State        handoff.State
	Open         bool
	Overdue      *bool // as of Now
	Now          null.Time
	Project      null.Text // a name, or a whole path
	Label        string
	Text         string // as for Search
	Archived     bool   // only the archived ones, instead of none of them
	WithArchived bool   // the archived ones as well

	ByDeadline bool  // the earliest deadline first, instead of the newest handoff
	After      int64 // only those that come after this one in that order
}

// List returns the first limit of the selected handoffs.
func (tx *Tx) List(f Filter, limit int) ([]handoff.Handoff, error) {
	order := " ORDER BY id DESC LIMIT ?"
	if f.ByDeadline {
		order = " ORDER BY " + byDeadline + " LIMIT ?"
	}
	var selects []string
	var args []any
	for _, half := range f.halves() {
		from, values, err := tx.selection(half)
		if err != nil {
			return nil, err
		}
		selects = append(selects, "SELECT id FROM (SELECT DISTINCT id FROM "+from+order+")")
		args = append(append(args, values...), limit)
	}
	return tx.handoffs("WHERE id IN ("+strings.Join(selects, " UNION ALL ")+")"+order, append(args, limit)...)
}

// CountSelected returns how many handoffs f selects.
func (tx *Tx) CountSelected(f Filter) (total int, err error) {
	for _, half := range f.halves() {
		from, args, err := tx.selection(half)
		if err != nil {
			return 0, err
		}
		var n int
		if err := tx.scan("SELECT count(*) FROM (SELECT DISTINCT id FROM "+from+")", args, &n); err != nil {
			return 0, err
		}
		total += n
	}
	return total, nil
}

// halves parts the archived handoffs from the others, since each have their own indexes.
func (f Filter) halves() []Filter {
	if !f.WithArchived {
		return []Filter{f}
	}
	archived := f
	archived.Archived = true
	f.Archived = false
	return []Filter{f, archived}
}

// selection returns the FROM and WHERE clauses for one of a filter's halves.
func (tx *Tx) selection(f Filter) (clauses string, args []any, err error) {
	// These two are Handoff.StateAt and Handoff.Overdue in SQL.
	const stateNow = "iif(state = 'sending' AND alarm_at <= ?, 'unconfirmed', state)"
	const overdue = "(coalesce(deadline < ?, 0) AND " + stateNow +
		" IN ('unconfirmed', 'pending', 'routed', 'accepted'))"
	const dueLater = "(" + byDeadline + ") > (SELECT " + byDeadline + " FROM handoffs WHERE id = ?)"
	inDoubt := f.State == handoff.Sending || f.State == handoff.Unconfirmed
	onlyOverdue := f.Overdue != nil && *f.Overdue
	onlyOpen := f.Open || onlyOverdue || inDoubt
	byName := f.Project != "" && !handoff.IsProjectPath(string(f.Project))
	w := &conditions{}
	w.add(f.Account != "", "account = ?", f.Account)
	w.add(f.State != "" && !inDoubt, "state = ?", string(f.State))
	w.add(inDoubt, stateNow+" = ?", f.Now, string(f.State))
	w.add(onlyOpen, isOpen)
	w.add(f.Overdue != nil, overdue+" = ?", f.Now, f.Now, onlyOverdue)
	w.add(f.Project != "" && !byName, "in_project(project, ?)", f.Project)
	w.add(f.Archived, "archived_at IS NOT NULL")
	w.add(!f.Archived, "archived_at IS NULL")
	w.add(f.After != 0 && !f.ByDeadline, "id < ?", f.After)
	w.add(f.After != 0 && f.ByDeadline, dueLater, f.After)
	w.addSearch(f.Text)
	if byName {
		err := tx.addSpellings(w, "project_name", string(handoff.ProjectName(f.Project)), projectNames(f.Archived))
		if err != nil {
			return "", nil, err
		}
	}
	if f.Label != "" {
		if err := tx.addSpellings(w, "label", f.Label, distinct("label", "labels WHERE true")); err != nil {
			return "", nil, err
		}
	}

	// Each of these yields rows in order of id. The first that applies is likely the narrowest.
	from := "handoffs"
	switch {
	case f.Label != "":
		from = "labels CROSS JOIN handoffs USING (id)"
	case f.Archived:
		from += " INDEXED BY handoffs_archived"
	case onlyOpen:
		from += " INDEXED BY handoffs_open"
	case byName:
		from += " INDEXED BY handoffs_by_project"
	case f.State != "":
		from += " INDEXED BY handoffs_by_state"
	case f.ByDeadline && f.Text == "":
		from += " INDEXED BY handoffs_by_deadline"
	}
	return from + w.String(), w.args, nil
}

// addSpellings lets a column have any of the stored values, which query lists, that a person could mean by wanted.
func (tx *Tx) addSpellings(w *conditions, column, wanted, query string) error {
	stored, err := collect(tx, alone[string], query)
	if err != nil {
		return err
	}
	stored = slices.DeleteFunc(stored, func(value string) bool { return loose(value) != loose(wanted) })
	if len(stored) == 0 {
		stored = []string{wanted}
	}
	spellings := make([]any, len(stored))
	for i, value := range stored {
		spellings[i] = value
	}
	w.add(true, column+" IN ("+placeholders(len(spellings))+")", spellings...)
	return nil
}

func projectNames(archived bool) string {
	if archived {
		return "SELECT DISTINCT project_name FROM handoffs INDEXED BY handoffs_archived " +
			"WHERE archived_at IS NOT NULL AND project_name IS NOT NULL"
	}
	return distinct("project_name", "handoffs INDEXED BY handoffs_by_project WHERE archived_at IS NULL")
}

// distinct is the query for the values of an index's first column. It takes one step in the index for each.
func distinct(column, fromWhere string) string {
	return "WITH RECURSIVE found (value) AS (SELECT '' UNION ALL SELECT (" +
		"SELECT min(" + column + ") FROM " + fromWhere + " AND " + column + " > found.value" +
		") FROM found WHERE value IS NOT NULL) SELECT value FROM found WHERE value > ''"
}

// loose is equal for the ways in which people type one name.
func loose(name string) string {
	return strings.TrimLeft(strings.Join(strings.Fields(similar.Fold(name)), ""), "#")
}
