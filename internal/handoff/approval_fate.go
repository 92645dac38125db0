package handoff

import (
	"fmt"
	"strconv"

	"handoffd/internal/null"
)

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
			f.ForAgent = "handoffd has stopped trying. Ask a person to run `handoffd approve " + a.ID + "` once the cause is gone."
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
		f.say(FateUnconfirmed, "Approved and sent as "+ref+", but the service's answer was lost, so it may exist.",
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
