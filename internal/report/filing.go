package report

import (
	"handoffd/internal/audit"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/store"
)

// A Filing says who wanted a need filed, who decided, and how often it was asked for again.
type Filing struct {
	RequestedBy null.Text `json:"requested_by" desc:"The client's or user's self-declared name"`
	ApprovedBy  null.Text `json:"approved_by"`
	DeniedBy    null.Text `json:"denied_by"`
	DecidedVia  null.Text `json:"decided_via"`
	DecidedAt   null.Time `json:"decided_at"`
	Refusal     null.Text `json:"refusal" desc:"Why it was denied, rejected or not sent"`
	Stopped     int       `json:"duplicates_stopped" desc:"Exact repeats that were not sent"`
	Questioned  int       `json:"duplicates_questioned" desc:"Filings answered with possible_duplicate"`
}

func readFiling(tx *store.Tx, ref string, s *handoff.Standing) (Filing, error) {
	steps, err := tx.FilingSteps(ref)
	if err != nil {
		return Filing{}, err
	}
	f, approvalID := filingFrom(steps)
	if s.Failure != nil {
		f.Refusal = null.Text(s.Failure.Message)
	}
	approval := s.Approval
	if approvalID != "" {
		approval, err = tx.Approval(string(approvalID))
	}
	if approval == nil {
		return f, err
	}
	f.RequestedBy = approval.RequestedBy // whoever carried it out did not ask for it
	f.DecidedVia = approval.DecidedVia
	f.DecidedAt = approval.DecidedAt
	switch approval.State {
	case handoff.Denied:
		f.DeniedBy = approval.DecidedBy
		f.Refusal = approval.DenialReason
	case handoff.Void: // it was declined or withdrawn, so nobody's approval stands
	default:
		f.ApprovedBy = approval.DecidedBy
	}
	return f, nil
}

// filingFrom also returns the id of the approval under which the need was last sent, if any.
func filingFrom(steps []store.FilingStep) (f Filing, approvalID null.Text) {
	sending := map[null.Text]bool{} // the sessions that have sent it, and not yet logged that call
	for _, step := range steps {
		switch {
		case audit.Kind(step.Kind) != audit.Call:
			f.RequestedBy = step.Actor
			approvalID = step.Approval
			sending[step.Session] = audit.Kind(step.Kind) == audit.NeedSending
		case errcode.Code(step.Outcome) == errcode.PossibleDuplicate:
			f.Questioned++
		case sending[step.Session]:
			sending[step.Session] = false
		case step.Outcome == "ok", errcode.Code(step.Outcome) == errcode.OutcomeUnknown:
			f.Stopped++
		}
	}
	return f, approvalID
}
