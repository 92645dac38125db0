package web

import (
	"cmp"
	"fmt"
	"time"

	"handoffd/internal/action"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
)

// timed returns the states in which time is spent, in order.
func timed() []handoff.State {
	return []handoff.State{handoff.Pending, handoff.Routed, handoff.Accepted, handoff.Delivered}
}

// A stage is the time that a handoff spent in one state.
type stage struct {
	State    handoff.State
	From, To null.Time // To is empty while it lasts
	Took     time.Duration
	X, Width string // on the bar
}

// stagesOf returns the stages that the service has a time for. Each ends where the next begins.
func stagesOf(h action.Brief, t handoff.Timeline, now null.Time) (stages []stage) {
	times := []null.Time{t.DetectedAt, t.RoutedAt, t.AcceptedAt, t.DeliveredAt, t.VerdictAt}
	for i, state := range timed() {
		s := stage{State: state, From: times[i], To: cmp.Or(times[i+1:]...)}
		if s.From != "" && (s.To != "" || h.State.Open()) {
			s.Took = max(0, cmp.Or(s.To, now).Sub(s.From))
			stages = append(stages, s)
		}
	}
	return stages
}

// A bar lays a handoff's stages and its deadline on one axis.
type bar struct {
	action.Brief
	Stages    []stage
	Start     null.Time
	DeadlineX string // empty if no deadline counts
}

func barOf(h action.Brief, t handoff.Timeline, now null.Time) bar {
	b := bar{Brief: h, Stages: stagesOf(h, t, now), Start: cmp.Or(t.DetectedAt, h.CreatedAt)}
	end := h.Deadline
	for _, s := range b.Stages {
		b.Start = min(b.Start, s.From)
		end = max(end, s.From.Add(s.Took))
	}
	whole := end.Sub(b.Start)
	for i, s := range b.Stages {
		b.Stages[i].X = percent(s.From.Sub(b.Start), whole, 0)
		b.Stages[i].Width = percent(s.Took, whole, sliver)
	}
	if h.Standing.Timing != handoff.NoTiming {
		b.DeadlineX = percent(h.Deadline.Sub(b.Start), whole, 0)
	}
	return b
}

// sliver is the least width, in percent, that can still be seen.
const sliver = 1

func percent(part, whole time.Duration, least float64) string {
	return fmt.Sprintf("%.2f%%", min(100, max(least, 100*float64(part)/float64(max(whole, 1)))))
}
