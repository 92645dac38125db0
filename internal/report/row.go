package report

import (
	"cmp"

	"handoffd/internal/action"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/store"
)

// A Row is one handoff in a report.
type Row struct {
	Ref       string        `json:"ref"`
	ID        null.Text     `json:"handoff_id"`
	Account   string        `json:"account"`
	Project   null.Text     `json:"project"`
	Summary   null.Text     `json:"gap_summary"`
	State     handoff.State `json:"state"`
	Outcome   string        `json:"outcome" desc:"The state, copy, or concluded_passed, _failed or _unchecked"`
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
	Charge   Charge  `json:"charge" enum:"likely possible unlikely none"`
	Estimate float64 `json:"estimated_charge" desc:"The price if the charge is likely, else 0"`
	Currency string  `json:"currency"`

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
		Late:      s.Timing == handoff.Missed || s.Timing == handoff.Late,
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
	r.Charge = chargeFor(r.Outcome, s.State)
	if r.Charge == Likely {
		r.Estimate = amount(c.Settings.Price)
	}
	return r, cmp.Or(err, stagesErr, filingErr)
}
