package action

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"handoffd/internal/rawjson"
	"handoffd/internal/screen"
	"handoffd/internal/sheet"
)

// A reportFormat writes a report as it is read. Its writer keeps any error.
type reportFormat interface {
	row(*reportRow)
	end(*Totals)
}

// newReportFormat writes what comes before the first row.
func newReportFormat(in *ReportInput, w io.Writer) reportFormat {
	switch in.Format {
	case "json":
		fmt.Fprintf(w, `{"since":%s,"until":%s,"handoffs":[`, plainJSON(in.since), plainJSON(in.until))
		return &jsonReport{w: w}
	case "csv":
		r := csvReport{sheet.NewWriter(w)}
		r.write(&reportRow{}, func(name, _ gjson.Result) string { return name.Str })
		return r
	}
	r := textReport{screen.New(w)}
	r.line("REF", "SENT", "OUTCOME", "LATE", "PENDING", "ROUTED", "ACCEPTED", "DELIVERED", "PASSED", "SUMMARY")
	return r
}

func plainJSON(v any) []byte {
	text, _ := rawjson.Marshal(v) // strings and finite numbers always marshal
	return text
}

type jsonReport struct {
	w     io.Writer
	comma string
}

func (j *jsonReport) row(r *reportRow) {
	fmt.Fprint(j.w, j.comma, "\n", screen.JSON(plainJSON(r)))
	j.comma = ","
}

func (j *jsonReport) end(t *Totals) { fmt.Fprintf(j.w, "\n],\"totals\":%s}\n", plainJSON(t)) }

// A csvReport has the columns of the JSON one, and no totals.
type csvReport struct{ w *sheet.Writer }

func (c csvReport) write(r *reportRow, cell func(name, value gjson.Result) string) {
	var cells []string
	for name, value := range gjson.ParseBytes(plainJSON(r)).ForEach {
		cells = append(cells, cell(name, value))
	}
	_ = c.w.Row(cells...)
}

func (c csvReport) row(r *reportRow) {
	c.write(r, func(_, value gjson.Result) string { return value.String() })
}

func (c csvReport) end(*Totals) { _ = c.w.Flush() }

type textReport struct{ p *screen.Page }

// line has fixed widths, since aligning would mean holding every row.
func (t textReport) line(cells ...any) {
	t.p.Line("%-7s %-10s  %-19s  %-4s  %-8s %-8s %-8s %-9s  %-6s  %s", cells...)
	_ = t.p.Flush()
}

func (t textReport) row(r *reportRow) {
	sent, late, passed, summary := "-", "-", "-", screen.Fit(string(r.Summary), 60)
	if r.SentAt != "" {
		sent = r.SentAt.Time().Format(time.DateOnly)
	}
	if r.Late {
		late = "late"
	}
	if r.Criteria > 0 {
		passed = fmt.Sprintf("%d/%d", r.Passed, r.Criteria)
	}
	if r.Erased {
		summary = "(erased)"
	} else if summary == "" {
		summary = "(tracked by id)"
	}
	t.line(r.Ref, sent, r.Outcome, late, stageSpan(r.Pending), stageSpan(r.Routed), stageSpan(r.Accepted), stageSpan(r.Delivered), passed, summary)
}

func (t textReport) end(totals *Totals) {
	t.p.Line("")
	totals.Show(t.p)
	_ = t.p.Flush()
}

// Show adds the totals to a page.
func (t *Totals) Show(p *screen.Page) {
	p.Line("Handoffs: %s, of which late: %s", t.Handoffs, t.Late)
	if t.Handoffs == 0 {
		return
	}
	for _, outcome := range slices.Sorted(maps.Keys(t.Outcomes)) {
		p.Line("  %s\t%s", outcome, t.Outcomes[outcome])
	}
	p.Line("")
	p.Row("STAGE", "FINISHED", "MEAN", "WORST", "UNFINISHED", "UNTIMED")
	for _, s := range t.Stages {
		p.Row(s.Stage, s.Finished, stageSpan(s.Mean), stageSpan(s.Worst), s.Unfinished, s.Untimed)
	}
}

func stageSpan(seconds *float64) string {
	if seconds == nil {
		return "-"
	}
	return screen.Span(time.Duration(min(*seconds, 1<<32) * float64(time.Second)))
}
