// Package report gives one row for each handoff of a period, the drafts last, and their totals.
package report

import (
	"cmp"
	"slices"

	"github.com/tidwall/gjson"

	"handoffd/internal/action"
	"handoffd/internal/audit"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/store"
)

// Input is the input of report.
type Input struct {
	action.Period
	Project string `json:"project,omitempty" desc:"Only this project: its name or path"`
	Account string `json:"account,omitempty" desc:"Only this account: its name or id"`
	Format  string `json:"format,omitempty" is:"lower" enum:"text csv json" desc:"Default text. One of"`
}

// A Report is the result of report.
type Report struct {
	Since    null.Time `json:"since"`
	Until    null.Time `json:"until"`
	Handoffs []Row     `json:"handoffs"`
	Totals   Totals    `json:"totals"`
}

// Len tells the path whether anything was found.
func (r Report) Len() int { return len(r.Handoffs) }

// OnPeriod is the capability report.
var OnPeriod = action.Read(action.Capability{
	Name:    "report",
	Title:   "Report on the handoffs of a period",
	Command: "report",
	Purpose: "One row for each handoff sent in the period, with who asked and approved, its outcome, " +
		"stage times and checks. Then drafts, refusals, duplicates stopped and charges. " +
		"Concluded does not mean succeeded: the outcome says what our own checks found.",
	Risk:  handoff.Forbidden,
	Scope: action.AllAccounts,
}, run)

func run(c *action.Env, tx *store.Tx, in *Input) (Report, error) {
	if err := c.Narrow(tx, "account", in.Account); err != nil {
		return Report{}, err
	}
	filter := store.Filter{Account: c.Scope, Project: in.Project, Since: in.First, Until: in.Last, WithArchived: true}
	handoffs, err := tx.List(filter, store.NoLimit)
	if err != nil {
		return Report{}, err
	}
	var drafts []Row
	out := Report{Since: in.First, Until: in.Last, Handoffs: []Row{}}
	for _, h := range slices.Backward(handoffs) {
		row, err := readRow(c, tx, &h)
		if err != nil {
			return Report{}, err
		}
		if row.State == handoff.Draft {
			drafts = append(drafts, row)
		} else {
			out.Handoffs = append(out.Handoffs, row)
		}
	}
	out.Handoffs = append(out.Handoffs, drafts...)
	out.Totals = totalsOf(out.Handoffs, c.Settings.Price)
	out.Totals.Refusals, err = tx.Refusals(filter)
	return out, err
}

// A Row is one handoff in a report.
type Row struct {
	Ref       string        `json:"ref"`
	ID        null.Text     `json:"handoff_id"`
	Account   string        `json:"account"`
	Project   null.Text     `json:"project"`
	Summary   null.Text     `json:"gap_summary"`
	State     handoff.State `json:"state"`
	Outcome   string        `json:"outcome" desc:"The state, settled before a conclusion, copy, or concluded_passed, _failed or _unchecked"`
	Late      bool          `json:"late" desc:"Overdue, or delivered after the deadline"`
	Archived  bool          `json:"archived"`
	Erased    bool          `json:"erased"`
	SentAt    null.Time     `json:"sent_at"`
	CheckedAt null.Time     `json:"checked_at"`
	Deadline  null.Time     `json:"deadline"`
	handoff.Timeline
	Pending   *float64  `json:"pending_seconds"`
	Routed    *float64  `json:"routed_seconds"`
	Accepted  *float64  `json:"accepted_seconds"`
	Delivered *float64  `json:"delivered_seconds"`
	Criteria  int       `json:"criteria"`
	Passed    int       `json:"checks_passed"`
	Failed    int       `json:"checks_failed"`
	Verdict   null.Text `json:"verdict"`
	URL       null.Text `json:"record_url"`

	Situation handoff.Situation `json:"standing"`
	Turn      handoff.Turn      `json:"turn"`
	Timing    null.Text         `json:"timing"`
	Agent     string            `json:"agent" desc:"The account's name"`
	Filing
	Charge    Charge    `json:"charge" enum:"settled likely possible unlikely none"`
	Estimate  float64   `json:"estimated_charge" desc:"The price if the charge is likely, else 0"`
	Currency  string    `json:"currency"`
	AtMost    float64   `json:"estimated_at_most" desc:"The price unless it is settled or there is no charge"`
	Charged   *float64  `json:"charged" desc:"What a person has settled it at"`
	SettledAt null.Time `json:"settled_at"`

	stages []store.Stage
}

// The outcomes that are not states.
const (
	concludedPassed    = "concluded_passed"
	concludedFailed    = "concluded_failed"
	concludedUnchecked = "concluded_unchecked"
	copied             = "copy"
)

// outcomeOf is the state, except that a concluded handoff is judged by our own checks.
func outcomeOf(h *handoff.Handoff, s *handoff.Standing, stages []store.Stage) string {
	switch {
	case h.ID != "" && len(stages) == 0: // its stages count under another ref
		return copied
	case s.State != handoff.Concluded && h.SettledAt != "":
		return string(handoff.Settled)
	case s.State != handoff.Concluded:
		return string(s.State)
	case s.Conflict:
		return concludedFailed
	case s.Checks.AllPassed():
		return concludedPassed
	default:
		return concludedUnchecked
	}
}

func readRow(c *action.Env, tx *store.Tx, h *handoff.Handoff) (Row, error) {
	s, err := tx.Standing(h, c.Now())
	stages, stagesErr := tx.Stages(h.Num)
	filing, filingErr := readFiling(tx, h.Ref(), &s)
	r := Row{
		Ref:       h.Ref(),
		ID:        h.ID,
		Account:   h.Account,
		Project:   h.Project,
		Summary:   h.Summary,
		State:     s.State,
		Outcome:   outcomeOf(h, &s, stages),
		Late:      s.Timing == handoff.Missed || s.Timing == handoff.Late || h.SettledAt != "" && h.ExpiredAt != "",
		Archived:  h.ArchivedAt != "",
		Erased:    h.ErasedAt != "",
		CheckedAt: h.CheckedAt,
		Deadline:  h.Deadline,
		Timeline:  h.Timeline,
		Criteria:  s.Checks.Criteria,
		Passed:    len(s.Checks.Passed),
		Failed:    len(s.Checks.Failed),
		Verdict:   h.Verdict,
		URL:       h.URL,
		Situation: s.Situation,
		Turn:      s.Turn,
		Timing:    null.Text(s.Timing),
		Agent:     tx.AccountName(h.Account),
		Filing:    filing,
		Currency:  c.Settings.Price.Currency,
		stages:    stages,
	}
	if s.State != handoff.NotSent { // which was only an attempt
		r.SentAt = h.SentAt
	}
	seconds := []**float64{&r.Pending, &r.Routed, &r.Accepted, &r.Delivered}
	for _, stage := range stages {
		*seconds[stage.Step-1] = stage.Seconds
	}
	r.setCharge(h, c.Settings.Price)
	return r, cmp.Or(err, stagesErr, filingErr)
}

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
