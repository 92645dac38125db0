package action

import (
	"cmp"
	"slices"

	"handoffd/internal/handoff"
)

// A Position is a standing in two words, as lists give it.
type Position struct {
	Situation handoff.Situation `json:"standing" desc:"What has happened, as far as that decides the next step"`
	Turn      handoff.Turn      `json:"turn" enum:"agent person service specialist nobody"`

	// Standing is all of it, for commands and the page.
	Standing handoff.Standing `json:"-"`
}

func position(s handoff.Standing) Position {
	return Position{Situation: s.Situation, Turn: s.Turn, Standing: s}
}

// Guidance is the rest of a standing, for a result that is about one handoff.
type Guidance struct {
	Timing   handoff.Timing `json:"timing,omitempty" enum:"due nearly_due overdue in_time late no_delivery_time"`
	Conflict bool           `json:"conflict,omitempty" desc:"It was concluded although a check failed"`
	Headline string         `json:"headline"`
	NextStep string         `json:"next_step"`
}

func guidance(s handoff.Standing) Guidance {
	return Guidance{Timing: s.Timing, Conflict: s.Conflict, Headline: s.Headline, NextStep: s.ForAgent}
}

// A ShownCheck is a check, and whether it counts.
type ShownCheck struct {
	handoff.Check
	BeforeDelivery bool `json:"before_delivery,omitempty" desc:"It tested something else, so it does not count"`
}

func shownChecks(tally handoff.Tally) []ShownCheck {
	shown := []ShownCheck{}
	for _, check := range tally.Counted {
		shown = append(shown, ShownCheck{Check: check})
	}
	for _, check := range tally.Early {
		shown = append(shown, ShownCheck{Check: check, BeforeDelivery: true})
	}
	slices.SortFunc(shown, func(a, b ShownCheck) int { return cmp.Compare(a.Criterion, b.Criterion) })
	return shown
}
