package web

import (
	"cmp"
	"fmt"
	"time"

	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/internal/tracking"
)

// A segment is one stay on a bar.
type segment struct {
	handoff.Stay
	X, Width string
}

// A bar lays a handoff's stages and its deadline on one axis.
type bar struct {
	tracking.Glimpse
	Stages    []segment
	Start     null.Time
	DeadlineX string // empty if no deadline counts
}

func barOf(h tracking.Glimpse, now null.Time) bar {
	t := h.Handoff.Timeline
	b := bar{Glimpse: h, Start: cmp.Or(t.DetectedAt, h.Handoff.CreatedAt)}
	stays := t.Stays(h.State, now)
	end := h.Deadline
	for _, s := range stays {
		b.Start = min(b.Start, s.From)
		end = max(end, s.From.Add(s.Took))
	}
	whole := end.Sub(b.Start)
	for _, s := range stays {
		b.Stages = append(b.Stages, segment{
			Stay:  s,
			X:     percent(s.From.Sub(b.Start), whole, 0),
			Width: percent(s.Took, whole, sliver),
		})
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
