package handoff

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"handoffd/internal/null"
)

const nothingToDo = "Nothing to do."

// word gives s its headline and its next step.
func (h *Handoff) word(s *Standing, now null.Time) {
	switch s.Situation {
	case DraftWaiting, DraftGranted, DraftDenied, DraftExpired, DraftHeld:
		h.wordDraft(s, now)
	case NotFiled:
		h.wordNotFiled(s, now)
	case Dropped:
		s.say("Never filed, and no longer needed", nothingToDo, nothingToDo)
	case BeingSent:
		s.say("Being sent", "Do not file it again.", "The answer should come within seconds.")
	case AnswerLost:
		h.wordAnswerLost(s)
	case ToRoute, ToAccept, ToDeliver:
		s.say(waitingHeadlines[s.Situation], "Turn to other work.", nothingToDo)
		if s.Timing == NearlyDue {
			s.Headline += "; the deadline is near"
		}
	case PastDeadline:
		s.say("Overdue, and still "+string(s.State),
			"It may yet be delivered, so do not file it again.", "It may yet be delivered.")
	case ToWithdraw:
		s.say("No longer needed, but still open",
			"Undo with no_longer_needed: false.", "It may be charged for until it is withdrawn.")
		if s.State == Delivered {
			s.Headline = "No longer needed, but delivered"
		}
	case ToCheck, DeliverableDue, VerdictDue:
		h.wordDelivered(s)
	case AwaitingReply:
		s.say(stageHeadline(s.State)+"; a message ("+string(h.Said)+") went out on "+date(h.SaidAt),
			"Turn to other work.", "Wait for the reply, until "+date(h.SaidAt.Add(Patience))+".")
	case Finished:
		h.wordFinished(s)
	case DisputeDue:
		s.say("Concluded, although it was no longer needed", "", "A result that counts as proven is charged for.")
		if s.Conflict {
			s.Headline = "Concluded, although " + criteria(s.Checks.Failed) + " failed here"
		}
	case Settled:
		s.say("Settled on "+date(h.SettledAt)+", with "+h.Charge().String()+" charged", nothingToDo, nothingToDo)
	}
	if s.Purpose != "" {
		h.askAtService(s)
	}
	h.offerRecording(s)
	if s.UnknownStatus != "" {
		s.Headline += "; the service's status is " + strconv.Quote(s.UnknownStatus)
	}
	if h.ArchivedAt != "" {
		h.wordArchived(s)
	}
}

func date(t null.Time) string { return t.Time().Format(time.DateOnly) }

func (s *Standing) say(headline, forAgent, forPerson string) {
	s.Headline = headline
	s.ForAgent = forAgent
	s.ForPerson = forPerson
	s.Commands = ""
}

var errands = map[Purpose]string{
	GiveVerdict:    "give the verdict",
	AskDeliverable: "ask for the deliverable",
	Dispute:        "dispute the verdict",
	Chase:          "chase it",
	Withdraw:       "withdraw it",
	FindLostID:     "look for it",
	AskStatus:      "find out what that status means",
}

// askAtService puts first the step that only a person can take, at ConnexAgents.
func (h *Handoff) askAtService(s *Standing) {
	if s.InDoubt { // so nothing is promised, and the status is not guessed at
		s.say(stageHeadline(s.State)+" by its timeline", "", "")
	}
	if s.Unanswered {
		s.Headline += "; no reply since " + date(h.SaidAt)
	}
	errand := errands[s.Purpose] + " at ConnexAgents"
	message := "`handoffd message " + h.Ref() + "` has the text"
	s.ForAgent = Sentences("Ask a person to "+errand+": "+message+".", s.ForAgent)
	s.ForPerson = Sentences(strings.ToUpper(errand[:1])+errand[1:]+".", s.ForPerson)
	s.Commands = message + "; add `--sent` once you have sent it."
}

// offerRecording tells a person how to record what the service may say, since nothing else brings that here.
func (h *Handoff) offerRecording(s *Standing) {
	switch {
	case s.Situation == DeliverableDue, s.Situation == AwaitingReply && Purpose(h.Said) == AskDeliverable,
		s.Situation == ToCheck && h.HandedOverAt == "":
		s.ForPerson += " Record the deliverable when you have it."
		s.Commands = Sentences(s.Commands, "`handoffd update "+h.Ref()+" --deliverable TEXT` records the work.")
	case s.State == Unconfirmed && s.Situation != Settled:
		s.ForPerson += " If it is there, link its id. If not, settle it."
		s.Commands = Sentences(s.Commands,
			"Run `handoffd update "+h.Ref()+" --link UUID` or `handoffd settle "+h.Ref()+" --charged 0`.")
	case s.InDoubt, s.Situation == DisputeDue, s.Situation == ToWithdraw, s.Situation == AwaitingReply,
		s.Purpose != "" && h.SaidAt != "":
		s.ForPerson += " Once it has ended, settle it."
		s.Commands = Sentences(s.Commands, "`handoffd settle "+h.Ref()+" --charged AMOUNT` settles it; 0 is no charge.")
	}
}

func (h *Handoff) wordAnswerLost(s *Standing) {
	s.say("Sent, but the answer was lost",
		"If found, set link_handoff_id; only if not, refile with allow_duplicate.", "")
	if h.UnneededAt != "" {
		s.say(s.Headline+"; no longer needed", "If it is there, they must withdraw it.", "Have it withdrawn.")
	}
}

func (h *Handoff) wordDelivered(s *Standing) {
	checks := s.Checks
	delivered := "Delivered; "
	if s.Timing == Late {
		delivered = "Delivered late; "
	}
	switch {
	case s.Situation == ToCheck:
		s.say(delivered+criteria(checks.Unchecked)+" to check",
			"Replay the failed call with your own keys, and record_check "+criteria(checks.Unchecked)+".",
			"Have the agent replay the failed call, or do so yourself and run `handoffd check "+h.Ref()+
				" --criterion "+strconv.Itoa(checks.Unchecked[0])+" -- COMMAND`.")
		if h.HandedOverAt == "" {
			s.ForAgent = "The deliverable does not come through these tools. If you have it, first record it with " +
				"update_handoff. " + s.ForAgent
		}
	case s.Situation == DeliverableDue:
		s.Headline = delivered + criteria(checks.Failed) + " failed, but no deliverable is recorded"
		s.ForAgent = "If you have it, record it with update_handoff."
	case len(checks.Failed) > 0:
		s.Headline = delivered + criteria(checks.Failed) + " failed"
		s.ForAgent = stillToCheck(checks)
	case checks.AllPassed():
		s.Headline = delivered + "every criterion passed"
	default:
		s.say(delivered+"its criteria are not stored here",
			"Replay the failed call, and tell them what came back.", "Have the failed call replayed first.")
	}
}

func stillToCheck(checks Tally) string {
	if len(checks.Unchecked) == 0 {
		return ""
	}
	return "You can still record_check " + criteria(checks.Unchecked) + "."
}

func (h *Handoff) wordFinished(s *Standing) {
	s.say("Concluded", nothingToDo, nothingToDo)
	if s.Turn == AgentsTurn {
		s.ForAgent = Sentences("That does not mean that it succeeded. Read the verdict, then acknowledge it.",
			stillToCheck(s.Checks))
		s.ForPerson = "Read the verdict."
		s.Commands = "`handoffd update " + h.Ref() + " --ack` marks it as read."
	}
	switch {
	case s.Checks.AllPassed():
		s.Headline += "; every criterion passed"
	case s.Timing == NoDeliveryTime:
		s.Headline += ", with no delivery on record"
	}
}

// wordDraft takes the words of the approval's fate.
func (h *Handoff) wordDraft(s *Standing, now null.Time) {
	approval := cmp.Or(s.Approval, &Approval{State: Expired})
	fate := approval.FateAt(h, true, now)
	s.say(strings.TrimSuffix(fate.Note, "."), fate.ForAgent, cmp.Or(fate.Step, nothingToDo))
	s.Commands = fate.Commands
}

func (h *Handoff) wordArchived(s *Standing) {
	s.say(s.Headline+"; archived", nothingToDo, nothingToDo)
	if h.Open() {
		const step = "It is not watched, but may still be open at ConnexAgents. Restore it to watch it again."
		s.ForAgent = step
		s.ForPerson = step
	}
}

var waitingHeadlines = map[Situation]string{
	ToRoute:   "Waiting to be routed",
	ToAccept:  "Routed, and waiting for the specialist to accept",
	ToDeliver: "Accepted, and waiting for the delivery",
}

func stageHeadline(state State) string { return strings.ToUpper(string(state[:1])) + string(state[1:]) }

// criteria names criteria by their numbers, as in "criteria 1, 3".
func criteria(numbers []int) string {
	names := make([]string, len(numbers))
	for i, n := range numbers {
		names[i] = strconv.Itoa(n)
	}
	if len(names) == 1 {
		return "criterion " + names[0]
	}
	return "criteria " + strings.Join(names, ", ")
}

// Sentences joins those that are not empty.
func Sentences(all ...string) string {
	return strings.Join(slices.DeleteFunc(all, func(sentence string) bool { return sentence == "" }), " ")
}

// AwaitsSlot reports whether the need is still wanted, but met the limit on open needs and no slot is free.
func (s *Standing) AwaitsSlot() bool {
	return s.Attention == IsUnfiled && s.Failure.IsOpenLimit() && !s.SlotFree
}

func (h *Handoff) wordNotFiled(s *Standing, now null.Time) {
	if s.AwaitsSlot() {
		s.say("Not filed: too many needs are open", "Wait: a free slot will be news.",
			"The agent is told when another need is concluded or settled.")
		return
	}
	s.Headline = "Not filed: nothing reached the service"
	if s.State == Rejected {
		s.Headline = "Not filed: the service refused it"
	}
	cause := ""
	if s.Failure != nil && s.Failure.Message != "" {
		cause = "The cause: " + strings.TrimRight(s.Failure.Message, ".") + ". "
	}
	how := "again once the cause is gone."
	switch {
	case h.pastDeadline(now):
		cause = "Its deadline has passed. "
		how = "with a new one."
	case s.SlotFree:
		cause = "A slot has come free since. "
		how = "now."
	case s.Failure.IsInvalid():
		how = "with that corrected."
	}
	s.ForAgent = cause + "If it is still needed, file it " + how
	s.ForPerson = cause + "If it is still needed, the agent must file it " + how
	switch s.Attention {
	case IsUnfiled:
		s.ForAgent += " If not, set no_longer_needed."
	case IsUnread:
		s.ForAgent += " If not, acknowledge it."
	}
}
