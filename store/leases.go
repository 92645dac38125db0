package store

import (
	"time"

	"handoffd/internal/null"
)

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
