package report

import (
	"github.com/tidwall/gjson"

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
	var f Filing
	var approvalID null.Text
	sending := map[null.Text]bool{} // the sessions that have sent it, and not yet logged that call
	err := tx.EachEvent(store.EventFilter{Ref: ref}, func(e *audit.Event) error {
		switch {
		case e.Kind == audit.NeedDrafted, e.Kind == audit.NeedSending, e.Kind == audit.NeedTracked:
			f.RequestedBy = e.Actor
			approvalID = e.Approval
			sending[e.Session] = e.Kind == audit.NeedSending
		case e.Kind != audit.Call, e.Action != handoff.FilingAction, gjson.GetBytes(e.Detail, "args.dry_run").Bool():
		case errcode.Code(e.Outcome) == errcode.PossibleDuplicate:
			f.Questioned++
		case sending[e.Session]:
			sending[e.Session] = false
		case e.Outcome == "ok", errcode.Code(e.Outcome) == errcode.OutcomeUnknown:
			f.Stopped++
		}
		return nil
	})
	if s.Failure != nil {
		f.Refusal = null.Text(s.Failure.Message)
	}
	approval := s.Approval
	if approvalID != "" && err == nil {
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
