package handoff

import (
	"strings"

	"handoffd/internal/audit"
	"handoffd/internal/null"
	"handoffd/internal/similar"
)

// SameProblemLikeness is how alike two summaries are when they probably describe one problem.
const SameProblemLikeness = 0.3

// A Sequel is an event of another of the account's needs, after an attempt to file this one failed.
type Sequel struct {
	Kind    audit.Kind // need_filed, need_unconfirmed or concluded
	Num     int64
	Summary null.Text
}

// AwaitsSlot reports whether the need is still wanted, but met the limit on open needs and no slot is free.
func (s *Standing) AwaitsSlot() bool {
	return s.Attention == IsUnfiled && s.Failure.IsOpenLimit() && s.FreeSlots == 0
}

// freeSlots counts the conclusions whose slot no later filing has taken.
func freeSlots(sequels []Sequel) int {
	free := 0
	for _, sequel := range sequels {
		switch sequel.Kind {
		case audit.Concluded:
			free++
		case audit.NeedFiled:
			free = max(0, free-1)
		}
	}
	return free
}

// replacedBy returns the ref of the later filing that is most like h, if one may be the same problem. Any
// shared word is enough for a need that was written after h. One that stood beside it must be much like it.
func (h *Handoff) replacedBy(sequels []Sequel) string {
	var filings []similar.Candidate
	for _, sequel := range sequels {
		if sequel.Kind != audit.Concluded && sequel.Summary != "" {
			filings = append(filings, similar.Candidate{Num: sequel.Num, Summary: string(sequel.Summary)})
		}
	}
	for _, match := range similar.NotRuledOut(string(h.Summary), filings) {
		if match.Num > h.Num || match.Likeness >= SameProblemLikeness {
			return FormatRef(match.Num)
		}
	}
	return ""
}

func (h *Handoff) wordNotFiled(s *Standing, now null.Time) {
	s.Headline = "Not filed: nothing reached the service"
	if s.State == Rejected {
		s.Headline = "Not filed: the service refused it"
	}
	if s.AwaitsSlot() {
		s.say("Not filed: too many needs are open", "Wait: a free slot will be news.",
			"The agent is told when another need concludes. If one is withdrawn instead, tell it to file this again.")
	}
	if s.ReplacedBy != "" {
		s.Headline += "; " + s.ReplacedBy + " may have replaced it"
	}
	switch {
	case s.AwaitsSlot():
	case s.ReplacedBy != "":
		s.ForAgent = "If " + s.ReplacedBy + " is the same problem, acknowledge this one: " +
			"filing it could be charged twice. Only if it is another, file this with distinct_from."
		s.ForPerson = "The agent must compare the two, and acknowledge this one if they are the same problem."
	default:
		h.wordRefiling(s, now)
	}
}

func (h *Handoff) wordRefiling(s *Standing, now null.Time) {
	cause := ""
	if s.Failure != nil && s.Failure.Message != "" {
		cause = "The cause: " + strings.TrimRight(s.Failure.Message, ".") + ". "
	}
	how := "again once the cause is gone."
	switch {
	case h.pastDeadline(now):
		cause = "Its deadline has passed. "
		how = "with a new one."
	case s.FreeSlots > 0:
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
