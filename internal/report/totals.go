package report

import (
	"maps"
	"math"
	"slices"

	"handoffd/internal/handoff"
	"handoffd/internal/screen"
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
	Mean       *float64      `json:"mean_seconds"`
	Worst      *float64      `json:"worst_seconds"`

	sum float64
}

func newTotals(price handoff.Price) Totals {
	t := Totals{
		Outcomes: map[string]int{},
		Drafts:   map[handoff.Situation]int{},
		Refusals: []store.Refusal{},
		Charges:  newCharges(price),
	}
	for _, stage := range stageOrder {
		t.Stages = append(t.Stages, StageTotals{Stage: stage})
	}
	return t
}

func (t *Totals) add(r *Row) {
	t.Stopped += r.Stopped
	t.Questioned += r.Questioned
	if r.State == handoff.Draft {
		t.Drafts[r.Situation]++
		return
	}
	t.Handoffs++
	t.Charges.add(r.Charge)
	t.Outcomes[r.Outcome]++
	if r.Late {
		t.Late++
	}
	for _, s := range r.stages {
		t.Stages[s.Step-1].add(s)
	}
}

func (t *StageTotals) add(s store.Stage) {
	switch {
	case s.Unfinished:
		t.Unfinished++
	case s.Seconds == nil:
		t.Untimed++
	default:
		t.Finished++
		t.sum += *s.Seconds
		mean := t.sum / float64(t.Finished)
		t.Mean = new(math.Round(mean*1000) / 1000)
		if t.Worst == nil || *t.Worst < *s.Seconds {
			t.Worst = s.Seconds
		}
	}
}

// Show adds the totals to a page.
func (t *Totals) Show(p *screen.Page) {
	p.Line("Handoffs: %s, of which late: %s", t.Handoffs, t.Late)
	for _, outcome := range slices.Sorted(maps.Keys(t.Outcomes)) {
		p.Line("  %s\t%s", outcome, t.Outcomes[outcome])
	}
	if len(t.Drafts) > 0 {
		p.Line("Drafts, not sent and not counted above:")
	}
	for _, situation := range slices.Sorted(maps.Keys(t.Drafts)) {
		p.Line("  %s\t%s", situation, t.Drafts[situation])
	}
	t.showRefusals(p)
	if t.Handoffs == 0 {
		return
	}
	p.Line("Duplicates stopped: %s; questioned as possible duplicates: %s", t.Stopped, t.Questioned)
	p.Line("")
	t.Charges.show(p)
	p.Line("")
	p.Row("STAGE", "FINISHED", "MEAN", "WORST", "UNFINISHED", "UNTIMED")
	for _, s := range t.Stages {
		p.Row(s.Stage, s.Finished, span(s.Mean), span(s.Worst), s.Unfinished, s.Untimed)
	}
}

func (t *Totals) showRefusals(p *screen.Page) {
	if len(t.Refusals) == 0 {
		return
	}
	p.Line("Refused calls:")
	for _, r := range t.Refusals {
		p.Row("  "+r.Code, r.Calls, r.Action, screen.Fit(string(r.Actor), 24))
	}
}
