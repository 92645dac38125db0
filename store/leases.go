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

// TakeLease takes the job if it is free, and reports whether it was.
func (tx *Tx) TakeLease(l Lease, now null.Time) (bool, error) {
	free, err := tx.LeaseFree(l, now)
	if err != nil {
		return false, err
	}
	if !free {
		return false, nil
	}
	return true, tx.exec("INSERT OR REPLACE INTO leases VALUES (?, ?, ?)", l.Job, l.Holder, now.Add(LeaseLife))
}

// RenewLease extends the lease. It reports false if another process has taken the job since TakeLease.
func (tx *Tx) RenewLease(l Lease, now null.Time) (bool, error) {
	const query = "UPDATE leases SET until = ? WHERE job = ? AND holder = ? RETURNING job"
	renewed, err := collect(tx, alone[string], query, now.Add(LeaseLife), l.Job, l.Holder)
	return len(renewed) > 0, err
}

// EndLease frees the job, unless another process has taken it.
func (tx *Tx) EndLease(l Lease) error {
	return tx.exec("DELETE FROM leases WHERE job = ? AND holder = ?", l.Job, l.Holder)
}
