package handoff

import (
	"slices"
	"strings"
	"time"

	"handoffd/internal/null"
)

// A Situation is what has happened to a handoff, as far as that decides what comes next.
type Situation string

// The situations. Each handoff is in exactly one.
const (
	DraftWaiting Situation = "awaiting_approval"
	DraftGranted Situation = "approved" // and not yet sent
	DraftDenied  Situation = "denied"
	DraftExpired Situation = "approval_expired" // or the need's deadline passed first
	DraftHeld    Situation = "held"             // approved when it could no longer be sent, or its approval is void
	BeingSent    Situation = "sending"
	NotFiled     Situation = "not_filed" // not_sent or rejected
	Dropped      Situation = "dropped"   // never filed, and no longer needed
	AnswerLost   Situation = "unconfirmed"
	ToRoute      Situation = "awaiting_routing"
	ToAccept     Situation = "awaiting_acceptance"
	ToDeliver    Situation = "awaiting_delivery"
	PastDeadline Situation = "overdue"
	ToWithdraw   Situation = "no_longer_needed"
	ToCheck      Situation = "awaiting_checks"
	VerdictDue   Situation = "verdict_due" // every check is in, one has failed, or no criteria are stored
	Finished     Situation = "concluded"
)

// Situations lists them all.
var Situations = []Situation{
	DraftWaiting, DraftGranted, DraftDenied, DraftExpired, DraftHeld, BeingSent, NotFiled, Dropped, AnswerLost,
	ToRoute, ToAccept, ToDeliver, PastDeadline, ToWithdraw, ToCheck, VerdictDue, Finished,
}

// A Turn says who must act next.
type Turn string

// The turns.
const (
	AgentsTurn      Turn = "agent"
	PersonsTurn     Turn = "person"
	ServicesTurn    Turn = "service"
	SpecialistsTurn Turn = "specialist"
	NobodysTurn     Turn = "nobody"
)

// A Timing is how a handoff does, or did, against its deadline.
type Timing string

// The timings.
const (
	NoTiming       Timing = "" // it is not known to be filed, or its deadline is not known
	Due            Timing = "due"
	NearlyDue      Timing = "nearly_due"
	Missed         Timing = "overdue" // and nothing is delivered yet
	InTime         Timing = "in_time"
	Late           Timing = "late"
	NoDeliveryTime Timing = "no_delivery_time" // it was concluded without one
)

// pollLateAfter is how long a poll may be due before the state counts as stale.
const pollLateAfter = 40 * time.Second

// Facts are what a standing depends on, apart from the handoff and the time.
type Facts struct {
	Checks   []Check   // the latest of each criterion
	Approval *Approval // the last that asked to file it; only a draft or a need that was not sent needs this
	Failure  *Failure  // why it was not sent, or was rejected
	SlotFree bool      // another need has ended since that failure
}

// A Standing is where a handoff stands at one moment. Every interface shows it, and decides nothing itself.
type Standing struct {
	Situation Situation
	State     State // as of now, which the stored state may not be yet
	Turn      Turn
	Attention Attention
	Timing    Timing
	Checks    Tally

	Conflict      bool   // it was concluded although a check that counts has failed
	UnknownStatus string // the service's status, cut short, if it names no stage that we know

	CheckedAt   null.Time // when the service last confirmed the state
	Stale       bool
	StaleReason string

	Approval *Approval // a draft's, or the one that still decides about a need that was not sent
	Failure  *Failure  // why a need was not filed, if that is known
	SlotFree bool      // another need has ended since

	Headline   string // what has happened, in a few words and with no full stop
	ForAgent   string // the next step
	ForPerson  string // the same step, naming no command where the page has a button
	Commands   string // the commands that stand for those buttons, as sentences
	HasMessage bool   // the step is a person's at ConnexAgents, and `handoffd message` prints what to send
}

// StandingAt returns where h stands at now.
func (h *Handoff) StandingAt(facts Facts, now null.Time) Standing {
	s := Standing{
		State:         h.StateAt(now),
		Attention:     h.AttentionAt(now),
		Timing:        h.timing(now),
		Checks:        h.tally(facts.Checks),
		UnknownStatus: h.unknownStatus(),
		CheckedAt:     h.CheckedAt,
		StaleReason:   h.staleReason(now),
	}
	s.Stale = s.StaleReason != ""
	s.Conflict = s.State == Concluded && len(s.Checks.Failed) > 0
	if s.State == Draft || s.State == NotSent && stillDecides(facts.Approval, now) {
		s.Approval = facts.Approval
	}
	if s.State.Unfiled() {
		s.Failure = facts.Failure
		s.SlotFree = facts.SlotFree
	}
	s.Situation = h.situation(&s, now)
	if s.Situation == DraftWaiting && h.ArchivedAt == "" {
		s.Attention = AwaitsApproval
	}
	s.Turn = h.turn(&s)
	h.word(&s, now)
	return s
}

// StateAt returns the state at now. A need whose sender has died is unconfirmed before any watcher stores that.
func (h *Handoff) StateAt(now null.Time) State {
	if h.State == Sending && h.AlarmAt != "" && h.AlarmAt <= now {
		return Unconfirmed
	}
	return h.State
}

// Advice words the standing for an agent: what has happened, and the next step.
func (s *Standing) Advice() string { return s.Headline + ". " + s.ForAgent }

// AtTerminal words the next step for a person who has no buttons.
func (s *Standing) AtTerminal() string { return Sentences(s.ForPerson, s.Commands) }

// SpeaksOf reports whether a is the approval to file the need, which the standing's words already cover.
func (s *Standing) SpeaksOf(a *Approval) bool { return s.Approval != nil && s.Approval.ID == a.ID }

// Idle reports whether the need is with the service, and there is nothing to say but to wait.
func (s *Standing) Idle() bool { return s.Attention == IsWaiting && s.UnknownStatus == "" }

// InDoubt reports whether a delivery is awaited under a status that may mean that none will come.
func (s *Standing) InDoubt() bool { return s.UnknownStatus != "" && s.State.Awaited() }

func (h *Handoff) pastDeadline(now null.Time) bool { return h.Deadline != "" && h.Deadline < now }

func (h *Handoff) situation(s *Standing, now null.Time) Situation {
	unneeded := h.UnneededAt != ""
	switch {
	case s.State == Concluded:
		return Finished
	case s.State == Sending:
		return BeingSent
	case s.State == Unconfirmed:
		return AnswerLost
	case unneeded && s.State.Open():
		return ToWithdraw
	case unneeded:
		return Dropped
	case s.State == Draft, s.Approval != nil:
		return h.draftSituation(s.Approval, now)
	case s.State.Unfiled():
		return NotFiled
	case s.State == Delivered && len(s.Checks.Unchecked) > 0 && len(s.Checks.Failed) == 0:
		return ToCheck
	case s.State == Delivered:
		return VerdictDue
	case s.Timing == Missed:
		return PastDeadline
	case s.State == Routed:
		return ToAccept
	case s.State == Accepted:
		return ToDeliver
	}
	return ToRoute
}

// stillDecides reports whether an approval outlasted an attempt that reached nothing, or was then taken back.
func stillDecides(a *Approval, now null.Time) bool {
	return a != nil && (a.OpenAt(now) || a.State == Denied && now < a.ExpiresAt)
}

func (h *Handoff) draftSituation(a *Approval, now null.Time) Situation {
	if a == nil {
		return DraftExpired
	}
	state := a.StateAt(now)
	switch {
	case state == Denied:
		return DraftDenied
	case state == Used:
		return DraftHeld
	case state == Expired, h.pastDeadline(now):
		return DraftExpired
	case state == Void:
		return DraftHeld
	case state == Granted:
		return DraftGranted
	}
	return DraftWaiting
}

func (h *Handoff) turn(s *Standing) Turn {
	if h.ArchivedAt != "" {
		return NobodysTurn
	}
	if s.Situation == DraftGranted && s.Approval.Stalled() {
		return PersonsTurn
	}
	if s.InDoubt() {
		return PersonsTurn
	}
	if s.Situation == NotFiled && s.AwaitsSlot() {
		return ServicesTurn
	}
	switch s.Situation {
	case DraftWaiting, AnswerLost, PastDeadline, ToWithdraw, VerdictDue:
		return PersonsTurn
	case DraftGranted, BeingSent, ToRoute:
		return ServicesTurn
	case ToAccept, ToDeliver:
		return SpecialistsTurn
	case ToCheck:
		return AgentsTurn
	}
	// The rest have come to an end, which is the agent's to take in once.
	if s.Attention == NoAttention {
		return NobodysTurn
	}
	return AgentsTurn
}

func (h *Handoff) timing(now null.Time) Timing {
	delivered := h.Timeline.DeliveredAt
	switch {
	case h.Overdue(now):
		return Missed
	case h.Deadline == "" || !h.State.Filed():
		return NoTiming
	case delivered != "" && delivered <= h.Deadline:
		return InTime
	case delivered != "":
		return Late
	case h.State == Concluded:
		return NoDeliveryTime
	case h.nearAt() <= now:
		return NearlyDue
	}
	return Due
}

func (h *Handoff) unknownStatus() string {
	const longest = 40 // bytes; the text is the service's
	known := []State{"", Pending, Routed, Accepted, Delivered, Concluded, completed}
	if slices.Contains(known, State(h.Status)) {
		return ""
	}
	return strings.ToValidUTF8(string(h.Status[:min(len(h.Status), longest)]), "")
}

func (h *Handoff) staleReason(now null.Time) string {
	switch {
	case h.Denied():
		return "the service refused the last request about it"
	case h.Failures > 0:
		return "the last poll failed"
	case h.ArchivedAt != "" && h.ID != "" && h.State.Open() && !h.CheckedAt.Within(pollLateAfter, now):
		return "it is archived, so it is not polled"
	case h.PollAt != "" && h.PollAt.Add(pollLateAfter) < now:
		return "nothing has polled it on time"
	}
	return ""
}

// Attention is why a handoff is listed among the next actions, most urgent first.
type Attention int

// The reasons for attention.
const (
	NoAttention Attention = iota
	IsUnconfirmed
	IsDelivered
	AwaitsApproval
	IsUnneeded
	IsOverdue
	IsUnfiled
	IsNearlyDue
	IsUnread
	IsWaiting
)

var attentionNames = [...]string{
	NoAttention:    "",
	IsUnconfirmed:  "unconfirmed",
	IsDelivered:    "delivered",
	AwaitsApproval: "awaiting_approval",
	IsUnneeded:     "no_longer_needed",
	IsOverdue:      "overdue",
	IsUnfiled:      "not_filed",
	IsNearlyDue:    "nearly_due",
	IsUnread:       "unread",
	IsWaiting:      "waiting",
}

func (a Attention) String() string { return attentionNames[a] }

// AttentionAt returns why h needs attention at now, as far as that does not depend on an approval.
func (h *Handoff) AttentionAt(now null.Time) Attention {
	state := h.StateAt(now)
	switch {
	case h.ArchivedAt != "":
		return NoAttention
	case state == Unconfirmed:
		return IsUnconfirmed
	case h.UnneededAt != "" && state.Open():
		return IsUnneeded
	case state == Delivered:
		return IsDelivered
	case h.Overdue(now):
		return IsOverdue
	case h.AwaitsRefiling(now):
		return IsUnfiled
	case state.Awaited() && h.Deadline != "" && h.nearAt() <= now:
		return IsNearlyDue
	case h.Unread:
		return IsUnread
	case state.Open():
		return IsWaiting
	}
	return NoAttention
}

// AwaitsRefiling reports whether h could not be filed, and is still wanted as far as anyone has said.
func (h *Handoff) AwaitsRefiling(now null.Time) bool {
	givenUp := h.Dismissed || h.UnneededAt != "" || h.ArchivedAt != "" || h.ErasedAt != ""
	return h.State.Unfiled() && !givenUp && !h.pastDeadline(now)
}

// IsAcknowledged reports whether h has nothing left to acknowledge.
func (h *Handoff) IsAcknowledged(now null.Time) bool { return !h.Unread && !h.AwaitsRefiling(now) }

// SetUnneeded marks h as no longer needed, or takes that back.
// One that the service never had is then done with, so its news is too.
func (h *Handoff) SetUnneeded(unneeded bool, now null.Time) {
	if !unneeded {
		h.UnneededAt = ""
		return
	}
	h.UnneededAt = now
	if !h.State.Open() {
		h.Unread = false
	}
}

// A Tally sorts a handoff's checks. One made before the delivery tested something else, and counts nowhere.
type Tally struct {
	Counted []Check
	Early   []Check // made before the delivery

	// The criteria, counting from 1, by the check that counts. None of these is nil.
	Passed    []int
	Failed    []int
	Unchecked []int // an erased need has none, since there is no text to check by
	Criteria  int   // how many there are, or were before an erasure
}

// AllPassed reports whether there are criteria, and each has passed since the delivery.
func (t Tally) AllPassed() bool { return t.Criteria > 0 && len(t.Passed) == t.Criteria }

func (h *Handoff) tally(checks []Check) Tally {
	t := Tally{Passed: []int{}, Failed: []int{}, Unchecked: []int{}, Criteria: len(h.Criteria) + h.ErasedCriteria}
	from := h.checksCountFrom()
	for _, check := range checks {
		if from == "" || check.At < from {
			t.Early = append(t.Early, check)
		} else {
			t.Counted = append(t.Counted, check)
		}
	}
	for n := 1; n <= t.Criteria; n++ {
		i := slices.IndexFunc(t.Counted, func(c Check) bool { return c.Criterion == n })
		switch {
		case i >= 0 && t.Counted[i].Passed:
			t.Passed = append(t.Passed, n)
		case i >= 0:
			t.Failed = append(t.Failed, n)
		case n <= len(h.Criteria):
			t.Unchecked = append(t.Unchecked, n)
		}
	}
	return t
}

// checksCountFrom returns when h was delivered, or nothing if it has not been. The service's
// clock may be ahead of ours, so that is no later than when we saw the delivery.
func (h *Handoff) checksCountFrom() null.Time {
	if h.State != Delivered && h.State != Concluded {
		return ""
	}
	var earliest null.Time
	for _, at := range []null.Time{h.DeliveryTime(), h.DeliverySeenAt, h.ConcludedAt} {
		if at != "" && (earliest == "" || at < earliest) {
			earliest = at
		}
	}
	return earliest
}
