package store

// nextNum returns the number for a new handoff. It passes over any ref that the log knows, so that
// a ref whose row was deleted never comes to mean another need.
func (tx *Tx) nextNum() (num int64, err error) {
	err = tx.scan(`WITH RECURSIVE candidates (num) AS (
			SELECT max(coalesce((SELECT max(id) FROM handoffs), 0), (SELECT up_to FROM retired_refs)) + 1
			UNION ALL
			SELECT num + 1 FROM candidates
			WHERE EXISTS (SELECT 1 FROM audit_events WHERE ref = 'h' || num AND kind <> 'call'))
		SELECT max(num) FROM candidates`, nil, &num)
	return num, err
}

// LastNum returns the highest number that has been given out or retired.
func (tx *Tx) LastNum() (int64, error) {
	next, err := tx.nextNum()
	return next - 1, err
}

// RetireNums keeps new handoffs from getting any number up to last.
func (tx *Tx) RetireNums(last int64) error {
	return tx.exec("UPDATE retired_refs SET up_to = max(up_to, ?)", last)
}
