package store

import (
	"handoffd/internal/handoff"
	"handoffd/internal/null"
)

// isLapsed selects the unfiled needs that are past their deadline, given handoff.IsUnfiled and the time.
const isLapsed = "(attention = ? AND coalesce(deadline, '~') < ? AND NOT unread)"

// A Queue is an account's handoffs that need attention, or those of one of its projects.
type Queue struct {
	Account string
	Project *null.Text // exactly as stored; nil for all
}

// from returns the FROM and WHERE clauses that select the queue.
func (q Queue) from() (string, []any) {
	if q.Project == nil {
		return "INDEXED BY handoffs_by_attention WHERE attention > 0 AND account = ?", []any{q.Account}
	}
	const from = "INDEXED BY handoffs_by_project_attention WHERE attention > 0 AND account = ? AND project IS ?"
	return from, []any{q.Account, *q.Project}
}

// ProjectQueues returns a queue for each project in which the account has anything that needs
// attention, and one for the handoffs with no project. It takes one step in the index for each.
func (tx *Tx) ProjectQueues(account string) ([]Queue, error) {
	const from = "handoffs INDEXED BY handoffs_by_project_attention WHERE attention > 0 AND account = ?"
	named, err := collect(tx, alone[null.Text], distinct("project", from), account)
	projects := append([]null.Text{""}, named...)
	queues := make([]Queue, len(projects))
	for i := range projects {
		queues[i] = Queue{Account: account, Project: &projects[i]}
	}
	return queues, err
}

// Urgent returns handoffs of the queue, among which are the limit most urgent at now. It may repeat one.
//
// The stored attention is out of date if nothing has watched: a handoff stored as waiting may be
// overdue by now. So those with the earliest deadlines in each less urgent group are read too.
func (tx *Tx) Urgent(q Queue, now null.Time, limit int) ([]handoff.Handoff, error) {
	from, args := q.from()
	from += " AND attention >= ? AND NOT " + isLapsed + " ORDER BY attention, coalesce(deadline, '~'), id LIMIT ?"
	groups := []handoff.Attention{handoff.IsUnconfirmed, handoff.IsNearlyDue, handoff.IsUnread, handoff.IsWaiting}
	var all []handoff.Handoff
	for _, group := range groups {
		if len(all) >= limit && all[len(all)-limit].Attention >= group {
			continue // the last query began within this group or after it
		}
		found, err := tx.handoffs(from, append(args, int(group), int(handoff.IsUnfiled), now, limit)...)
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
		if len(found) < limit {
			break
		}
	}
	return all, nil
}

// Abandoned returns the account's needs that are stored as sending, but are unconfirmed at now.
func (tx *Tx) Abandoned(account string, now null.Time) ([]handoff.Handoff, error) {
	return tx.handoffs(`INDEXED BY handoffs_by_state
		WHERE state = 'sending' AND archived_at IS NULL AND account = ? AND alarm_at <= ?`, account, now)
}

// Count returns how many handoffs are stored as in the queue, and how many of those are unread.
func (tx *Tx) Count(q Queue) (all, unread int, err error) {
	if q.Project == nil {
		err = tx.scan("SELECT attention, unread FROM accounts WHERE id = ?", []any{q.Account}, &all, &unread)
		return all, unread, err
	}
	from, args := q.from()
	err = tx.scan("SELECT count(*), coalesce(sum(unread), 0) FROM handoffs "+from, args, &all, &unread)
	return all, unread, err
}

// CountLapsed returns how many of the queue's unfiled needs have left it by now, which no watcher has stored yet.
func (tx *Tx) CountLapsed(q Queue, now null.Time) (n int, err error) {
	from, args := q.from()
	query := "SELECT count(*) FROM handoffs " + from + " AND " + isLapsed
	err = tx.scan(query, append(args, int(handoff.IsUnfiled), now), &n)
	return n, err
}

// Unfiled returns the account's needs that could not be filed, and are still wanted.
func (tx *Tx) Unfiled(account string, now null.Time) ([]handoff.Handoff, error) {
	return tx.handoffs(`INDEXED BY handoffs_by_attention
		WHERE attention > 0 AND account = ? AND attention = ? AND deadline >= ? ORDER BY id`,
		account, int(handoff.IsUnfiled), now)
}
