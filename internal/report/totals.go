package report

import (
	"slices"

	"handoffd/internal/handoff"
	"handoffd/store"
)

// Totals sum up a report.
type Totals struct {
	Handoffs int            `json:"handoffs" desc:"Drafts are counted apart"`
	Late     int            `json:"late" desc:"Not delivered by the deadline"`
	Outcomes map[string]int `json:"outcomes" desc:"How many had each outcome"`
	Stages   []StageTotals  `json:"stages"`

	Drafts     map[handoff.Situation]int `json:"drafts" desc:"How many unsent drafts have each standing"`
	Stopped    int                       `json:"duplicates_stopped"`
	Questioned int                       `json:"duplicates_questioned"`
	Refusals   []store.Refusal           `json:"refusals" desc:"The calls refused in the period"`
	Charges    Charges                   `json:"estimated_charges"`
}

// StageTotals sums up the time spent in one stage, by the service's clock.
type StageTotals struct {
	Stage      handoff.State `json:"stage"`
	Finished   int           `json:"finished"`
	Unfinished int           `json:"unfinished"`
	Untimed    int           `json:"untimed" desc:"Passed, but a time is missing or they are out of order"`
	Median     *float64      `json:"median_seconds"`
	Worst      *float64      `json:"worst_seconds"`
}

func totalsOf(rows []Row, price handoff.Price) Totals {
	t := Totals{Outcomes: map[string]int{}, Drafts: map[handoff.Situation]int{}, Charges: newCharges(price)}
	for _, r := range rows {
		t.Stopped += r.Stopped
		t.Questioned += r.Questioned
		if r.State == handoff.Draft {
			t.Drafts[r.Situation]++
			continue
		}
		t.Handoffs++
		t.Charges.add(r.Charge)
		t.Outcomes[r.Outcome]++
		if r.Late {
			t.Late++
		}
	}
	for i, stage := range handoff.TimedStates() {
		t.Stages = append(t.Stages, stageTotals(rows, stage, i))
	}
	return t
}

// stageTotals sums up the stage with that index.
func stageTotals(rows []Row, stage handoff.State, i int) StageTotals {
	t := StageTotals{Stage: stage}
	var seconds []float64
	for _, r := range rows {
		switch {
		case i >= len(r.stages):
		case r.stages[i].Unfinished:
			t.Unfinished++
		case r.stages[i].Seconds == nil:
			t.Untimed++
		default:
			seconds = append(seconds, *r.stages[i].Seconds)
		}
	}
	slices.Sort(seconds)
	if n := len(seconds); n > 0 {
		t.Finished = n
		t.Median = new((seconds[(n-1)/2] + seconds[n/2]) / 2)
		t.Worst = &seconds[n-1]
	}
	return t
}
