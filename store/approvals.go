package store

import (
	"slices"

	"handoffd/internal/handoff"
	"handoffd/internal/null"
)

const approvalColumns = "id, account, action, ref, risk, reason, state, requested_by, requested_at, expires_at, " +
	"decided_by, decided_via, decided_at, args_digest, challenge, args, " +
	"denial_reason, outcome, outcome_ref, failure_code, failure, attempts, retry_at, unheard, uncompared, may_repeat"

func approvalFields(a *handoff.Approval) []any {
	return []any{
		&a.ID, &a.Account, &a.Action, &a.Ref, &a.Risk, &a.Reason, &a.State,
		&a.RequestedBy, &a.RequestedAt, &a.ExpiresAt,
		&a.DecidedBy, &a.DecidedVia, &a.DecidedAt, &a.ArgsDigest, &a.Challenge, &a.Args,
		&a.DenialReason, (*null.Text)(&a.Outcome), &a.OutcomeRef, &a.FailureCode, &a.Failure,
		&a.Attempts, &a.RetryAt, &a.Unheard, &a.Uncompared, (*list)(&a.MayRepeat),
	}
}

func (tx *Tx) approvals(rest string, args ...any) ([]handoff.Approval, error) {
	return collect(tx, approvalFields, "SELECT "+approvalColumns+" FROM approvals "+rest, args...)
}

// Approval returns the approval with that id, or nil.
func (tx *Tx) Approval(id string) (*handoff.Approval, error) {
	return one(tx.approvals("WHERE id = ?", id))
}

// ApprovalFor returns the account's unexpired approval for those arguments
// that is pending, granted or denied, or nil.
func (tx *Tx) ApprovalFor(account, argsDigest string, now null.Time) (*handoff.Approval, error) {
	return one(tx.approvals(`INDEXED BY approvals_by_args WHERE args_digest = ? AND account = ? AND expires_at > ?
		AND state IN ('pending', 'granted', 'denied') ORDER BY rowid DESC LIMIT 1`, argsDigest, account, now))
}

// DeniedFilings returns the account's filings that were denied since then, newest first.
func (tx *Tx) DeniedFilings(account string, since null.Time, limit int) ([]handoff.Approval, error) {
	const where = `WHERE state = 'denied' AND expires_at > ? AND account = ? AND action = ?
		ORDER BY expires_at DESC LIMIT ?`
	return tx.approvals(where, since, account, handoff.FilingAction, limit)
}

// CountFilings counts the needs that any account sent in a period, and that the service has or may have.
func (tx *Tx) CountFilings(from, until null.Time) (n int, err error) {
	const query = `SELECT count(*) FROM handoffs WHERE sent_at >= ? AND sent_at < ?
		AND origin <> 'tracked' AND state NOT IN ('draft', 'not_sent', 'rejected')`
	err = tx.scan(query, []any{from, until}, &n)
	return n, err
}

// EraseDenialReason removes what the person who denied an approval wrote.
func (tx *Tx) EraseDenialReason(id string) error {
	return tx.exec("UPDATE approvals SET denial_reason = NULL WHERE id = ?", id)
}

// SaveApproval adds an approval or stores its new state.
func (tx *Tx) SaveApproval(a *handoff.Approval) error {
	values := approvalFields(a)
	marks := placeholders(len(values))
	query := "INSERT INTO approvals (" + approvalColumns + ") VALUES (" + marks + ") " +
		"ON CONFLICT DO UPDATE SET (" + approvalColumns + ") = (" + marks + ")"
	return tx.exec(query, slices.Concat(values, values)...)
}

// ApprovalHistory returns every approval of the account (or everyone's), oldest first.
func (tx *Tx) ApprovalHistory(account string) ([]handoff.Approval, error) {
	return tx.approvals("WHERE ? IN ('', account) ORDER BY rowid", account)
}

// LastFilingApproval returns the newest approval that asked to file a handoff, or nil.
func (tx *Tx) LastFilingApproval(ref string) (*handoff.Approval, error) {
	return one(tx.approvals("WHERE ref = ? AND action = ? ORDER BY rowid DESC LIMIT 1", ref, handoff.FilingAction))
}

// isWaitingFiling selects the approvals that could still have a need sent, at the time that it is given.
const isWaitingFiling = "state IN ('pending', 'granted') AND expires_at > ? AND action = 'find_specialist'"

// WaitingFilings returns the account's approvals that could still have a need sent.
func (tx *Tx) WaitingFilings(account string, now null.Time) ([]handoff.Approval, error) {
	return tx.approvals("WHERE "+isWaitingFiling+" AND account = ?", now, account)
}

// Unheard returns the approvals, of one account or of all, whose askers have yet to take in how they ended.
// Nothing can acknowledge one that concerns no handoff, so that is left out a day after it expires.
func (tx *Tx) Unheard(account string, now null.Time) ([]handoff.Approval, error) {
	return tx.approvals(`INDEXED BY approvals_unheard WHERE unheard AND ? IN ('', account)
AND (ref IS NOT NULL OR expires_at > ?) ORDER BY rowid`, account, now.Add(-handoff.ApprovalLife))
}

// MarkHeard records that the endings so far of the approvals about a handoff have been taken in.
func (tx *Tx) MarkHeard(ref string) error {
	return tx.exec("UPDATE approvals SET unheard = 0 WHERE ref = ? AND state NOT IN ('pending', 'granted')", ref)
}

// OpenApprovals returns the approvals, of one account or of all, that could still be used: those that wait, then
// the granted.
func (tx *Tx) OpenApprovals(account string, now null.Time) ([]handoff.Approval, error) {
	return tx.approvals(`WHERE state IN ('pending', 'granted') AND expires_at > ? AND ? IN ('', account)
		ORDER BY state DESC, expires_at`, now, account)
}

// ApprovalsNamed returns the approval with that id, or those about the handoff with that ref, newest first.
func (tx *Tx) ApprovalsNamed(name string) ([]handoff.Approval, error) {
	return tx.approvals("WHERE id = ?1 OR ref = ?1 ORDER BY rowid DESC", name)
}
