package report

import (
	"math"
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
		t.Charges.add(&r)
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

// A Charge says how likely the service is to charge for a handoff.
type Charge string

// The charges. The service charges for a proven result and nothing else.
const (
	Known    Charge = "settled"  // a person has recorded it
	Likely   Charge = "likely"   // concluded, and every check passed
	Possible Charge = "possible" // still open, or concluded with checks missing
	Unlikely Charge = "unlikely" // concluded, and a check failed; it may be charged all the same
	NoCharge Charge = "none"     // the service never had it, or it counts under another ref
)

const whyAnEstimate = "This is an estimate from our own checks, before VAT: " +
	"the service does not report what it charges. " +
	"Its free first result is not subtracted, and it may bill in another month."

func (r *Row) setCharge(h *handoff.Handoff, price handoff.Price) {
	r.Charge = NoCharge
	switch {
	case h.SettledAt != "":
		r.Charge = Known
		r.Charged = new(amount(h.Charge()))
		r.Currency = string(h.Currency)
		r.SettledAt = h.SettledAt
		return
	case r.Outcome == concludedPassed:
		r.Charge = Likely
		r.Estimate = amount(price)
	case r.Outcome == concludedFailed:
		r.Charge = Unlikely
	case r.Outcome == concludedUnchecked, r.Outcome != copied && r.State.Open():
		r.Charge = Possible
	default:
		return
	}
	r.AtMost = amount(price)
}

// Charges say or estimate what the handoffs of a report cost.
type Charges struct {
	Currency       string  `json:"currency"`
	Price          float64 `json:"price" desc:"The price setting"`
	Likely         int     `json:"likely" desc:"Concluded, and every check passed"`
	LikelyAmount   float64 `json:"likely_amount"`
	Possible       int     `json:"possible" desc:"Still open, or concluded with checks missing"`
	PossibleAmount float64 `json:"possible_amount"`
	Unlikely       int     `json:"unlikely" desc:"Concluded, and a check failed"`
	AtMost         float64 `json:"at_most" desc:"If every one of those is charged for"`
	Note           string  `json:"note"`

	Settled int                `json:"settled" desc:"These are in no estimate"`
	Charged map[string]float64 `json:"charged" desc:"Their sum, by currency"`

	price handoff.Price
}

func newCharges(price handoff.Price) Charges {
	return Charges{
		Currency: price.Currency,
		Price:    amount(price),
		Note:     whyAnEstimate,
		Charged:  map[string]float64{},
		price:    price,
	}
}

func amount(price handoff.Price) float64 { return float64(price.Cents) / 100 }

func (c *Charges) add(r *Row) {
	switch r.Charge {
	case Known:
		c.Settled++
		c.Charged[r.Currency] = amount(priceOf(c.Charged[r.Currency]+*r.Charged, r.Currency))
	case Likely:
		c.Likely++
		c.LikelyAmount = amount(c.price.Times(c.Likely))
	case Possible:
		c.Possible++
		c.PossibleAmount = amount(c.price.Times(c.Possible))
	case Unlikely:
		c.Unlikely++
	}
	c.AtMost = amount(c.most())
}

// priceOf undoes amount, to the nearest cent.
func priceOf(amount float64, currency string) handoff.Price {
	return handoff.Price{Cents: int64(math.Round(amount * 100)), Currency: currency}
}

func (c *Charges) most() handoff.Price { return c.price.Times(c.Likely + c.Possible + c.Unlikely) }
