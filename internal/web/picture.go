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
	DeadlineX string        // empty if there is none
	Delivered bool          // at a known time
	Late      time.Duration // by how much the delivery missed the deadline
}

func barOf(h action.Brief, t handoff.Timeline, now null.Time) bar {
	b := bar{Brief: h, Stages: stagesOf(h, t, now)}
	first, last := cmp.Or(t.DetectedAt, h.CreatedAt), h.Deadline
	for _, s := range b.Stages {
		first, last = min(first, s.From), max(last, s.From.Add(s.Took))
	}
	b.Start = first
	whole := last.Sub(first)
	for i, s := range b.Stages {
		b.Stages[i].X, b.Stages[i].Width = percent(s.From.Sub(first), whole, 0), percent(s.Took, whole, sliver)
	}
	if h.Deadline != "" {
		b.DeadlineX = percent(h.Deadline.Sub(first), whole, 0)
		if at := cmp.Or(t.DeliveredAt, t.VerdictAt); at != "" {
			b.Delivered, b.Late = true, max(0, at.Sub(h.Deadline))
		}
	}
	return b
}

// sliver is the least width, in percent, that can still be seen.
const sliver = 1

func percent(part, whole time.Duration, least float64) string {
	return fmt.Sprintf("%.2f%%", min(100, max(least, 100*float64(part)/float64(max(whole, 1)))))
}
