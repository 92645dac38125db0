package handoff

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"handoffd/internal/audit"
	"handoffd/internal/null"
)

// A Situation is what has happened to a handoff, as far as that decides what comes next.
type Situation string

// The situations. Each handoff is in exactly one.
const (
	DraftWaiting   Situation = "awaiting_approval"
	DraftGranted   Situation = "approved" // and not yet sent
	DraftDenied    Situation = "denied"
	DraftExpired   Situation = "approval_expired" // or the need's deadline passed first
	DraftHeld      Situation = "held"             // approved when it could no longer be sent, or its approval is void
	BeingSent      Situation = "sending"
	NotFiled       Situation = "not_filed" // not_sent or rejected
	Dropped        Situation = "dropped"   // never filed, and no longer needed
	AnswerLost     Situation = "unconfirmed"
	ToRoute        Situation = "awaiting_routing"
	ToAccept       Situation = "awaiting_acceptance"
	ToDeliver      Situation = "awaiting_delivery"
	PastDeadline   Situation = "overdue"
	ToWithdraw     Situation = "no_longer_needed"
	ToCheck        Situation = "awaiting_checks"
	DeliverableDue Situation = "deliverable_due" // a check has failed, but nobody has handed over the work
	VerdictDue     Situation = "verdict_due"     // every check is in, one has failed, or no criteria are stored
	AwaitingReply  Situation = "awaiting_reply"  // to the message that was due
	Finished       Situation = "concluded"
	DisputeDue     Situation = "dispute_due" // concluded with a failed check, or when it was no longer needed
	Settled        Situation = "settled"
)

// Situations lists them all.
var Situations = []Situation{
	DraftWaiting, DraftGranted, DraftDenied, DraftExpired, DraftHeld, BeingSent, NotFiled, Dropped, AnswerLost,
	ToRoute, ToAccept, ToDeliver, PastDeadline, ToWithdraw, ToCheck, DeliverableDue, VerdictDue, AwaitingReply,
	Finished, DisputeDue, Settled,
}

// A step is what a situation calls for.
type step struct {
	owner     Turn
	attention Attention // if the situation alone decides that
	message   Purpose
}

// steps leaves out the endings, which are the agent's to take in once.
var steps = map[Situation]step{
	DraftWaiting:   {owner: PersonsTurn, attention: AwaitsApproval},
	DraftGranted:   {owner: ServicesTurn},
	BeingSent:      {owner: ServicesTurn},
	AnswerLost:     {owner: PersonsTurn, attention: IsUnconfirmed, message: FindLostID},
	ToRoute:        {owner: ServicesTurn},
	ToAccept:       {owner: SpecialistsTurn},
	ToDeliver:      {owner: SpecialistsTurn},
	PastDeadline:   {owner: PersonsTurn, attention: IsOverdue, message: Chase},
	ToWithdraw:     {owner: PersonsTurn, attention: IsUnneeded, message: Withdraw},
	ToCheck:        {owner: AgentsTurn, attention: IsDelivered},
	DeliverableDue: {owner: PersonsTurn, attention: IsDelivered, message: AskDeliverable},
	VerdictDue:     {owner: PersonsTurn, attention: IsDelivered, message: GiveVerdict},
	AwaitingReply:  {owner: ServicesTurn},
	DisputeDue:     {owner: PersonsTurn, attention: IsDisputed, message: Dispute},
	Settled:        {owner: NobodysTurn},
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
	NoDeliveryTime Timing = "no_delivery_time" // it ended, or the work was handed over, without one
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
	InDoubt       bool   // a delivery is awaited under that status, which may mean that none will come

	Purpose    Purpose   // of the message that a person is due to send, if any
	Gist       null.Text // changes whenever what that message has to say does
	Unanswered bool      // it has been sent before, and met with silence

	CheckedAt   null.Time // when the service last confirmed the state
	Stale       bool
	StaleReason string

	Approval *Approval // a draft's, or the one that still decides about a need that was not sent
	Failure  *Failure  // why a need was not filed, if that is known
	SlotFree bool      // another need has ended since

	Headline  string // what has happened, in a few words and with no full stop
	ForAgent  string // the next step
	ForPerson string // the same step, naming no command where the page has a button
	Commands  string // the commands that stand for those buttons, as sentences
}

// StandingAt returns where h stands at now.
func (h *Handoff) StandingAt(facts Facts, now null.Time) Standing {
	s := Standing{
		State:         h.StateAt(now),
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
	s.InDoubt = s.UnknownStatus != "" && h.Open() && h.lastDelivery() == ""
	h.followMessage(&s, now)
	s.Attention = h.attention(&s, now)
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
func (s *Standing) Idle() bool {
	return s.Attention == IsWaiting && s.UnknownStatus == "" && s.Situation != AwaitingReply
}

func (h *Handoff) pastDeadline(now null.Time) bool { return h.Deadline != "" && h.Deadline < now }

func (h *Handoff) situation(s *Standing, now null.Time) Situation {
	unneeded := h.UnneededAt != ""
	failed := len(s.Checks.Failed) > 0
	delivered := h.lastDelivery() != ""
	toCheck := delivered && !failed && len(s.Checks.Unchecked) > 0
	switch {
	case h.SettledAt != "":
		return Settled
	case s.State == Concluded && (failed || unneeded):
		return DisputeDue
	case s.State == Concluded && toCheck && h.deliveredSinceConclusion():
		return ToCheck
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
	case toCheck:
		return ToCheck
	case failed && h.HandedOverAt == "":
		return DeliverableDue
	case delivered:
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

// followMessage gives s the message that is due, or else has it await the reply to that.
func (h *Handoff) followMessage(s *Standing, now null.Time) {
	s.Purpose = steps[s.Situation].message
	if s.InDoubt {
		s.Purpose = AskStatus
	}
	if s.Purpose == "" {
		return
	}
	gist := fmt.Sprintln(s.Purpose, h.Timeline.DeliveredAt, h.HandedOverAt, s.Checks.Failed, s.UnknownStatus,
		h.UnneededAt != "")
	s.Gist = null.Text(audit.Digest([]byte(gist))[:16])
	s.Unanswered = s.Gist == h.SaidGist && h.SaidAt.Add(Patience) <= now
	if s.Gist == h.SaidGist && !s.Unanswered {
		s.Situation = AwaitingReply
		s.Purpose = ""
	}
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
	switch {
	case h.ArchivedAt != "":
		return NobodysTurn
	case s.Purpose != "", s.Situation == DraftGranted && s.Approval.Stalled():
		return PersonsTurn
	case s.Situation == NotFiled && s.AwaitsSlot():
		return ServicesTurn
	case steps[s.Situation].owner != "":
		return steps[s.Situation].owner
	case s.Attention == NoAttention:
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
	case !h.Open() || h.HandedOverAt != "":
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
	case h.SettledAt != "":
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
	IsDisputed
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
	IsDisputed:     "dispute_due",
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

func (h *Handoff) attention(s *Standing, now null.Time) Attention {
	isWanted := h.ErasedAt == "" && !h.pastDeadline(now) && (s.Situation == NotFiled || s.Situation == DraftGranted)
	switch {
	case h.ArchivedAt != "":
		return NoAttention
	case steps[s.Situation].attention != NoAttention:
		return steps[s.Situation].attention
	case s.State.Unfiled() && isWanted:
		return IsUnfiled
	case s.Timing == NearlyDue && s.Situation != AwaitingReply:
		return IsNearlyDue
	case h.Unread:
		return IsUnread
	case h.Open(), s.Situation == AwaitingReply:
		return IsWaiting
	}
	return NoAttention
}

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

// A Tally sorts a handoff's checks. One made before the latest delivery tested something else, and counts nowhere.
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
	from := h.lastDelivery()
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

// lastDelivery returns when h was last delivered, by the service or by hand, or nothing if it has not been.
// The service's clock may be ahead of ours, so that is no later than when we saw the delivery.
func (h *Handoff) lastDelivery() null.Time {
	if h.Timeline.DeliveredAt == "" && (h.HandedOverAt != "" || h.State != Concluded) {
		return h.HandedOverAt
	}
	return max(h.HandedOverAt, earliest(h.DeliveryTime(), cmp.Or(h.DeliverySeenAt, h.ConcludedAt)))
}

func (h *Handoff) deliveredSinceConclusion() bool {
	last := max(h.DeliverySeenAt, h.HandedOverAt)
	return last != "" && last >= h.ConcludedAt
}

// earliest passes over a time that is absent.
func earliest(a, b null.Time) null.Time { return cmp.Or(min(a, b), a, b) }
