package main

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/internal/screen"
)

const barWidth = 32

// showTimeline draws each stage as a bar on one time axis, with the deadline as a mark across them.
func showTimeline(p *screen.Page, t handoff.Timeline, deadline null.Time, state handoff.State) {
	type stage struct {
		name string
		at   null.Time
	}
	stages := []stage{{"filed", t.DetectedAt}, {"routed", t.RoutedAt}, {"accepted", t.AcceptedAt}, {"delivered", t.DeliveredAt}, {"concluded", t.VerdictAt}}
	stages = slices.DeleteFunc(stages, func(s stage) bool { return s.at == "" })
	if len(stages) == 0 {
		p.Field("deadline", when(deadline))
		return
	}
	now := null.At(time.Now())
	if state.Open() {
		stages = append(stages, stage{"now", now})
	}
	first, last := stages[0].at, deadline
	for _, s := range stages {
		first, last = min(first, s.at), max(last, s.at)
	}
	column := func(at null.Time) int {
		return max(0, int(float64(at.Sub(first))/float64(max(last.Sub(first), 1))*(barWidth-1)))
	}
	bar := func(from, to null.Time, fill string) string {
		cells := slices.Repeat([]string{"·"}, barWidth)
		for i := column(from); fill != "" && i <= column(to); i++ {
			cells[i] = fill
		}
		if deadline != "" {
			cells[column(deadline)] = "|"
		}
		return strings.Join(cells, "")
	}
	p.Line("")
	for i, s := range stages {
		before, fill, took := stages[max(0, i-1)].at, "█", ""
		if i > 0 {
			took = "took " + screen.Span(s.at.Sub(before))
		}
		if s.name == "now" {
			fill, took = "░", "waiting "+screen.Span(s.at.Sub(before))
		}
		p.Line("%s\t%s\t%s\t%s", s.name, screen.Clock(s.at), bar(before, s.at, fill), took)
	}
	if deadline != "" {
		p.Line("deadline\t%s\t%s\t%s", screen.Clock(deadline), bar(deadline, deadline, ""), margin(deadline, cmp.Or(t.DeliveredAt, t.VerdictAt), now, state))
	}
}

func margin(deadline, delivered, now null.Time, state handoff.State) string {
	switch {
	case delivered > deadline:
		return "missed by " + screen.Span(delivered.Sub(deadline))
	case delivered != "":
		return "met, " + screen.Span(deadline.Sub(delivered)) + " early"
	case !state.Open():
		return "no delivery time is known"
	case now > deadline:
		return "overdue by " + screen.Span(now.Sub(deadline))
	}
	return screen.Span(deadline.Sub(now)) + " left"
}
