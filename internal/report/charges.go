package report

import "handoffd/internal/handoff"

// A Charge says how likely the service is to charge for a handoff.
type Charge string

// The charges. The service charges for a proven result and nothing else.
const (
	Likely   Charge = "likely"   // concluded, and every check passed
	Possible Charge = "possible" // still open, or concluded with checks missing
	Unlikely Charge = "unlikely" // concluded, and a check failed
	NoCharge Charge = "none"     // the service never had it, or it counts under another ref
)

const whyAnEstimate = "This is an estimate from our own checks, before VAT: " +
	"the service does not report what it charges. " +
	"Its free first result is not subtracted, and it may bill in another month."

func chargeFor(outcome string, state handoff.State) Charge {
	switch {
	case outcome == concludedPassed:
		return Likely
	case outcome == concludedFailed:
		return Unlikely
	case outcome == copied:
		return NoCharge
	case outcome == concludedUnchecked, state.Open():
		return Possible
	default:
		return NoCharge
	}
}

// Charges estimate what the handoffs of a report cost.
type Charges struct {
	Currency       string  `json:"currency"`
	Price          float64 `json:"price" desc:"The price setting"`
	Likely         int     `json:"likely" desc:"Concluded, and every check passed"`
	LikelyAmount   float64 `json:"likely_amount"`
	Possible       int     `json:"possible" desc:"Still open, or concluded with checks missing"`
	PossibleAmount float64 `json:"possible_amount"`
	Unlikely       int     `json:"unlikely" desc:"Concluded, and a check failed"`
	Note           string  `json:"note"`

	price handoff.Price
}

func newCharges(price handoff.Price) Charges {
	return Charges{Currency: price.Currency, Price: amount(price), Note: whyAnEstimate, price: price}
}

func amount(price handoff.Price) float64 { return float64(price.Cents) / 100 }

func (c *Charges) add(charge Charge) {
	switch charge {
	case Likely:
		c.Likely++
		c.LikelyAmount = amount(c.price.Times(c.Likely))
	case Possible:
		c.Possible++
		c.PossibleAmount = amount(c.price.Times(c.Possible))
	case Unlikely:
		c.Unlikely++
	}
}
