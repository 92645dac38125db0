package store

import (
	"handoffd/internal/handoff"
	"handoffd/internal/null"
)

// isOpen is spelled as in the index handoffs_open, or SQLite would not use it.
const isOpen = "state IN ('sending', 'unconfirmed', 'pending', 'routed', 'accepted', 'delivered')"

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

// Live returns the handoffs, of one account or of all, that can need attention: the unread and the unconcluded.
func (tx *Tx) Live(account string) ([]handoff.Handoff, error) {
	return tx.handoffs(`INDEXED BY handoffs_live WHERE archived_at IS NULL AND (unread OR state <> 'concluded')
AND (unread OR state <> 'draft' AND NOT dismissed) AND ? IN ('', account) ORDER BY id`, account)
}

// InFlight returns every account's needs that the service has or may yet get: the open ones,
// archived or not, and those whose filing waits for a person or is approved. The newest comes first.
func (tx *Tx) InFlight(now null.Time) ([]handoff.Handoff, error) {
	return tx.handoffs(`WHERE id IN (SELECT id FROM handoffs WHERE `+isOpen+`
UNION SELECT substr(ref, 2) + 0 FROM approvals WHERE `+isWaitingFiling+`) ORDER BY id DESC`, now)
}

// NeverFiled returns the account's newest need with that digest that the service never had, or nil.
func (tx *Tx) NeverFiled(account string, digest null.Text) (*handoff.Handoff, error) {
	return one(tx.handoffs(`WHERE need_digest = ? AND account = ? AND erased_at IS NULL
AND +state IN ('draft', 'not_sent', 'rejected') ORDER BY id DESC LIMIT 1`, digest, account))
}
