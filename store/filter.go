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
		" IN ('unconfirmed', 'pending', 'routed', 'accepted') AND coalesce(settled_at, deliverable_at) IS NULL)"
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
	w.add(f.Open || onlyOverdue, isOpen)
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

// isOpen is spelled as in the index handoffs_open, or SQLite would not use it.
const isOpen = "state IN ('sending', 'unconfirmed', 'pending', 'routed', 'accepted', 'delivered')" +
	" AND settled_at IS NULL"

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

// Live returns the handoffs, of one account or of all, that may need attention at now. Their standings say which do.
func (tx *Tx) Live(account string, now null.Time) ([]handoff.Handoff, error) {
	// The first condition is spelled as in the index.
	return tx.handoffs(`INDEXED BY handoffs_live WHERE archived_at IS NULL AND (unread OR settled_at IS NULL
AND (state <> 'concluded' OR no_longer_needed_at NOTNULL OR check_failed
OR deliverable_at >= concluded_at OR delivery_seen_at >= concluded_at))
AND ?1 IN ('', account) AND (unread OR settled_at IS NULL AND state <> 'draft'
AND (state NOT IN ('not_sent', 'rejected') OR deadline >= ?2)) ORDER BY id`, account, now)
}

// InFlight returns every account's needs that the service has or may yet get: the open ones,
// archived or not, and those whose filing waits for a person or is approved. The newest comes first.
func (tx *Tx) InFlight(now null.Time) ([]handoff.Handoff, error) {
	return tx.handoffs(`WHERE id IN (SELECT id FROM handoffs WHERE `+isOpen+`
UNION SELECT substr(ref, 2) + 0 FROM approvals WHERE `+isWaitingFiling+`) ORDER BY id DESC`, now)
}

// NeverFiled returns the account's newest need with that digest that the service never had, or nil.
func (tx *Tx) NeverFiled(account string, digest null.Text) (*handoff.Handoff, error) {
	return one(tx.handoffs(`WHERE need_digest = ? AND account = ? AND erased_at IS NULL
AND +state IN ('draft', 'not_sent', 'rejected') ORDER BY id DESC LIMIT 1`, digest, account))
}

// A Stage is a row of stage_durations.
type Stage struct {
	Step       int // from 1
	Unfinished bool
	Seconds    *float64 // nil unless it is finished and timed
}

// Stages returns the stages that a handoff has reached. A tracked copy of another handoff has none.
func (tx *Tx) Stages(num int64) ([]Stage, error) {
	return collect(tx, func(s *Stage) []any { return []any{&s.Step, &s.Unfinished, &s.Seconds} },
		"SELECT step, progress = 'unfinished', seconds FROM stage_durations WHERE id = ? ORDER BY step", num)
}

// A Refusal counts one caller's calls of one capability that were refused for one reason.
type Refusal struct {
	Actor  null.Text `json:"actor"`
	Action null.Text `json:"action"`
	Code   string    `json:"code"`
	Calls  int       `json:"calls"`
}

// Refusals counts the calls of f's period, account and project that policy or a person refused, and the filings
// that handoffd or the service refused. A call about no handoff has a project only if its arguments name one.
func (tx *Tx) Refusals(f Filter) ([]Refusal, error) {
	const from = " FROM (SELECT *, coalesce((SELECT project FROM handoffs WHERE ref = e.ref), " +
		"detail ->> '$.args.project') AS project FROM audit_events e WHERE outcome <> 'ok')"
	projects, err := tx.spellings("SELECT DISTINCT CAST(project AS TEXT)"+from, f.Project, config.MatchProject(f.Project))
	if err != nil {
		return nil, err
	}
	w := (&EventFilter{Account: f.Account, Since: f.Since, Until: f.Until}).conditions()
	w.add(true, isRefusedCall+` AND outcome <> 'possible_duplicate' AND detail ->> '$.args.dry_run' IS NOT 1
		AND (action = 'find_specialist' OR outcome IN ('permission_denied', 'policy_violation'))`)
	w.add(f.Project != "", "project IN (SELECT value FROM json_each(?))", projects)
	query := "SELECT actor, action, outcome, count(*)" + from + w.String() + " GROUP BY 1, 2, 3 ORDER BY 4 DESC, 1, 2, 3"
	return collect(tx, func(r *Refusal) []any { return []any{&r.Actor, &r.Action, &r.Code, &r.Calls} }, query, w.args...)
}
