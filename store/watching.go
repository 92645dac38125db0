package store

import (
	"handoffd/internal/handoff"
	"handoffd/internal/null"
)

// A Claim is one poll that a watcher has taken on.
type Claim struct {
	Num int64
	ID  string
}

// claimable selects the polls of account ?1 that were due at ?2 and have no lease ending between ?3 and ?4.
// A lease that ends later than any that we would give comes from a clock since set back.
const claimable = `FROM handoffs INDEXED BY handoffs_by_poll
	WHERE account = ?1 AND on_schedule IN (0, 1) AND poll_at <= ?2
	AND (lease_until IS NULL OR lease_until NOT BETWEEN ?3 AND ?4)`

// Work says what a watcher has to do for an account.
type Work struct {
	Polls  bool
	Alarms bool
	Pace   bool // something lies beyond the horizon
}

// A Horizon is the furthest ahead that this watcher would put things. What lies
// beyond it was left by a slower schedule, or by a clock since set back.
type Horizon struct {
	Now      null.Time
	NextPoll null.Time // on the schedule
	GiveUp   null.Time // on a need that is being sent now
}

// These select what lies beyond a horizon. Their parameters are those of Horizon.args.
const (
	pollsTooLate = `SELECT id FROM handoffs WHERE account = ?1 AND on_schedule = 1 AND poll_at > ?2 UNION ALL
		SELECT id FROM handoffs WHERE account = ?1 AND on_schedule = 0 AND poll_at > ?3
			AND (hold_until IS NULL OR poll_at > ?4)`
	sentInFuture = `SELECT id FROM handoffs INDEXED BY handoffs_by_state
		WHERE state = 'sending' AND archived_at IS NULL AND account = ?1 AND sent_at > ?5 AND alarm_at > ?6`
)

func (h Horizon) args(account string) []any {
	latestSlowPoll := h.NextPoll.Add(handoff.SlowPace)
	latestHeldPoll := h.NextPoll.Add(handoff.LongestPause)
	return []any{account, h.NextPoll, latestSlowPoll, latestHeldPoll, h.Now, h.GiveUp}
}

// Work reports what is due. It only reads, so an idle watcher never takes the write lock.
func (tx *Tx) Work(account string, h Horizon) (w Work, err error) {
	const due = "SELECT EXISTS (SELECT 1 " + claimable + "), " +
		"EXISTS (SELECT 1 FROM handoffs WHERE account = ?1 AND alarm_at <= ?2)"
	err = tx.scan(due, []any{account, h.Now, h.Now, h.Now.Add(handoff.SlowPace)}, &w.Polls, &w.Alarms)
	if err != nil {
		return w, err
	}
	err = tx.scan("SELECT EXISTS ("+pollsTooLate+" UNION ALL "+sentInFuture+")", h.args(account), &w.Pace)
	return w, err
}

// SetPace brings back to the horizon what lies beyond it.
func (tx *Tx) SetPace(account string, h Horizon) error {
	args := h.args(account)
	if err := tx.exec("UPDATE handoffs SET poll_at = ?2 WHERE id IN ("+pollsTooLate+")", args[:4]...); err != nil {
		return err
	}
	return tx.exec("UPDATE handoffs SET alarm_at = ?6 WHERE id IN ("+sentInFuture+")", args...)
}

// PollAll makes each of the account's watched handoffs that is open or disputed due, unless the service asked us to
// wait.
func (tx *Tx) PollAll(account string, now null.Time) error {
	return tx.exec(`UPDATE handoffs SET poll_at = ?2
		WHERE account = ?1 AND poll_at > ?2 AND coalesce(hold_until, '') <= ?2
AND (state <> 'concluded' OR message_purpose = 'dispute')`, account, now)
}

// Claim leases up to limit of the account's polls that were due at due, so
// that no other watcher makes them.
func (tx *Tx) Claim(account string, due, now, until null.Time, limit int) ([]Claim, error) {
	latestLease := until.Add(until.Sub(now))
	return collect(tx, func(c *Claim) []any { return []any{&c.Num, &c.ID} },
		"UPDATE handoffs SET lease_until = ?5 WHERE id IN (SELECT id "+claimable+" LIMIT ?6) RETURNING id, handoff_id",
		account, due, now, latestLease, until, limit)
}

// Release gives up a claim that was not polled.
func (tx *Tx) Release(c Claim) error {
	return tx.exec("UPDATE handoffs SET lease_until = NULL WHERE id = ?", c.Num)
}

// Alarms returns up to limit of the account's handoffs whose alarm is due.
func (tx *Tx) Alarms(account string, now null.Time, limit int) ([]handoff.Handoff, error) {
	return tx.handoffs("WHERE account = ? AND alarm_at <= ? ORDER BY alarm_at LIMIT ?", account, now, limit)
}

// A Watcher is a process that watches an account.
type Watcher struct {
	Account string
	Daemon  bool
}

// SetWatchers replaces what a session watches, and forgets the sessions not seen since before.
func (tx *Tx) SetWatchers(session string, watchers []Watcher, now, before null.Time) error {
	if err := tx.exec("DELETE FROM watchers WHERE session = ? OR seen_at < ?", session, before); err != nil {
		return err
	}
	for _, w := range watchers {
		err := tx.exec("INSERT OR REPLACE INTO watchers VALUES (?, ?, ?, ?)", session, w.Account, w.Daemon, now)
		if err != nil {
			return err
		}
	}
	return nil
}

// Watchers returns those seen since the given time.
func (tx *Tx) Watchers(since null.Time) ([]Watcher, error) {
	return collect(tx, func(w *Watcher) []any { return []any{&w.Account, &w.Daemon} },
		"SELECT account, daemon FROM watchers WHERE seen_at >= ?", since)
}

// A Cursor is how far a consumer of news has got, and how it is faring.
type Cursor struct {
	Seq      int64
	Failures int
	RetryAt  null.Time
	Error    null.Text
}

// Cursor returns a consumer's cursor, or nil if it is turned off.
func (tx *Tx) Cursor(name string) (*Cursor, error) {
	return one(collect(tx, func(c *Cursor) []any { return []any{&c.Seq, &c.Failures, &c.RetryAt, &c.Error} },
		"SELECT seq, failures, retry_at, error FROM cursors WHERE name = ?", name))
}

// SetCursor stores a consumer's cursor; nil turns the consumer off.
func (tx *Tx) SetCursor(name string, c *Cursor) error {
	if c == nil {
		return tx.exec("DELETE FROM cursors WHERE name = ?", name)
	}
	return tx.exec("INSERT OR REPLACE INTO cursors VALUES (?, ?, ?, ?, ?)", name, c.Seq, c.Failures, c.RetryAt, c.Error)
}
