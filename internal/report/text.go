package report

import (
	"cmp"
	"fmt"
	"io"
	"time"

	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/internal/screen"
)

// The lines have fixed widths, since aligning would mean holding every row.
const (
	handoffLine = "%-7s %-10s  %-19s  %-4s  %-8s %-8s %-8s %-9s  %-6s  %-8s  %-16s %-14s %-14s %s"
	draftLine   = "%-7s %-17s  %-16s %-14s %-14s %s"
)

type textFormat struct {
	page     *screen.Page
	inDrafts bool
}

func newTextFormat(w io.Writer) *textFormat {
	f := &textFormat{page: screen.New(w)}
	f.line(handoffLine, "REF", "SENT", "OUTCOME", "LATE", "PENDING", "ROUTED", "ACCEPTED", "DELIVERED", "PASSED",
		"CHARGE", "AGENT", "ASKED BY", "APPROVED BY", "SUMMARY")
	return f
}

func (f *textFormat) line(layout string, cells ...any) {
	f.page.Line(layout, cells...)
	_ = f.page.Flush()
}

func (f *textFormat) row(r *Row) {
	if r.State == handoff.Draft {
		f.draft(r)
		return
	}
	sent := "-"
	if r.SentAt != "" {
		sent = r.SentAt.Time().Format(time.DateOnly)
	}
	late := "-"
	if r.Late {
		late = "late"
	}
	passed := "-"
	if r.Criteria > 0 {
		passed = fmt.Sprintf("%d/%d", r.Passed, r.Criteria)
	}
	f.line(handoffLine, r.Ref, sent, r.Outcome, late,
		span(r.Pending), span(r.Routed), span(r.Accepted), span(r.Delivered), passed,
		r.Charge, r.Agent, person(r.RequestedBy), person(r.ApprovedBy), summary(r))
}

func (f *textFormat) draft(r *Row) {
	if !f.inDrafts {
		f.inDrafts = true
		f.page.Line("")
		f.line(draftLine, "DRAFT", "STANDING", "AGENT", "ASKED BY", "DECIDED BY", "SUMMARY")
	}
	decidedBy := person(cmp.Or(r.DeniedBy, r.ApprovedBy))
	f.line(draftLine, r.Ref, r.Situation, r.Agent, person(r.RequestedBy), decidedBy, summary(r))
}

func (f *textFormat) end(totals *Totals) {
	f.page.Line("")
	totals.Show(f.page)
	_ = f.page.Flush()
}

func person(name null.Text) string { return screen.Fit(string(cmp.Or(name, "-")), 14) }

func summary(r *Row) string {
	switch {
	case r.Erased:
		return "(erased)"
	case r.Summary == "":
		return "(tracked by id)"
	case r.Refusal != "":
		return screen.Fit(string(r.Summary), 60) + " (" + screen.Fit(string(r.Refusal), 80) + ")"
	default:
		return screen.Fit(string(r.Summary), 60)
	}
}

// span gives seconds as a person would say them.
func span(seconds *float64) string {
	if seconds == nil {
		return "-"
	}
	const longest = 1 << 32 // seconds; much more would overflow a Duration
	return screen.Span(time.Duration(min(*seconds, longest) * float64(time.Second)))
}
