package handoff

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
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

// A FateKind is what has become of an approval, in one word.
type FateKind string

// The fates.
const (
	FateWaiting     FateKind = "waiting"
	FateDenied      FateKind = "denied"
	FateExpired     FateKind = "expired"
	FateVoid        FateKind = "void"
	FateNeedsCall   FateKind = "needs_call" // a read, which only the caller's next call can use
	FateNeedsKey    FateKind = "needs_key"
	FateRetrying    FateKind = "retrying" // an attempt reached nothing, so the approval holds
	FateSending     FateKind = "sending"
	FateFiled       FateKind = "filed"
	FateUnconfirmed FateKind = "unconfirmed"
	FateRefused     FateKind = "refused"
	FateDuplicate   FateKind = "duplicate"
	FateFailed      FateKind = "failed"
	FateDone        FateKind = "done"
)

// A Fate says what became of an approval and why, in a person's words.
type Fate struct {
	Kind FateKind  `json:"outcome" enum:"waiting denied expired void needs_call needs_key retrying sending filed unconfirmed refused duplicate failed done"`
	Ref  null.Text `json:"outcome_ref" desc:"The handoff to look at: for a duplicate, the one that was filed"`
	Note string    `json:"note" desc:"What happened and why; it may quote the service"`
	Next string    `json:"next,omitempty" desc:"What will happen, or what a person can do"`

	// Next is these two together. The page has buttons and links in place of the commands.
	Step     string `json:"-"`
	Commands string `json:"-"`
	ForAgent string `json:"-"` // the next step of whoever asked

	Decision     string    `json:"decision,omitempty" desc:"Who decided, how and when, as a sentence"`
	DecidedBy    null.Text `json:"decided_by" desc:"Self-declared"`
	DecidedVia   null.Text `json:"decided_via"`
	DecidedAt    null.Time `json:"decided_at"`
	DenialReason null.Text `json:"denial_reason,omitempty"`
}

// Failed reports whether the action was tried and did not succeed.
func (f Fate) Failed() bool {
	return f.Kind == FateRetrying || f.Kind == FateUnconfirmed || f.Kind == FateRefused || f.Kind == FateFailed
}

const (
	ifStillWanted   = "If it is still wanted, the agent must ask again."
	nothingHappened = " Nothing was sent or changed."
)

// FateAt returns what has become of the approval by now. h is the handoff that it concerns, if any.
// An action that changes something runs by itself once it is granted.
func (a *Approval) FateAt(h *Handoff, changes bool, now null.Time) Fate {
	f := Fate{
		Ref:          a.Ref,
		Decision:     a.decision(),
		DecidedBy:    a.DecidedBy,
		DecidedVia:   a.DecidedVia,
		DecidedAt:    a.DecidedAt,
		DenialReason: a.DenialReason,
	}
	switch state := a.StateAt(now); {
	case a.Outcome == OutcomeDuplicate:
		f.Ref = a.OutcomeRef
		f.say(FateDuplicate, "Nothing was sent: the same need has been filed meanwhile, as "+string(f.Ref)+".", "")
		f.ForAgent = "Go on with " + string(f.Ref) + "."
	case state == Requested:
		approve := "`handoffd approve " + a.ID + "`"
		f.say(FateWaiting, "Waiting for approval; nothing is sent or changed yet.", "Read it, then approve or deny it.")
		f.Commands = "Run " + approve + " or `handoffd deny " + a.ID + "`."
		f.ForAgent = "Ask a person to run " + approve + "."
	case state == Denied:
		f.say(FateDenied, "Denied"+because(a.DenialReason)+nothingHappened, "")
		f.ForAgent = "Do not ask again."
	case state == Void:
		f.say(FateVoid, "It was declined or withdrawn before it was used"+because(a.Failure)+nothingHappened, ifStillWanted)
	case state == Expired:
		f.say(FateExpired, a.whyExpired(h, now)+nothingHappened, ifStillWanted)
	case state == Granted:
		a.wordGranted(&f, changes)
	default:
		a.wordUsed(&f, h, now)
	}
	f.Next = Sentences(f.Step, f.Commands)
	return f
}

func (f *Fate) say(kind FateKind, note, step string) {
	f.Kind = kind
	f.Note = note
	f.Step = step
	if step == ifStillWanted {
		f.ForAgent = "If it is still wanted, ask again."
	}
}

// because ends a sentence, with the reason if there is one. The quotes keep it apart from our own words.
func because(reason null.Text) string {
	if reason == "" {
		return "."
	}
	return ": " + strconv.Quote(string(reason)) + "."
}

func (a *Approval) whyExpired(h *Handoff, now null.Time) string {
	switch {
	case a.Failure != "":
		return "It expired before any attempt succeeded" + because(a.Failure)
	case a.Action == FilingAction && h != nil && h.Deadline <= a.ExpiresAt && h.Deadline <= now:
		return "The need's deadline passed first."
	case a.DecidedAt != "":
		return "It expired before it was carried out."
	}
	return "It expired before anyone decided."
}

func (a *Approval) wordGranted(f *Fate, changes bool) {
	tryNow := "To try now, run `handoffd approve " + a.ID + "`."
	until := "It holds until " + minute(a.ExpiresAt) + ". "
	switch {
	case !changes:
		f.say(FateNeedsCall, "Approved. The agent's next identical call will be answered.", "")
		f.ForAgent = "Repeat the call."
	case a.Attempts == 0:
		f.say(FateNeedsKey, "Approved, but not carried out yet: that takes the key of its account.",
			until+"The next daemon or agent's host that runs with that key carries it out. "+
				"To do it here, first run `handoffd login` with that key.")
		f.ForAgent = "The next watcher that has the key does. Do not ask again."
		f.Commands = tryNow
	default:
		step := "A running daemon or agent's host will try again."
		f.ForAgent = "handoffd will try again. Do not ask again."
		if a.Stalled() {
			f.ForAgent = "handoffd has stopped trying. Ask a person to run `handoffd approve " + a.ID +
				"` once the cause is gone."
			step = "handoffd has stopped trying by itself, so try again once the cause is gone."
		}
		f.say(FateRetrying, "Approved, but nothing has been sent or changed yet"+because(a.Failure), until+step)
		f.Commands = tryNow
	}
}

func (a *Approval) wordUsed(f *Fate, h *Handoff, now null.Time) {
	ref := string(a.Ref)
	switch {
	case a.Outcome == OutcomeRefused:
		f.say(FateRefused, "Approved, but the service refused it"+because(a.Failure), ifStillWanted)
	case a.Outcome == OutcomeFailed:
		f.say(FateFailed, "Approved, but it failed"+because(a.Failure), ifStillWanted)
	case a.Action != FilingAction || h == nil:
		f.say(FateDone, "Approved and done.", "")
	case h.ID != "":
		f.say(FateFiled, "Approved and filed as "+ref+".", "")
	case h.StateAt(now) == Sending:
		f.say(FateSending, "Approved, and being sent as "+ref+".", "")
	case h.State.Open():
		f.say(FateUnconfirmed, "Approved and sent as "+ref+", but no id came back, though it may exist"+because(a.Failure),
			"Do not file it again: look for it at ConnexAgents first.")
		f.Commands = "`handoffd show " + ref + "` says what to do."
	default:
		f.say(FateFailed, "Approved, but "+ref+" was not filed.", ifStillWanted)
	}
}

var placeOfDecision = map[null.Text]string{
	"mcp": "in the host's dialog",
	"cli": "at a terminal",
	"web": "on the page",
}

func (a *Approval) decision() string {
	if a.DecidedAt == "" {
		return ""
	}
	verb := "Approved"
	switch {
	case a.State == Denied:
		verb = "Denied"
	case a.State == Void && a.Outcome == "": // by a no, or after a yes
		verb = "Decided"
	}
	return fmt.Sprintf("%s by %q %s, %s.", verb, a.DecidedBy, placeOfDecision[a.DecidedVia], minute(a.DecidedAt))
}

func minute(t null.Time) string { return t.Time().Format("2006-01-02 15:04 UTC") }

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
