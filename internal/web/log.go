package web

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"handoffd/internal/audit"
	"handoffd/internal/engine"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/logbook"
	"handoffd/internal/report"
	"handoffd/internal/screen"
)

const eventsPerPage = 50

type logPage struct {
	frame
	Found part[logbook.Events]
}

// log hides successful reads, unless they are asked for, or an action or an event is.
func (v *visit) log() error {
	q := v.frame.Query
	hidesReads := !q.Has("reads") && q.Get("action") == "" && q.Get("event") == ""
	filters := v.arguments(
		"get_audit_log",
		"no_reads",
		fmt.Sprint(hidesReads),
		"count",
		"true",
		"limit",
		fmt.Sprint(eventsPerPage),
	)
	if seq, err := strconv.Atoi(q.Get("event")); err == nil && !q.Has("cursor") {
		filters["cursor"] = fmt.Sprint("e", seq+1)
	}
	found := readPart[logbook.Events](v, "get_audit_log", filters)
	v.render(v.w, found.status(), "log", logPage{frame: v.titled("log", "Log"), Found: found})
	return nil
}

// verify runs once for each form, which names the verification that it was drawn beside.
func (v *visit) verify() error {
	if v.r.PostFormValue("last") != v.frame.VerifiedAt() {
		return v.goTo("/log")
	}
	_, err := change[logbook.Verification](v, "verify_audit", struct{}{})
	if err != nil {
		return err
	}
	return v.goTo("/log")
}

// Chosen reports whether a filter has that value.
func (p logPage) Chosen(filter, value string) bool {
	return strings.EqualFold(strings.TrimSpace(p.Query.Get(filter)), value)
}

// Kinds are the choices of that filter.
func (logPage) Kinds() []audit.Kind { return slices.Sorted(slices.Values(audit.Kinds)) }

// Codes are the choices of the filter by outcome.
func (logPage) Codes() []errcode.Code { return engine.Catalogue.Lookup(handoff.FilingAction).Codes() }

type reportPage struct {
	frame
	Report part[report.Report]
	Since  string
}

// report covers the last 30 days, unless it is asked for another period.
func (v *visit) report() error {
	p := reportPage{frame: v.titled("report", "Report"), Since: cmp.Or(v.frame.Query.Get("since"), "30d")}
	p.Report = readPart[report.Report](v, "report", v.arguments("report", "since", p.Since))
	v.render(v.w, p.Report.status(), "report", p)
	return nil
}

// Totals are as the command prints them.
func (p reportPage) Totals() string {
	var text strings.Builder
	page := screen.New(&text)
	report.ShowTotals(page, p.Report.Value)
	_ = page.Flush() // a builder cannot fail
	return text.String()
}

// Verification returns the result that an event records, if any.
func (logPage) Verification(e audit.Event) *logbook.Verification { return logbook.Recorded(&e) }
