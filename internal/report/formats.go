package report

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"handoffd/internal/handoff"
	"handoffd/internal/rawjson"
	"handoffd/internal/screen"
)

// WriteCSV writes the rows with the columns of their JSON, and no totals.
func (r Report) WriteCSV(w io.Writer) error {
	if _, err := io.WriteString(w, "\ufeff"); err != nil { // or a spreadsheet takes the text for another encoding
		return err
	}
	table := screen.NewSheet(w)
	for i, row := range append([]Row{{}}, r.Handoffs...) {
		text, _ := rawjson.Marshal(row) // strings and finite numbers always marshal
		var cells []string
		for name, value := range gjson.ParseBytes(text).ForEach {
			if i == 0 {
				value = name
			}
			cells = append(cells, value.String())
		}
		table.Row(cells...)
	}
	return table.Flush()
}

// Show adds the rows and the totals to a page.
func Show(p *screen.Page, r Report) {
	p.Row("REF", "SENT", "OUTCOME", "LATE", "PENDING", "ROUTED", "ACCEPTED", "DELIVERED", "PASSED",
		"CHARGE", "AGENT", "ASKED BY", "DECIDED BY", "SUMMARY")
	for _, row := range r.Handoffs {
		var late, passed string
		if row.Late {
			late = "late"
		}
		if row.Criteria > 0 {
			passed = fmt.Sprint(row.Passed, "/", row.Criteria)
		}
		if row.State == handoff.Draft {
			row.Outcome = string(row.Situation)
		}
		if row.Charge == Known {
			row.Charge = Charge(priceOf(*row.Charged, row.Currency).String())
		}
		day, _, _ := strings.Cut(string(row.SentAt), "T")
		p.Row(
			row.Ref,
			day,
			row.Outcome,
			late,
			span(row.Pending),
			span(row.Routed),
			span(row.Accepted),
			span(row.Delivered),
			passed,
			row.Charge,
			row.Agent,
			screen.Fit(row.RequestedBy, 14),
			screen.Fit(cmp.Or(row.DeniedBy, row.ApprovedBy), 14),
			row.summary(),
		)
	}
	p.Line("")
	ShowTotals(p, r)
}

func (r *Row) summary() string {
	switch {
	case r.Erased:
		return "(erased)"
	case r.Summary == "":
		return "(tracked by id)"
	case r.Refusal != "":
		return screen.Fit(r.Summary, 60) + " (" + screen.Fit(r.Refusal, 80) + ")"
	}
	return screen.Fit(r.Summary, 60)
}

// ShowTotals adds the totals to a page.
func ShowTotals(p *screen.Page, r Report) {
	t := r.Totals
	p.Line(
		"From %s to %s. Dates are UTC.",
		cmp.Or(screen.Clock(r.Since), "the start"),
		cmp.Or(screen.Clock(r.Until), "now"),
	)
	p.Line("Handoffs: %s, of which late: %s", t.Handoffs, t.Late)
	showCounts(p, t.Outcomes)
	if len(t.Drafts) > 0 {
		p.Line("Drafts, not sent and not counted above:")
		showCounts(p, t.Drafts)
	}
	if len(t.Refusals) > 0 {
		p.Line("Refused calls:")
	}
	for _, refusal := range t.Refusals {
		p.Row("  "+refusal.Code, refusal.Calls, refusal.Action, screen.Fit(refusal.Actor, 24))
	}
	if t.Handoffs == 0 {
		return
	}
	p.Line("Duplicates stopped: %s; questioned as possible duplicates: %s\n", t.Stopped, t.Questioned)
	t.Charges.show(p)
	p.Line("")
	p.Row("STAGE", "FINISHED", "MEDIAN", "WORST", "UNFINISHED", "UNTIMED")
	for _, s := range t.Stages {
		p.Row(s.Stage, s.Finished, span(s.Median), span(s.Worst), s.Unfinished, s.Untimed)
	}
}

func showCounts[Name ~string](p *screen.Page, counts map[Name]int) {
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		p.Line("  %s\t%s", name, counts[name])
	}
}

func (c *Charges) show(p *screen.Page) {
	for _, currency := range slices.Sorted(maps.Keys(c.Charged)) {
		p.Line("Charged, as settled: %s", priceOf(c.Charged[currency], currency))
	}
	if c.Likely+c.Possible+c.Unlikely == 0 {
		return
	}
	estimate := c.price.Times(c.Likely).String()
	if c.Possible+c.Unlikely > 0 {
		estimate += " to " + c.most().String()
	}
	p.Line("Estimated charges: %s, at %s for each proven result that is not settled", estimate, c.price)
	p.Row("  likely", c.Likely, c.price.Times(c.Likely), "concluded, and every check passed")
	p.Row("  possible", c.Possible, c.price.Times(c.Possible), "still open, or concluded with checks missing")
	p.Row("  unlikely", c.Unlikely, c.price.Times(c.Unlikely), "concluded, and a check failed")
	p.Line("%s", c.Note)
}

// span gives seconds as a person would say them.
func span(seconds *float64) string {
	if seconds == nil {
		return ""
	}
	const longest = 1 << 32 // seconds; much more would overflow a Duration
	return screen.Span(time.Duration(min(*seconds, longest) * float64(time.Second)))
}
