package main

import (
	"slices"
	"strings"
	"time"

	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/internal/screen"
)

const (
	barWidth  = 32
	emptyCell = "·"
)

type stage struct {
	name string
	at   null.Time
}

// showTimeline draws each stage as a bar on one time axis, with the deadline as a mark across them.
func showTimeline(p *screen.Page, t handoff.Timeline, deadline null.Time, standing handoff.Standing) {
	stages := reachedStages(t)
	if len(stages) == 0 {
		p.Field("deadline", screen.Clock(deadline))
		return
	}
	now := null.At(time.Now())
	axis := timeAxis{first: stages[0].at, last: deadline, deadline: deadline}
	for _, s := range stages {
		axis.include(s.at)
	}
	if standing.State.Open() {
		axis.include(now)
	}

	p.Line("")
	previous := stages[0].at
	for i, s := range stages {
		took := ""
		if i > 0 {
			took = "took " + screen.Span(s.at.Sub(previous))
		}
		p.Line("%s\t%s\t%s\t%s", s.name, screen.Clock(s.at), axis.bar(previous, s.at, "█"), took)
		previous = s.at
	}
	if standing.State.Open() {
		waiting := screen.Span(now.Sub(previous))
		p.Line("now\t%s\t%s\twaiting %s", screen.Clock(now), axis.bar(previous, now, "░"), waiting)
	}
	if deadline != "" {
		margin := describeMargin(deadline, t.DeliveredAt, now, standing.Timing)
		p.Line("deadline\t%s\t%s\t%s", screen.Clock(deadline), axis.bar(deadline, deadline, emptyCell), margin)
	}
}

func reachedStages(t handoff.Timeline) []stage {
	stages := []stage{
		{name: "filed", at: t.DetectedAt},
		{name: "routed", at: t.RoutedAt},
		{name: "accepted", at: t.AcceptedAt},
		{name: "delivered", at: t.DeliveredAt},
		{name: "concluded", at: t.VerdictAt},
	}
	return slices.DeleteFunc(stages, func(s stage) bool { return s.at == "" })
}

// A timeAxis maps the times from first to last onto the cells of a bar.
type timeAxis struct {
	first, last null.Time
	deadline    null.Time
}

func (x *timeAxis) include(at null.Time) {
	x.first = min(x.first, at)
	x.last = max(x.last, at)
}

func (x *timeAxis) column(at null.Time) int {
	fraction := float64(at.Sub(x.first)) / float64(max(x.last.Sub(x.first), 1))
	return max(0, int(fraction*(barWidth-1)))
}

func (x *timeAxis) bar(from, to null.Time, fill string) string {
	cells := slices.Repeat([]string{emptyCell}, barWidth)
	for i := x.column(from); i <= x.column(to); i++ {
		cells[i] = fill
	}
	if x.deadline != "" {
		cells[x.column(x.deadline)] = "|"
	}
	return strings.Join(cells, "")
}

func describeMargin(deadline, delivered, now null.Time, timing handoff.Timing) string {
	switch timing {
	case handoff.Late:
		return "missed by " + screen.Span(delivered.Sub(deadline))
	case handoff.InTime:
		return "met, " + screen.Span(deadline.Sub(delivered)) + " early"
	case handoff.Missed:
		return "overdue by " + screen.Span(now.Sub(deadline))
	case handoff.Due, handoff.NearlyDue:
		return screen.Span(deadline.Sub(now)) + " left"
	}
	return "no delivery time is known"
}
