package store

// nextNum returns the number for a new handoff. It passes over any ref that the log knows, so that
// a ref whose row was deleted never comes to mean another need.
func (tx *Tx) nextNum() (num int64, err error) {
	err = tx.scan(`WITH RECURSIVE candidates (num) AS (
			SELECT coalesce(max(id), 0) + 1 FROM handoffs
			UNION ALL
			SELECT num + 1 FROM candidates
			WHERE EXISTS (SELECT 1 FROM audit_events WHERE ref = 'h' || num AND kind <> 'call'))
		SELECT max(num) FROM candidates`, nil, &num)
	return num, err
}
