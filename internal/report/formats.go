package report

import (
	"fmt"
	"io"
	"strconv"

	"handoffd/internal/rawjson"
	"handoffd/internal/screen"
	"handoffd/internal/sheet"
)

// A format writes a report as it is read. It ignores errors, since its writer keeps the first.
type format interface {
	row(*Row)
	end(*Totals)
}

// newFormat writes what comes before the first row.
func newFormat(w io.Writer, opts Options) format {
	switch opts.Format {
	case "json":
		fmt.Fprintf(w, `{"since":%s,"until":%s,"handoffs":[`, marshal(opts.Since), marshal(opts.Until))
		return &jsonFormat{w: w}
	case "csv":
		f := csvFormat{table: sheet.NewWriter(w)}
		f.header()
		return f
	default:
		return newTextFormat(w)
	}
}

type jsonFormat struct {
	w         io.Writer
	separator string
}

func (f *jsonFormat) row(r *Row) {
	fmt.Fprint(f.w, f.separator, "\n", screen.JSON(marshal(r)))
	f.separator = ","
}

func (f *jsonFormat) end(t *Totals) { fmt.Fprintf(f.w, "\n],\"totals\":%s}\n", marshal(t)) }

func marshal(v any) []byte {
	text, _ := rawjson.Marshal(v) // strings and finite numbers always marshal
	return text
}

// A csvFormat has the columns of the JSON format, and no totals.
type csvFormat struct{ table *sheet.Writer }

var csvColumns = []struct {
	name string
	cell func(*Row) string
}{
	{name: "ref", cell: func(r *Row) string { return r.Ref }},
	{name: "handoff_id", cell: func(r *Row) string { return string(r.ID) }},
	{name: "account", cell: func(r *Row) string { return r.Account }},
	{name: "project", cell: func(r *Row) string { return string(r.Project) }},
	{name: "gap_summary", cell: func(r *Row) string { return string(r.Summary) }},
	{name: "state", cell: func(r *Row) string { return string(r.State) }},
	{name: "outcome", cell: func(r *Row) string { return r.Outcome }},
	{name: "late", cell: func(r *Row) string { return strconv.FormatBool(r.Late) }},
	{name: "archived", cell: func(r *Row) string { return strconv.FormatBool(r.Archived) }},
	{name: "erased", cell: func(r *Row) string { return strconv.FormatBool(r.Erased) }},
	{name: "sent_at", cell: func(r *Row) string { return string(r.SentAt) }},
	{name: "checked_at", cell: func(r *Row) string { return string(r.CheckedAt) }},
	{name: "deadline", cell: func(r *Row) string { return string(r.Deadline) }},
	{name: "detected_at", cell: func(r *Row) string { return string(r.DetectedAt) }},
	{name: "routed_at", cell: func(r *Row) string { return string(r.RoutedAt) }},
	{name: "accepted_at", cell: func(r *Row) string { return string(r.AcceptedAt) }},
	{name: "delivered_at", cell: func(r *Row) string { return string(r.DeliveredAt) }},
	{name: "verdict_at", cell: func(r *Row) string { return string(r.VerdictAt) }},
	{name: "pending_seconds", cell: func(r *Row) string { return decimal(r.Pending) }},
	{name: "routed_seconds", cell: func(r *Row) string { return decimal(r.Routed) }},
	{name: "accepted_seconds", cell: func(r *Row) string { return decimal(r.Accepted) }},
	{name: "delivered_seconds", cell: func(r *Row) string { return decimal(r.Delivered) }},
	{name: "criteria", cell: func(r *Row) string { return strconv.Itoa(r.Criteria) }},
	{name: "checks_passed", cell: func(r *Row) string { return strconv.Itoa(r.Passed) }},
	{name: "checks_failed", cell: func(r *Row) string { return strconv.Itoa(r.Failed) }},
	{name: "verdict", cell: func(r *Row) string { return string(r.Verdict) }},
	{name: "record_url", cell: func(r *Row) string { return string(r.URL) }},
	{name: "standing", cell: func(r *Row) string { return string(r.Situation) }},
	{name: "turn", cell: func(r *Row) string { return string(r.Turn) }},
	{name: "timing", cell: func(r *Row) string { return string(r.Timing) }},
	{name: "agent", cell: func(r *Row) string { return r.Agent }},
	{name: "requested_by", cell: func(r *Row) string { return string(r.RequestedBy) }},
	{name: "approved_by", cell: func(r *Row) string { return string(r.ApprovedBy) }},
	{name: "denied_by", cell: func(r *Row) string { return string(r.DeniedBy) }},
	{name: "decided_via", cell: func(r *Row) string { return string(r.DecidedVia) }},
	{name: "decided_at", cell: func(r *Row) string { return string(r.DecidedAt) }},
	{name: "refusal", cell: func(r *Row) string { return string(r.Refusal) }},
	{name: "duplicates_stopped", cell: func(r *Row) string { return strconv.Itoa(r.Stopped) }},
	{name: "duplicates_questioned", cell: func(r *Row) string { return strconv.Itoa(r.Questioned) }},
	{name: "charge", cell: func(r *Row) string { return string(r.Charge) }},
	{name: "estimated_charge", cell: func(r *Row) string { return decimal(&r.Estimate) }},
	{name: "currency", cell: func(r *Row) string { return r.Currency }},
}

func (f csvFormat) header() {
	var names []string
	for _, column := range csvColumns {
		names = append(names, column.name)
	}
	_ = f.table.Row(names...)
}

func (f csvFormat) row(r *Row) {
	var cells []string
	for _, column := range csvColumns {
		cells = append(cells, column.cell(r))
	}
	_ = f.table.Row(cells...)
}

func (f csvFormat) end(*Totals) { _ = f.table.Flush() }

func decimal(number *float64) string {
	if number == nil {
		return ""
	}
	return strconv.FormatFloat(*number, 'f', -1, 64)
}
