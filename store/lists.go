package store

import (
	"handoffd/internal/handoff"
	"handoffd/internal/null"
)

// isOpen is spelled as in the index handoffs_open, or SQLite would not use it.
const isOpen = "state IN ('sending', 'unconfirmed', 'pending', 'routed', 'accepted', 'delivered')"

// Same returns the account's handoffs with that digest, but for the concluded ones, newest first.
func (tx *Tx) Same(account string, digest null.Text) ([]handoff.Handoff, error) {
	return tx.handoffs(`INDEXED BY handoffs_by_digest
		WHERE need_digest = ? AND account = ? AND state <> 'concluded' ORDER BY id DESC`, digest, account)
}

// An OpenSummary is what the duplicate check reads of every open need.
type OpenSummary struct {
	Summary
	NeedDigest null.Text
}

// OpenSummaries returns those of the account's open handoffs, archived or not, newest first.
func (tx *Tx) OpenSummaries(account string) ([]OpenSummary, error) {
	const query = "SELECT id, gap_summary, need_digest FROM handoffs INDEXED BY handoffs_open " +
		"WHERE account = ? AND " + isOpen + " ORDER BY id DESC"
	return collect(tx, func(s *OpenSummary) []any { return []any{&s.Num, &s.Text, &s.NeedDigest} }, query, account)
}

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
