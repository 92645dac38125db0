package store

import (
	"handoffd/internal/handoff"
	"handoffd/internal/null"
)

// Standing returns where h stands at now. It runs no query for a need that awaits delivery,
// so the checks of such a need, none of which count yet, are left out. FullStanding has them.
func (tx *Tx) Standing(h *handoff.Handoff, now null.Time) (handoff.Standing, error) {
	return tx.standing(h, now, h.State == handoff.Delivered || h.State == handoff.Concluded)
}

// FullStanding is Standing with every check, for where checks are shown.
func (tx *Tx) FullStanding(h *handoff.Handoff, now null.Time) (handoff.Standing, error) {
	return tx.standing(h, now, true)
}

func (tx *Tx) standing(h *handoff.Handoff, now null.Time, withChecks bool) (s handoff.Standing, err error) {
	var facts handoff.Facts
	if h.State.Unfiled() {
		facts, err = tx.unfiledFacts(h, now)
		if err != nil {
			return s, err
		}
	}
	if h.State == handoff.Draft || h.State == handoff.NotSent {
		facts.Approval, err = tx.LastFilingApproval(h.Ref())
		if err != nil {
			return s, err
		}
	}
	if withChecks {
		facts.Checks, err = tx.rememberedChecks(h)
	}
	return h.StandingAt(facts, now), err
}

// rememberedChecks returns the memo's own slice, which the caller must not change.
func (tx *Tx) rememberedChecks(h *handoff.Handoff) ([]handoff.Check, error) {
	return remember(tx, lookup{what: "checks", num: h.Num}, func(checks *[]handoff.Check) (err error) {
		*checks, err = tx.Checks(h.Ref())
		return err
	})
}

// unfiledFacts returns why the need's last attempt brought no id, and what the account's other needs did since.
func (tx *Tx) unfiledFacts(h *handoff.Handoff, now null.Time) (facts handoff.Facts, err error) {
	const query = `SELECT coalesce(detail ->> 'code', ''), coalesce(detail ->> 'message', ''),
		coalesce(detail ->> 'http_status', 0), seq
		FROM audit_events INDEXED BY audit_changes_by_ref
		WHERE ref = ? AND kind <> 'call' AND kind IN ('need_not_sent', 'need_rejected') AND json_valid(detail)
		ORDER BY seq DESC LIMIT 1`
	var failureSeq int64
	fields := func(f *handoff.Failure) []any { return []any{&f.Code, &f.Message, &f.HTTPStatus, &failureSeq} }
	facts.Failure, err = one(collect(tx, fields, query, h.Ref()))
	if err != nil || facts.Failure == nil || !h.AwaitsRefiling(now) {
		return facts, err
	}
	facts.Sequels, err = tx.sequels(h.Account, failureSeq)
	return facts, err
}

// sequels returns the account's filings and conclusions after an event, oldest first.
func (tx *Tx) sequels(account string, afterSeq int64) ([]handoff.Sequel, error) {
	const query = `SELECT e.kind, h.id, h.gap_summary
		FROM audit_events e INDEXED BY audit_changes CROSS JOIN handoffs h ON h.id = CAST(substr(e.ref, 2) AS INTEGER)
		WHERE e.kind <> 'call' AND e.kind IN ('need_filed', 'need_unconfirmed', 'concluded')
		AND e.seq > ? AND h.account = ? ORDER BY e.seq`
	fields := func(s *handoff.Sequel) []any { return []any{(*string)(&s.Kind), &s.Num, &s.Summary} }
	return collect(tx, fields, query, afterSeq, account)
}
