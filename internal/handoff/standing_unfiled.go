package handoff

import (
	"strings"

	"handoffd/internal/null"
)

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
