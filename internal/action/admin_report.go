package action

import (
	"bufio"
	"cmp"
	"io"
	"math"

	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/store"
)

// reportPage is how many handoffs one transaction reads. None is open while a slow reader takes the output.
const reportPage = 200

// ReportInput is the input of report.
type ReportInput struct {
	Period
	Format string `json:"format,omitempty" is:"lower" enum:"text csv json" desc:"Default text. One of"`
}

// A reportRow is one handoff in a report.
type reportRow struct {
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

	stages []store.Stage
}

// Report is the result of report, as its JSON format has it. The rows go to the stream only.
type Report struct {
	Since    null.Time   `json:"since"`
	Until    null.Time   `json:"until"`
	Handoffs []reportRow `json:"handoffs"`
	Totals   Totals      `json:"totals"`
}

// Totals sum up a report.
type Totals struct {
	Handoffs int            `json:"handoffs"`
	Late     int            `json:"late" desc:"Not delivered by the deadline"`
	Outcomes map[string]int `json:"outcomes" desc:"How many had each outcome"`
	Stages   []StageTotals  `json:"stages"`
}

// StageTotals sums up the time spent in one stage, by the service's clock.
type StageTotals struct {
	Stage      handoff.State `json:"stage"`
	Finished   int           `json:"finished"`
	Unfinished int           `json:"unfinished"`
	Untimed    int           `json:"untimed" desc:"Passed, but a time is missing or they are out of order"`
	Mean       *float64      `json:"mean_seconds"`
	Worst      *float64      `json:"worst_seconds"`

	sum float64
}

func report() *Capability {
	return define(Capability{
		Name: "report", Title: "Report on the handoffs of a period", Command: "report",
		Purpose: "One row for each handoff sent in the period, with its outcome, stage times and checks, and then totals. " +
			"Concluded does not mean succeeded: the outcome says what our own checks found.",
		Risk: handoff.Forbidden, Scope: AllAccounts, Effects: reads(false),
	}, func(c *call, in *ReportInput) (Report, error) {
		totals := Totals{Outcomes: map[string]int{}, Stages: []StageTotals{
			{Stage: handoff.Pending}, {Stage: handoff.Routed}, {Stage: handoff.Accepted}, {Stage: handoff.Delivered},
		}}
		w := bufio.NewWriter(cmp.Or(c.Stream, io.Discard)) // which keeps its first error for Flush
		format := newReportFormat(in, w)
		for after, more := int64(0), true; more; {
			rows, err := c.reportRows(&in.Period, &after)
			if err != nil {
				return Report{}, err
			}
			for i := range rows {
				totals.add(&rows[i])
				format.row(&rows[i])
			}
			if more = len(rows) == reportPage; !more {
				format.end(&totals)
			}
			if err := w.Flush(); err != nil {
				return Report{}, errcode.New(errcode.Cancelled, "Check where the output goes.", "the report could not be written: %s", err)
			}
		}
		return Report{in.since, in.until, []reportRow{}, totals}, nil
	})
}

// reportRows returns the next page, and moves after past it.
func (c *call) reportRows(p *Period, after *int64) (rows []reportRow, err error) {
	err = c.store.Read(func(tx *store.Tx) error {
		page, err := tx.SentBetween(p.since, p.until, *after, reportPage)
		for i := range page {
			h := &page[i]
			stages, stagesErr := tx.Stages(h.Num)
			checks, checksErr := tx.Checks(h.Ref())
			if err := cmp.Or(stagesErr, checksErr); err != nil {
				return err
			}
			rows, *after = append(rows, newReportRow(h, stages, checks, c.now())), h.Num
		}
		return err
	})
	return rows, cmp.Or(err, c.ctx.Err())
}

func newReportRow(h *handoff.Handoff, stages []store.Stage, checks []handoff.Check, now null.Time) reportRow {
	unchecked, failed := outstanding(h, checks)
	r := reportRow{
		Ref: h.Ref(), ID: h.ID, Account: h.Account, Project: h.Project, Summary: h.Summary, State: h.State, Outcome: string(h.State),
		Late: h.Overdue(now) || h.Deadline != "" && h.Deadline < h.DeliveryTime(), Archived: h.ArchivedAt != "", Erased: h.ErasedAt != "",
		SentAt: h.SentAt, CheckedAt: h.CheckedAt, Deadline: h.Deadline, Timeline: h.Timeline, Verdict: h.Verdict, URL: h.URL,
		Criteria: len(h.Criteria), Passed: len(h.Criteria) - len(unchecked) - len(failed), Failed: len(failed), stages: stages,
	}
	for _, s := range stages {
		*[]**float64{&r.Pending, &r.Routed, &r.Accepted, &r.Delivered}[s.Step-1] = s.Seconds
	}
	switch {
	case h.ID != "" && len(stages) == 0:
		r.Outcome = "copy"
	case h.State != handoff.Concluded:
	case r.Failed > 0:
		r.Outcome = "concluded_failed"
	case r.Passed > 0 && r.Passed == r.Criteria:
		r.Outcome = "concluded_passed"
	default:
		r.Outcome = "concluded_unchecked"
	}
	return r
}

func (t *Totals) add(r *reportRow) {
	t.Handoffs++
	t.Outcomes[r.Outcome]++
	if r.Late {
		t.Late++
	}
	for _, s := range r.stages {
		t.Stages[s.Step-1].add(s)
	}
}

func (t *StageTotals) add(s store.Stage) {
	switch {
	case s.Unfinished:
		t.Unfinished++
	case s.Seconds == nil:
		t.Untimed++
	default:
		t.Finished++
		t.sum += *s.Seconds
		t.Mean = new(math.Round(t.sum/float64(t.Finished)*1000) / 1000)
		if t.Worst == nil || *t.Worst < *s.Seconds {
			t.Worst = s.Seconds
		}
	}
}
