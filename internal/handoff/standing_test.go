package handoff

import (
	"strings"
	"testing"
	"time"

	"handoffd/internal/null"
)

const standingNow null.Time = "2027-01-10T12:00:00.000Z"

func inHours(n int) null.Time { return standingNow.Add(time.Duration(n) * time.Hour) }

// inState returns a need with two criteria that was sent ten hours ago, and is due in ten.
func inState(state State, edits ...func(*Handoff)) *Handoff {
	h := &Handoff{Num: 7, State: state, SentAt: inHours(-10)}
	h.Need = Need{Criteria: []string{"one", "two"}, Deadline: inHours(10)}
	if state == Delivered || state == Concluded {
		h.Timeline.DeliveredAt = inHours(-2)
	}
	for _, edit := range edits {
		edit(h)
	}
	return h
}

func checksAt(at null.Time, results ...bool) Facts {
	var facts Facts
	for i, passed := range results {
		facts.Checks = append(facts.Checks, Check{Criterion: i + 1, Passed: passed, At: at})
	}
	return facts
}

func approvalIn(state ApprovalState, hoursLeft int) Facts {
	return Facts{Approval: &Approval{
		ID: "ap_1", Ref: "h7", Action: FilingAction, State: state, ExpiresAt: inHours(hoursLeft), DenialReason: "too dear",
	}}
}

func TestStanding(t *testing.T) {
	unread := func(h *Handoff) { h.Unread = true }
	past := func(h *Handoff) { h.Deadline = inHours(-3) }
	near := func(h *Handoff) { h.Deadline = inHours(1) }
	unneeded := func(h *Handoff) { h.UnneededAt = inHours(-1) }
	handedOver := func(h *Handoff) { h.HandOver("branch fix", inHours(-2)) }
	handedOverSince := func(h *Handoff) { h.HandOver("branch fix", standingNow) }
	settled := func(h *Handoff) { h.Settle(Price{Cents: 4950, Currency: "EUR"}, inHours(-1)) }
	said := func(hoursAgo int) func(*Handoff) {
		return func(h *Handoff) { h.Say(h.StandingAt(Facts{}, standingNow), "text", inHours(-hoursAgo)) }
	}
	archived := func(h *Handoff) { h.ArchivedAt = inHours(-1) }
	senderDied := func(h *Handoff) { h.AlarmAt = inHours(-9) }
	cancelled := func(h *Handoff) { h.Status = "cancelled" }
	tracked := func(h *Handoff) { h.Need = Need{} }
	onlyVerdict := func(h *Handoff) { h.Timeline = Timeline{VerdictAt: inHours(-1)} }
	clockAhead := func(h *Handoff) {
		h.Timeline.DeliveredAt = inHours(-1)
		h.DeliverySeenAt = inHours(-4)
	}
	full := Facts{Failure: &Failure{Code: "service_rejected", HTTPStatus: 429, Message: "five are open"}}

	seen := map[Situation]bool{}
	expect := func(h *Handoff, facts Facts, situation Situation, turn Turn, why Attention, timing Timing, text string) {
		t.Helper()
		s := h.StandingAt(facts, standingNow)
		seen[s.Situation] = true
		if s.Situation != situation || s.Turn != turn || s.Attention != why || s.Timing != timing {
			t.Errorf("got %s, %s, %q, %q", s.Situation, s.Turn, s.Attention, s.Timing)
		}
		if words := s.Headline + ". " + s.ForAgent; !strings.Contains(words, text) {
			t.Errorf("%q does not say %q", words, text)
		}
		if s.Headline == "" || s.ForAgent == "" || s.ForPerson == "" {
			t.Errorf("words are missing: %+v", s)
		}
		for _, button := range []string{"approve", "deny", "archive", "message", "settle"} {
			if strings.Contains(s.ForPerson, "`handoffd "+button) {
				t.Fatalf("the page has a button for that: %s", s.ForPerson)
			}
		}
		for _, step := range []string{s.ForAgent, s.AtTerminal()} {
			if (s.Purpose != "") != strings.Contains(step, "`handoffd message h7`") && h.ArchivedAt == "" {
				t.Errorf("the message is %q for %q", s.Purpose, step)
			}
		}
	}
	none := Facts{}
	draft := inState(Draft)
	expect(draft, approvalIn(Requested, 1), DraftWaiting, PersonsTurn, AwaitsApproval, NoTiming, "approve ap_1")
	expect(draft, approvalIn(Granted, 1), DraftGranted, ServicesTurn, NoAttention, NoTiming, "not carried out yet")
	expect(draft, approvalIn(Requested, -1), DraftExpired, NobodysTurn, NoAttention, NoTiming, "expired")
	expect(draft, approvalIn(Used, 1), DraftHeld, NobodysTurn, NoAttention, NoTiming, "h7 was not filed")
	expect(inState(Draft, past), approvalIn(Requested, -3), DraftExpired, NobodysTurn, NoAttention, NoTiming, "deadline")
	expect(inState(Draft, unread), approvalIn(Denied, 1), DraftDenied, AgentsTurn, IsUnread, NoTiming, "too dear")
	expect(inState(Sending), none, BeingSent, ServicesTurn, IsWaiting, NoTiming, "Being sent")
	expect(inState(Sending, senderDied), none, AnswerLost, PersonsTurn, IsUnconfirmed, NoTiming, "message h7")
	expect(inState(Unconfirmed, unneeded), none, AnswerLost, PersonsTurn, IsUnconfirmed, NoTiming, "withdraw")
	expect(inState(Rejected), full, NotFiled, ServicesTurn, IsUnfiled, NoTiming, "a free slot will be news")
	expect(inState(NotSent), none, NotFiled, AgentsTurn, IsUnfiled, NoTiming, "nothing reached")
	expect(inState(Rejected, past), full, NotFiled, NobodysTurn, NoAttention, NoTiming, "deadline has passed")
	expect(inState(Rejected, unneeded), full, Dropped, NobodysTurn, NoAttention, NoTiming, "no longer needed")
	expect(inState(Pending), none, ToRoute, ServicesTurn, IsWaiting, Due, "other work")
	expect(inState(Routed, cancelled), none, ToAccept, PersonsTurn, IsWaiting, Due, `status is "cancelled"`)
	expect(inState(Routed), none, ToAccept, SpecialistsTurn, IsWaiting, Due, "to accept")
	freed := Facts{Failure: full.Failure, SlotFree: true}
	expect(inState(Rejected, unread), freed, NotFiled, AgentsTurn, IsUnfiled, NoTiming, "file it now")
	expect(inState(Accepted, near), none, ToDeliver, SpecialistsTurn, IsNearlyDue, NearlyDue, "near")
	expect(inState(Accepted, past), none, PastDeadline, PersonsTurn, IsOverdue, Missed, "chase")
	expect(inState(Accepted, past, archived), none, PastDeadline, NobodysTurn, NoAttention, Missed, "not watched")
	expect(inState(Routed, unneeded), none, ToWithdraw, PersonsTurn, IsUnneeded, Due, "withdraw")
	expect(inState(Delivered, unneeded), none, ToWithdraw, PersonsTurn, IsUnneeded, InTime, "but delivered")

	delivered := inState(Delivered)
	early := checksAt(inHours(-3), true, true)
	passed := checksAt(inHours(-1), true, true)
	failed := checksAt(inHours(-1), false)
	expect(delivered, early, ToCheck, AgentsTurn, IsDelivered, InTime, "criteria 1, 2")
	expect(delivered, checksAt(inHours(-1), true), ToCheck, AgentsTurn, IsDelivered, InTime, "criterion 2")
	expect(delivered, passed, VerdictDue, PersonsTurn, IsDelivered, InTime, "every criterion passed")
	expect(delivered, failed, DeliverableDue, PersonsTurn, IsDelivered, InTime, "ask for the deliverable")
	expect(inState(Delivered, handedOver), failed, VerdictDue, PersonsTurn, IsDelivered, InTime, "criterion 1 failed")
	expect(inState(Delivered, handedOverSince), failed, ToCheck, AgentsTurn, IsDelivered, InTime, "criteria 1, 2")
	expect(inState(Accepted, handedOver), none, ToCheck, AgentsTurn, IsDelivered, NoDeliveryTime, "criteria 1, 2")
	expect(inState(Delivered, clockAhead), early, VerdictDue, PersonsTurn, IsDelivered, InTime, "passed")
	expect(inState(Delivered, past), none, ToCheck, AgentsTurn, IsDelivered, Late, "late")
	expect(inState(Delivered, tracked), none, VerdictDue, PersonsTurn, IsDelivered, NoTiming, "not stored")
	expect(inState(Concluded, unread), passed, Finished, AgentsTurn, IsUnread, InTime, "acknowledge")
	expect(inState(Concluded), failed, DisputeDue, PersonsTurn, IsDisputed, InTime, "although criterion 1 failed")
	expect(inState(Concluded, unneeded), passed, DisputeDue, PersonsTurn, IsDisputed, InTime, "no longer needed")
	expect(inState(Concluded, settled), failed, Settled, NobodysTurn, NoAttention, InTime, "49.50")
	expect(inState(Routed, unneeded, settled), none, Settled, NobodysTurn, NoAttention, NoDeliveryTime, "Settled")
	expect(inState(Concluded, onlyVerdict), none, Finished, NobodysTurn, NoAttention, NoDeliveryTime, "no delivery")

	expect(inState(Accepted, past, said(119)), none, AwaitingReply, ServicesTurn, IsWaiting, Missed, "went out")
	expect(inState(Accepted, past, said(120)), none, PastDeadline, PersonsTurn, IsOverdue, Missed, "no reply since")
	expect(inState(Accepted, past, said(1), unneeded), none, ToWithdraw, PersonsTurn, IsUnneeded, Missed, "withdraw")
	expect(inState(Unconfirmed, said(1)), none, AwaitingReply, ServicesTurn, IsWaiting, NoTiming, "went out")

	for _, situation := range Situations {
		if !seen[situation] {
			t.Errorf("no case is %s", situation)
		}
	}
}

func TestChecksBeforeDeliveryCountNowhere(t *testing.T) {
	for _, state := range []State{Rejected, Pending, Accepted, Delivered, Concluded} {
		s := inState(state).StandingAt(checksAt(inHours(-3), true, false), standingNow)
		if len(s.Checks.Early) != 2 || len(s.Checks.Counted) != 0 || len(s.Checks.Unchecked) != 2 || s.Conflict {
			t.Errorf("%s: %+v", state, s.Checks)
		}
	}
}

func TestStandingSaysWhyItIsStale(t *testing.T) {
	for want, watch := range map[string]Watch{
		"":        {PollAt: standingNow},
		"failed":  {PollAt: inHours(1), Failures: 1},
		"refused": {PollAt: inHours(1), Failures: 1, DeniedAt: inHours(-1)},
		"on time": {PollAt: inHours(-1)},
	} {
		s := inState(Pending, func(h *Handoff) { h.Watch = watch }).StandingAt(Facts{}, standingNow)
		if s.Stale != (want != "") || !strings.Contains(s.StaleReason, want) {
			t.Errorf("%+v: stale is %v, %q", watch, s.Stale, s.StaleReason)
		}
	}
}
