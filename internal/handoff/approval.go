package handoff

import (
	"errors"
	"slices"
	"strings"

	"handoffd/internal/null"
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

// An ApprovalState is where an approval stands.
type ApprovalState string

// The states of an approval. Expired is never stored: time alone brings it.
const (
	Requested ApprovalState = "pending"
	Granted   ApprovalState = "granted"
	Used      ApprovalState = "used"
	Denied    ApprovalState = "denied"
	Void      ApprovalState = "void"
	Expired   ApprovalState = "expired"
)

// An Outcome is what came of an approval. It is empty until that is known.
type Outcome string

// The outcomes.
const (
	OutcomeDone      Outcome = "done"      // the action ran; a filing's handoff says how the POST ended
	OutcomeDuplicate Outcome = "duplicate" // the same need was filed meanwhile, so nothing was sent
	OutcomeFailed    Outcome = "failed"    // see Failure
)

// An Approval lets one account run one capability once, with exactly Args.
type Approval struct {
	ID          string
	Account     string
	Action      string
	Args        string    // JSON, masked, with a span deadline fixed
	ArgsDigest  string    // of the arguments as the caller gives them
	Risk        Risk      // as it was put to the person
	Reason      string    // why it needs a person
	Ref         null.Text // the handoff concerned
	State       ApprovalState
	Challenge   null.Text // what an answer from the host must quote; good for one answer
	RequestedBy null.Text
	RequestedAt null.Time
	ExpiresAt   null.Time
	DecidedBy   null.Text
	DecidedVia  null.Text
	DecidedAt   null.Time

	DenialReason null.Text // what the person who denied it wrote for the agent; masked, and cleared by erasing

	// What came of the last attempt to carry it out, or why it became void:
	Outcome    Outcome
	OutcomeRef null.Text // the handoff that it turned out to repeat
	Failure    null.Text // the error's message; cleared by erasing
	Attempts   int       // how many attempts reached nothing, and left it granted
	RetryAt    null.Time // no watcher tries again before this
}

// StateAt returns the state, with expiry taken into account.
func (a *Approval) StateAt(now null.Time) ApprovalState {
	if (a.State == Requested || a.State == Granted) && a.ExpiresAt <= now {
		return Expired
	}
	return a.State
}
