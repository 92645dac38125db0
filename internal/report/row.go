package report

import (
	"slices"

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
	Outcome   string        `json:"outcome"`
	Late      bool          `json:"late"`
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

	num    int64
	stages []store.Stage
}

// stageOrder lists the stages by store.Stage's Step, which counts from 1.
var stageOrder = []handoff.State{handoff.Pending, handoff.Routed, handoff.Accepted, handoff.Delivered}

func newRow(h *handoff.Handoff, stages []store.Stage, checks []handoff.Check, now null.Time) Row {
	deliveredLate := h.Deadline != "" && h.Deadline < h.DeliveryTime()
	r := Row{
		Ref:       h.Ref(),
		ID:        h.ID,
		Account:   h.Account,
		Project:   h.Project,
		Summary:   h.Summary,
		State:     h.State,
		Late:      h.Overdue(now) || deliveredLate,
		Archived:  h.ArchivedAt != "",
		Erased:    h.ErasedAt != "",
		SentAt:    h.SentAt,
		CheckedAt: h.CheckedAt,
		Deadline:  h.Deadline,
		Timeline:  h.Timeline,
		Pending:   secondsIn(handoff.Pending, stages),
		Routed:    secondsIn(handoff.Routed, stages),
		Accepted:  secondsIn(handoff.Accepted, stages),
		Delivered: secondsIn(handoff.Delivered, stages),
		Criteria:  len(h.Criteria),
		Verdict:   h.Verdict,
		URL:       h.URL,
		num:       h.Num,
		stages:    stages,
	}
	for _, check := range checks {
		if check.Criterion > r.Criteria {
			continue
		}
		if check.Passed {
			r.Passed++
		} else {
			r.Failed++
		}
	}
	r.Outcome = r.outcome()
	return r
}

// secondsIn returns the time spent in a stage, or nil unless that is finished and timed.
func secondsIn(stage handoff.State, stages []store.Stage) *float64 {
	step := slices.Index(stageOrder, stage) + 1
	for _, s := range stages {
		if s.Step == step {
			return s.Seconds
		}
	}
	return nil
}

// outcome is the state, except that a concluded handoff is judged by our own checks.
func (r *Row) outcome() string {
	switch {
	case r.ID != "" && len(r.stages) == 0: // its stages count under another ref
		return "copy"
	case r.State != handoff.Concluded:
		return string(r.State)
	case r.Failed > 0:
		return "concluded_failed"
	case r.Passed > 0 && r.Passed == r.Criteria:
		return "concluded_passed"
	default:
		return "concluded_unchecked"
	}
}
