package store

import "handoffd/internal/null"

// polledOpen selects the open handoffs of account ?1 that are being polled.
const polledOpen = `FROM handoffs INDEXED BY handoffs_by_poll
	WHERE account = ?1 AND poll_at IS NOT NULL AND state <> 'concluded'`

// An Outage is a time in which every poll of an account fails.
type Outage struct {
	Since  null.Time // absent if there is no outage
	Reason null.Text
}

// Outage returns the account's outage. It began when the last of its open handoffs began to fail.
func (tx *Tx) Outage(account string) (outage Outage, err error) {
	var anyWorks bool
	err = tx.scan("SELECT EXISTS (SELECT 1 "+polledOpen+" AND failures = 0)", []any{account}, &anyWorks)
	if err != nil || anyWorks {
		return Outage{}, err
	}
	const query = `SELECT at, json_extract(detail, '$.message') FROM audit_events WHERE seq = (
		SELECT max((SELECT max(seq) FROM audit_events e
			WHERE e.ref = handoffs.ref AND e.kind = 'poll_failing' AND e.kind <> 'call')) ` + polledOpen + ")"
	err = tx.scan(query, []any{account}, &outage.Since, &outage.Reason)
	return outage, err
}

// LastPolled returns when the service last answered about one of the account's open handoffs, or took one.
func (tx *Tx) LastPolled(account string) (at null.Time, err error) {
	err = tx.scan("SELECT max(coalesce(checked_at, sent_at)) "+polledOpen, []any{account}, &at)
	return at, err
}
