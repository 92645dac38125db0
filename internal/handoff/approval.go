package handoff

import (
	"time"

	"handoffd/internal/null"
)

// An ApprovalState is where an approval stands.
type ApprovalState string

// The states of an approval. Time alone brings Expired, before any watcher stores it.
const (
	Requested ApprovalState = "pending"
	Granted   ApprovalState = "granted"
	Used      ApprovalState = "used"
	Denied    ApprovalState = "denied"
	Void      ApprovalState = "void"
	Expired   ApprovalState = "expired"
)

const (
	// FilingAction is the capability whose approvals have a draft.
	FilingAction = "find_specialist"
	// ApprovalLife is how long an approval, or a denial, holds.
	ApprovalLife = 24 * time.Hour

	// Watchers try an approval so many times, over about 15 hours.
	mostAttempts = 8
	firstRetry   = 10 * time.Second
)

// An Outcome is what came of an approval. It is empty until that is known.
type Outcome string

// The outcomes.
const (
	OutcomeDone      Outcome = "done"      // the action ran; a filing's handoff says how the POST ended
	OutcomeDuplicate Outcome = "duplicate" // the same need was filed meanwhile, so nothing was sent
	OutcomeRefused   Outcome = "refused"   // the service said no to a filing; see Failure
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
	Outcome     Outcome
	OutcomeRef  null.Text // the handoff that it turned out to repeat
	FailureCode null.Text
	Failure     null.Text // the error's message; cleared by erasing
	Attempts    int       // how many attempts reached nothing, and left it granted
	RetryAt     null.Time // no watcher tries again before this

	Unheard    bool     // whoever asked has yet to take in how it ended
	Uncompared bool     // later filings may not have been shown its need, so it is compared with them when it is used
	MayRepeat  []string // the refs in other accounts that its need may repeat; only for a person
}

// StateAt returns the state, with expiry taken into account.
func (a *Approval) StateAt(now null.Time) ApprovalState {
	if (a.State == Requested || a.State == Granted) && a.ExpiresAt <= now {
		return Expired
	}
	return a.State
}

// OpenAt reports whether the approval could still be used.
func (a *Approval) OpenAt(now null.Time) bool {
	state := a.StateAt(now)
	return state == Requested || state == Granted
}

// Fail records why the action did not succeed.
func (a *Approval) Fail(outcome Outcome, f Failure) {
	a.Outcome = outcome
	a.FailureCode = null.Text(f.Code)
	a.Failure = null.Text(f.Message)
}

// Use spends the approval, and forgets why earlier attempts failed.
func (a *Approval) Use() {
	a.State = Used
	a.Outcome = OutcomeDone
	a.FailureCode = ""
	a.Failure = ""
	a.RetryAt = ""
}

// Postpone leaves the approval granted after an attempt that had no effect. Each wait is four times the last.
func (a *Approval) Postpone(f Failure, now null.Time) {
	a.State = Granted
	a.Fail("", f)
	a.Attempts++
	a.RetryAt = ""
	if !a.Stalled() {
		a.RetryAt = now.Add(firstRetry << (2 * (a.Attempts - 1)))
	}
}

// Stalled reports whether watchers have made all their attempts.
func (a *Approval) Stalled() bool { return a.Attempts >= mostAttempts }

// DueAt reports whether a watcher may try a granted approval at now.
func (a *Approval) DueAt(now null.Time) bool { return !a.Stalled() && a.RetryAt <= now }
