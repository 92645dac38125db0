package handoff

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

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
		s.say(stageHeadline(s.State), "Turn to other work.", nothingToDo)
		if s.Timing == NearlyDue {
			s.Headline += "; the deadline is near"
		}
	case PastDeadline:
		s.say("Overdue, and still "+string(s.State),
			"It may yet be delivered, so do not file it again.", "It may yet be delivered.")
		h.askAtService(s, "chase it")
	case ToWithdraw:
		s.say("No longer needed, but still open",
			"Undo with no_longer_needed: false.",
			"It may be charged for until it is withdrawn. Once it is, archive it.")
		s.Commands = h.archiveCommand()
		if s.State == Delivered {
			s.Headline = "No longer needed, but delivered"
		}
		h.askAtService(s, "withdraw it")
	case ToCheck:
		s.say(deliveryHeadline(s)+"; "+criteria(s.Checks.Unchecked)+" to check",
			"Replay the failed call with your own keys, and record_check "+criteria(s.Checks.Unchecked)+
				". A person then gives the verdict.",
			"Have the agent replay the failed call, or do so yourself and run `handoffd check "+h.Ref()+
				" --criterion "+strconv.Itoa(s.Checks.Unchecked[0])+" -- COMMAND`.")
	case VerdictDue:
		h.wordVerdictDue(s)
	case Finished:
		h.wordFinished(s)
	}
	if s.InDoubt() {
		h.wordInDoubt(s)
	}
	if s.UnknownStatus != "" {
		s.Headline += "; the service's status is " + strconv.Quote(s.UnknownStatus)
	}
	if h.ArchivedAt != "" {
		wordArchived(s)
	}
}

func (s *Standing) say(headline, forAgent, forPerson string) {
	s.Headline = headline
	s.ForAgent = forAgent
	s.ForPerson = forPerson
	s.Commands = ""
}

func (h *Handoff) archiveCommand() string { return "`handoffd archive " + h.Ref() + "` archives it." }

// askAtService puts first the step that only a person can take, at ConnexAgents.
func (h *Handoff) askAtService(s *Standing, step string) {
	step += " at ConnexAgents"
	message := "`handoffd message " + h.Ref() + "` has the text."
	s.HasMessage = true
	s.ForAgent = Sentences("Ask a person to "+step+": "+message, s.ForAgent)
	s.ForPerson = Sentences(strings.ToUpper(step[:1])+step[1:]+".", s.ForPerson)
	s.Commands = Sentences(message, s.Commands)
}

// wordDraft takes the words of the approval's fate.
func (h *Handoff) wordDraft(s *Standing, now null.Time) {
	approval := cmp.Or(s.Approval, &Approval{State: Expired})
	fate := approval.FateAt(h, true, now)
	s.say(strings.TrimSuffix(fate.Note, "."), fate.ForAgent, cmp.Or(fate.Step, nothingToDo))
	s.Commands = fate.Commands
}

// wordInDoubt does not guess what the status means: a person asks, and ends the watch if it is over.
func (h *Handoff) wordInDoubt(s *Standing) {
	if s.Situation != PastDeadline && s.Situation != ToWithdraw {
		s.Headline = strings.ToUpper(string(s.State[:1])) + string(s.State[1:]) + " by its timeline"
	}
	s.ForAgent = "If it is closed, archive it."
	s.ForPerson = "If they say that it is closed, archive it."
	s.Commands = h.archiveCommand()
	h.askAtService(s, "find out what that status means")
}

func (h *Handoff) wordAnswerLost(s *Standing) {
	s.say("Sent, but the answer was lost",
		"If found, set link_handoff_id; only if not, refile with allow_duplicate and archive this.",
		"If it is there, link its id. If not, archive this one; filing it again takes your approval.")
	if h.UnneededAt != "" {
		s.Headline += "; no longer needed"
		s.ForAgent = "If it is there, they must withdraw it."
		s.ForPerson = "If it is there, withdraw it. If not, archive this one."
	}
	h.askAtService(s, "look for it")
}

func (h *Handoff) wordVerdictDue(s *Standing) {
	checks := s.Checks
	switch {
	case len(checks.Failed) > 0:
		s.Headline = deliveryHeadline(s) + "; " + criteria(checks.Failed) + " failed"
	case checks.AllPassed():
		s.Headline = deliveryHeadline(s) + "; every criterion passed"
	default:
		s.Headline = deliveryHeadline(s) + "; its criteria are not stored here"
		s.ForAgent = "Replay the failed call, and tell them what came back."
		s.ForPerson = "Have the failed call replayed first."
	}
	if len(checks.Unchecked) > 0 {
		s.ForAgent = "You can still record_check " + criteria(checks.Unchecked) + "."
	}
	h.askAtService(s, "give the verdict")
}

func (h *Handoff) wordFinished(s *Standing) {
	s.say("Concluded", nothingToDo, nothingToDo)
	if s.Turn == AgentsTurn {
		s.ForAgent = "That does not mean that it succeeded. Read the verdict, then acknowledge it."
		s.ForPerson = "Read the verdict."
	}
	switch {
	case s.Conflict:
		s.Headline += ", although " + criteria(s.Checks.Failed) + " failed here"
		s.ForAgent = strings.TrimSuffix(s.ForAgent, nothingToDo)
		s.ForPerson = "A result that counts as proven is charged for."
		h.askAtService(s, "dispute any verdict that ignores this")
	case s.Checks.AllPassed():
		s.Headline += "; every criterion passed"
	case s.Timing == NoDeliveryTime:
		s.Headline += ", with no delivery on record"
	}
}

func wordArchived(s *Standing) {
	s.HasMessage = s.HasMessage && s.State.Open()
	s.say(s.Headline+"; archived", nothingToDo, nothingToDo)
	if s.State.Open() {
		const step = "It is not watched, but may still be open at ConnexAgents. Restore it to watch it again."
		s.ForAgent = step
		s.ForPerson = step
	}
}

func stageHeadline(state State) string {
	switch state {
	case Routed:
		return "Routed, and waiting for the specialist to accept"
	case Accepted:
		return "Accepted, and waiting for the delivery"
	}
	return "Waiting to be routed"
}

func deliveryHeadline(s *Standing) string {
	if s.Timing == Late {
		return "Delivered late"
	}
	return "Delivered"
}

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
			"The agent is told when another need concludes. If one is withdrawn instead, tell it to file this again.")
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
	if s.Turn == AgentsTurn {
		s.ForAgent += " If not, acknowledge it."
	}
}
