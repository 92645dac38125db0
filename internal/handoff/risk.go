package handoff

import (
	"errors"
	"slices"
	"strings"
)

// A Risk decides who must agree before a capability runs.
type Risk string

// The risks, in rising order.
const (
	Low       Risk = "low"
	Medium    Risk = "medium"
	High      Risk = "high"             // needs a person, in the host or out of band
	Critical  Risk = "critical"         // needs a person out of band, who types the approval's id
	Forbidden Risk = "forbidden_for_ai" // never over MCP
)

var risks = []Risk{Low, Medium, High, Critical, Forbidden}

// ParseRisk reads a risk in any letter case.
func ParseRisk(s string) (Risk, error) {
	r := Risk(strings.NewReplacer("-", "_", " ", "_").Replace(strings.ToLower(strings.TrimSpace(s))))
	if !slices.Contains(risks, r) {
		return "", errors.New("must be low, medium, high, critical or forbidden_for_ai")
	}
	return r, nil
}

// Above reports whether r is higher than other.
func (r Risk) Above(other Risk) bool { return slices.Index(risks, r) > slices.Index(risks, other) }

// Gated reports whether r takes an approval.
func (r Risk) Gated() bool { return r == High || r == Critical }
