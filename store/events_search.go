package store

import (
	"handoffd/internal/handoff"
	"handoffd/internal/similar"
)

// Outcomes that an EventFilter takes besides "ok" and the error codes.
const (
	AnyRefusal = "refused" // by handoffd, a person or the service
	AnyFailure = "failed"  // any call that did not succeed
)

const (
	refused = `(outcome <> 'ok' AND outcome IN ('invalid_input', 'permission_denied', 'policy_violation',
		'rate_limited', 'service_rejected', 'unauthorized')
		OR kind <> 'call' AND kind IN ('approval_denied', 'approval_declined', 'need_rejected', 'key_refused'))`

	// noRead repeats the condition of the index audit_without_reads.
	noRead = `(outcome = 'ok' AND (action GLOB 'get_*' OR action GLOB 'list_*' OR action GLOB 'search_*'
		OR action GLOB 'browse_*' OR action = 'wait_for_handoff')) IS NOT 1`
)

// sameName compares a column with one folded argument. Only text that is not ASCII pays for a call into Go.
func sameName(column string) string {
	return "iif(length(" + column + ") = octet_length(" + column + "), " + column + ", folded(" + column + "))" +
		" = ? COLLATE NOCASE"
}

// filedBy selects the refs of the needs that an actor asked to file. It takes the folded name twice.
// A need that is sent under an approval is logged under whoever sent it, so the approval says who asked.
func filedBy() string {
	return `SELECT ref FROM audit_events WHERE kind <> 'call' AND kind = 'need_sending' AND approval IS NULL
		AND ` + sameName("actor") + `
		UNION SELECT ref FROM approvals WHERE action = 'find_specialist' AND ` + sameName("requested_by")
}

// addActor selects an actor's own events and, with f.Consequences, what became of its filings and requests.
func (f *EventFilter) addActor(w *conditions) {
	name := similar.Fold(f.Actor)
	if !f.Consequences {
		w.add(f.Actor != "", sameName("actor"), name)
		return
	}
	requests := "(SELECT id FROM approvals WHERE " + sameName("requested_by") + ")"
	term := "(" + sameName("actor") + " OR kind <> 'call' AND ref IN (" + filedBy() + ")" +
		" OR approval IN " + requests +
		" OR iif(kind GLOB 'approval_*' AND json_valid(detail), detail ->> 'approval_id', NULL) IN " + requests + ")"
	w.add(f.Actor != "", term, name, name, name, name, name)
}

// CountEvents returns how many events the filter selects, and stops counting at limit.
func (tx *Tx) CountEvents(f EventFilter, limit int) (count int, err error) {
	from, args := f.source()
	err = tx.scan("SELECT count(*) FROM (SELECT seq FROM "+from+" LIMIT ?)", append(args, limit), &count)
	return count, err
}

// LastNotable returns the seq of the newest event that is neither a successful read nor a call of the page, or 0.
func (tx *Tx) LastNotable() (seq int64, err error) {
	const query = "SELECT coalesce((SELECT seq FROM audit_events INDEXED BY audit_without_reads WHERE " + noRead +
		" AND (kind <> 'call' OR via IS NOT 'web') ORDER BY seq DESC LIMIT 1), 0)"
	err = tx.scan(query, nil, &seq)
	return seq, err
}

// FiledBy returns the newest limit of the needs that an actor asked to file, in one account or in all,
// and how many there are.
func (tx *Tx) FiledBy(actor, account string, limit int) (newest []handoff.Handoff, count int, err error) {
	query := "SELECT id FROM handoffs WHERE ref IN (" + filedBy() + ") AND ? IN ('', account) ORDER BY id DESC"
	name := similar.Fold(actor)
	nums, err := collect(tx, alone[int64], query, name, name, account)
	if err != nil {
		return nil, 0, err
	}
	for _, num := range nums[:min(len(nums), limit)] {
		h, err := tx.Handoff(num)
		if err != nil {
			return nil, 0, err
		}
		newest = append(newest, *h)
	}
	return newest, len(nums), nil
}

// StageSeconds returns how long each finished stage took, by the stage,
// for the newest handoffs of one account or of all.
func (tx *Tx) StageSeconds(account string, newest int) (map[handoff.State][]float64, error) {
	const query = `SELECT stage, seconds FROM stage_durations WHERE seconds IS NOT NULL
		AND id IN (SELECT id FROM handoffs WHERE ? IN ('', account) ORDER BY id DESC LIMIT ?)`
	took := map[handoff.State][]float64{}
	var stage string
	var seconds float64
	err := tx.each(query, []any{account, newest}, []any{&stage, &seconds}, func() error {
		took[handoff.State(stage)] = append(took[handoff.State(stage)], seconds)
		return nil
	})
	return took, err
}
