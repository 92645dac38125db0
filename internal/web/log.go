package web

import (
	"slices"
	"strings"
	"time"

	"handoffd/internal/action"
	"handoffd/internal/audit"
	"handoffd/internal/errcode"
	"handoffd/internal/null"
	"handoffd/internal/proof"
	"handoffd/internal/report"
)

const eventsPerPage = 50

type logPage struct {
	frame
	Found    part[action.FoundEvents]
	Times    part[report.StageTimes]
	Accounts part[action.Accounts]
}

func (v *visit) log() error {
	q := v.frame.Query
	found := readPart[action.FoundEvents](v, "search_audit", action.AuditSearchInput{
		ID:      q.Get("handoff_id"),
		Kind:    q.Get("kind"),
		Action:  q.Get("action"),
		Actor:   q.Get("actor"),
		Outcome: q.Get("outcome"),
		Account: q.Get("account"),
		Since:   q.Get("since"),
		Until:   q.Get("until"),
		Event:   q.Get("event"),
		Reads:   q.Has("reads"),
		Paging:  action.Paging{Limit: eventsPerPage, Cursor: q.Get("cursor")},
	})
	v.render(v.w, found.status(), "log", logPage{
		frame:    v.titled("log", "Log"),
		Found:    found,
		Times:    readPart[report.StageTimes](v, "get_stage_times", action.StageTimesInput{Account: q.Get("account")}),
		Accounts: readPart[action.Accounts](v, "list_accounts", struct{}{}),
	})
	return nil
}

// verify runs once for each form, which names the verification that it was drawn beside.
func (v *visit) verify() error {
	if v.r.PostFormValue("last") != v.frame.VerifiedAt() {
		return v.goTo("/log")
	}
	_, err := change[proof.Verification](v, "verify_audit", struct{}{})
	if err != nil {
		return err
	}
	return v.goTo("/log")
}

// NextCursor is for the pager.
func (p logPage) NextCursor() null.Text { return p.Found.Value.NextCursor }

// Chosen reports whether a filter has that value.
func (p logPage) Chosen(filter, value string) bool {
	return strings.EqualFold(strings.TrimSpace(p.Query.Get(filter)), value)
}

// Kinds are the choices of that filter.
func (logPage) Kinds() []audit.Kind { return slices.Sorted(slices.Values(audit.Kinds)) }

// Codes are the choices of the filter by outcome.
func (logPage) Codes() []errcode.Code {
	var codes []errcode.Code
	for _, c := range action.Registry() {
		codes = append(codes, c.Codes()...)
	}
	slices.Sort(codes)
	return slices.Compact(codes)
}

// Verification returns the result that an event records, if any.
func (logPage) Verification(e audit.Event) *proof.Verification { return proof.Recorded(&e) }

// Took returns seconds as a length of time.
func (logPage) Took(seconds float64) time.Duration {
	return time.Duration(seconds * float64(time.Second))
}

// Width returns the width of a bar in the chart.
func (p logPage) Width(seconds float64) string {
	var longest float64
	for _, stage := range p.Times.Value.Stages {
		longest = max(longest, stage.Slow)
	}
	return percent(p.Took(seconds), p.Took(longest), sliver)
}
