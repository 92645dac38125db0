package store

import (
	"handoffd/internal/handoff"
	"handoffd/internal/null"
)

// Throughout this file an empty account stands for all accounts.

// isOpen is spelled as in the index handoffs_open, or SQLite would not use it.
const isOpen = "state IN ('sending', 'unconfirmed', 'pending', 'routed', 'accepted', 'delivered')"

// A Filter selects handoffs. Each zero field selects all, but for Archived.
type Filter struct {
	Account  string
	State    handoff.State
	Open     bool
	Overdue  *bool // as of Now
	Now      null.Time
	Project  null.Text // a name, or a whole path
	Label    string
	Archived bool  // only the archived ones, instead of none of them
	Before   int64 // only lower numbers
}

// List returns the newest limit of the selected handoffs, newest first.
func (tx *Tx) List(f Filter, limit int) ([]handoff.Handoff, error) {
	// These two are Handoff.StateAt and Handoff.Overdue in SQL.
	const stateNow = "iif(state = 'sending' AND alarm_at <= ?, 'unconfirmed', state)"
	const overdue = "(coalesce(deadline < ?, 0) AND " + stateNow +
		" IN ('unconfirmed', 'pending', 'routed', 'accepted'))"
	inDoubt := f.State == handoff.Sending || f.State == handoff.Unconfirmed
	onlyOverdue := f.Overdue != nil && *f.Overdue
	onlyOpen := f.Open || onlyOverdue || inDoubt
	w := &conditions{}
	w.add(f.Account != "", "account = ?", f.Account)
	w.add(f.State != "" && !inDoubt, "state = ?", string(f.State))
	w.add(inDoubt, stateNow+" = ?", f.Now, string(f.State))
	w.add(onlyOpen, isOpen)
	w.add(f.Overdue != nil, overdue+" = ?", f.Now, f.Now, onlyOverdue)
	byName := f.Project != "" && !handoff.IsProjectPath(string(f.Project))
	w.add(byName, "project_name = ?", handoff.ProjectName(f.Project))
	w.add(f.Project != "" && !byName, "in_project(project, ?)", f.Project)
	w.add(f.Label != "", "label = ?", f.Label)
	w.add(f.Archived, "archived_at IS NOT NULL")
	w.add(!f.Archived, "archived_at IS NULL")
	w.add(f.Before != 0, "id < ?", f.Before)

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
	}
	query := "SELECT " + handoffColumns + " FROM " + from + w.String() + " ORDER BY id DESC LIMIT ?"
	return collect(tx, handoffFields, query, append(w.args, limit)...)
}

// Same returns the account's handoffs with that digest, but for the concluded ones, newest first.
func (tx *Tx) Same(account string, digest null.Text) ([]handoff.Handoff, error) {
	return tx.handoffs(`INDEXED BY handoffs_by_digest
		WHERE need_digest = ? AND account = ? AND state <> 'concluded' ORDER BY id DESC`, digest, account)
}

// An OpenSummary is what the duplicate check reads of every open need.
type OpenSummary struct {
	Summary
	NeedDigest null.Text
}

// OpenSummaries returns those of the account's open handoffs, archived or not, newest first.
func (tx *Tx) OpenSummaries(account string) ([]OpenSummary, error) {
	const query = "SELECT id, gap_summary, need_digest FROM handoffs INDEXED BY handoffs_open " +
		"WHERE account = ? AND " + isOpen + " ORDER BY id DESC"
	return collect(tx, func(s *OpenSummary) []any { return []any{&s.Num, &s.Text, &s.NeedDigest} }, query, account)
}

// BySpecialist returns the newest of the account's other handoffs with h's specialist.
func (tx *Tx) BySpecialist(h *handoff.Handoff, limit int) ([]handoff.Handoff, error) {
	const where = "WHERE specialist_id = ? AND account = ? AND id <> ? ORDER BY id DESC LIMIT ?"
	return tx.handoffs(where, h.Specialist.ID, h.Account, h.Num, limit)
}

// Witnesses returns a few handoffs that the account filed, by which to
// recognise its next key. Those with no specialist come first.
func (tx *Tx) Witnesses(account string) ([]handoff.Handoff, error) {
	const order = " ORDER BY denied_at, specialist_id IS NOT NULL, id DESC"
	const filed = "SELECT id FROM handoffs WHERE +account = ? AND origin = 'filed' AND handoff_id IS NOT NULL"
	return tx.handoffs("WHERE id IN ("+filed+order+" LIMIT 3)"+order, account)
}
