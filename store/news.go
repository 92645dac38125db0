package store

import (
	"time"

	"handoffd/internal/null"
)

// LastChange returns the seq of the latest change to a handoff.
func (tx *Tx) LastChange(ref string) (seq int64, err error) {
	const query = `SELECT coalesce(max(seq), 0) FROM audit_events INDEXED BY audit_changes_by_ref
		WHERE ref = ? AND kind <> 'call'`
	err = tx.scan(query, []any{ref}, &seq)
	return seq, err
}

// Shown returns the seq up to which a reader has been shown a handoff's changes, or 0.
func (tx *Tx) Shown(ref, reader string) (seq int64, err error) {
	err = tx.scan("SELECT seq FROM shown WHERE ref = ? AND reader = ?", []any{ref, reader}, &seq)
	return seq, err
}

// SetShown records that a reader has been shown a handoff's changes up to seq. It never goes back.
func (tx *Tx) SetShown(ref, reader string, seq int64) error {
	const query = `INSERT INTO shown VALUES (?, ?, ?)
		ON CONFLICT DO UPDATE SET seq = excluded.seq WHERE excluded.seq > seq`
	return tx.exec(query, ref, reader, seq)
}

// ForgetShown drops every reader's place in a handoff, once it has no unread news.
func (tx *Tx) ForgetShown(ref string) error { return tx.exec("DELETE FROM shown WHERE ref = ?", ref) }

// LeaseLife is how long a lease lasts unless it is renewed.
const LeaseLife = 10 * time.Second

// A Lease gives one process a job. Unlike a lock, it lapses while its holder is suspended.
type Lease struct {
	Job    string
	Holder string // a session
}

// LeaseFree reports whether no other process holds the job. A lease that ends
// further off than any that we would give comes from a clock since set back.
func (tx *Tx) LeaseFree(l Lease, now null.Time) (free bool, err error) {
	const query = "SELECT NOT EXISTS (SELECT 1 FROM leases WHERE job = ? AND holder != ? AND until BETWEEN ? AND ?)"
	err = tx.scan(query, []any{l.Job, l.Holder, now, now.Add(2 * LeaseLife)}, &free)
	return free, err
}

// TakeLease takes a job that is free.
func (tx *Tx) TakeLease(l Lease, now null.Time) error {
	return tx.exec("INSERT OR REPLACE INTO leases VALUES (?, ?, ?)", l.Job, l.Holder, now.Add(LeaseLife))
}

// RenewLease extends the lease, unless another process has taken the job.
func (tx *Tx) RenewLease(l Lease, now null.Time) error {
	return tx.exec("UPDATE leases SET until = ? WHERE job = ? AND holder = ?", now.Add(LeaseLife), l.Job, l.Holder)
}

// EndLease frees the job. It reports false if another process has taken it since TakeLease.
func (tx *Tx) EndLease(l Lease) (held bool, err error) {
	err = tx.scan("DELETE FROM leases WHERE job = ? AND holder = ? RETURNING true", []any{l.Job, l.Holder}, &held)
	return held, err
}

// AwaitThread makes the server with this session the one that the project's next OfferThread is for.
func (tx *Tx) AwaitThread(project, session string) error {
	return tx.exec("INSERT OR REPLACE INTO codex_threads VALUES (?, ?, NULL)", project, session)
}

// OfferThread gives a conversation's id to the project's newest server, unless that has one.
func (tx *Tx) OfferThread(project, thread string) error {
	return tx.exec("UPDATE codex_threads SET thread = ? WHERE project = ? AND thread IS NULL", thread, project)
}

// OfferedThread returns the id that was given to the server with this session, or "".
func (tx *Tx) OfferedThread(session string) (thread string, err error) {
	const query = "SELECT coalesce((SELECT thread FROM codex_threads WHERE session = ?), '')"
	err = tx.scan(query, []any{session}, &thread)
	return thread, err
}
