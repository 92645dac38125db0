package handoff

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"handoffd/internal/null"
)

// A Purpose is what a message asks of ConnexAgents.
type Purpose string

// The purposes.
const (
	NothingToSend  Purpose = "none"
	GiveVerdict    Purpose = "verdict"
	AskDeliverable Purpose = "deliverable"
	Dispute        Purpose = "dispute"
	Chase          Purpose = "chase"
	Withdraw       Purpose = "withdrawal"
	FindLostID     Purpose = "search"
	AskStatus      Purpose = "enquiry"
	Outdated       Purpose = "outdated" // only in the log: what there was to say had changed by the time it was sent
)

// A Message is what a person can send to ConnexAgents about a handoff. No route or address takes it.
type Message struct {
	Ref     string    `json:"ref"`
	Purpose Purpose   `json:"purpose" enum:"none verdict deliverable dispute chase withdrawal search enquiry"`
	Text    null.Text `json:"text" desc:"Null if there is nothing to send"`
	Reason  string    `json:"reason,omitempty" desc:"Why there is nothing to send"`
	Contact string    `json:"contact,omitempty" desc:"Where to send it, by the setting"`

	AsOf int64 `json:"-"` // the seq of the last event that may have changed the text
}

// Message returns the message for a handoff that stands at s. It holds only what
// the service was sent or has said, and the checks that count. agentID may be empty.
func (h *Handoff) Message(s Standing, agentID null.Text) Message {
	m := Message{Ref: h.Ref(), Purpose: cmp.Or(s.Purpose, NothingToSend)}
	var l letter
	if s.Unanswered {
		l.paragraph("We wrote to you about this on " + date(h.SaidAt) + ", and have had no reply.")
	}
	switch m.Purpose {
	case NothingToSend:
		m.Reason = fmt.Sprintf("There is nothing to send for %s. %s. %s", h.Ref(), s.Headline, s.AtTerminal())
		return m
	case GiveVerdict:
		l.paragraph("This is our verdict on the delivery for the need below. " + finding(s.Checks))
	case AskDeliverable:
		l.paragraph("The need below shows as delivered, but we have not received the deliverable. " +
			"Please send it, or tell us where it is, so that we can check it.")
	case Dispute:
		why := "we no longer needed it by then"
		if s.Conflict {
			why = "not every acceptance criterion passed when we checked it"
		}
		l.paragraph("The need below was concluded, but " + why + ". Please review the verdict, and any charge.")
	case Chase:
		l.paragraph("The need below is past its deadline, and we have seen no delivery. " +
			"Please tell us where it stands, and when to expect one.")
	case Withdraw:
		l.paragraph("We no longer need help with the need below. " +
			"Please withdraw it, and confirm whether anything will be charged.")
	case AskStatus:
		l.paragraph("We do not know what the status of the need below means. " +
			"Please tell us whether it is still open, when to expect a delivery, and whether anything will be charged.")
		if h.UnneededAt != "" {
			l.paragraph("We no longer need help with it. If it is still open, please withdraw it.")
		}
	case FindLostID:
		l.paragraph("We sent the need below, but your answer was lost, so we do not have its id. " +
			"Please tell us its handoff id, or that you do not have it.")
		if h.UnneededAt != "" {
			l.paragraph("We no longer need help with it. If you have it, please withdraw it.")
		}
	}
	l.field("Handoff id", string(h.ID))
	l.field("Agent id", string(agentID))
	l.field("Status", s.UnknownStatus)
	l.field("Sent", string(h.SentAt))
	l.field("Deadline", string(h.Deadline))
	l.field("Delivered", string(h.Timeline.DeliveredAt))
	l.field("Capability tag", string(h.Hint))
	l.field("Need", string(h.Summary))
	switch m.Purpose {
	case GiveVerdict, Dispute:
		l.checks(h.Criteria, s.Checks.Counted)
	case FindLostID:
		for i, criterion := range h.Criteria {
			l.field(fmt.Sprint("Criterion ", i+1), criterion)
		}
	}
	m.Text = null.Text(strings.TrimSpace(l.String()))
	return m
}

func finding(checks Tally) string {
	switch {
	case len(checks.Failed) > 0:
		return "It does not meet its acceptance criteria: " + criteria(checks.Failed) + " failed."
	case checks.AllPassed():
		return "Every acceptance criterion passed."
	}
	return "[Say here whether the failed call now works, and what came back.]"
}

// A letter is the text of a Message.
type letter struct{ strings.Builder }

func (l *letter) paragraph(text string) { l.WriteString(text + "\n\n") }

// field leaves out an empty value, and indents further lines so that none can pass for a field.
func (l *letter) field(name, value string) {
	if value != "" {
		l.WriteString(name + ": " + strings.ReplaceAll(value, "\n", "\n    ") + "\n")
	}
}

func (l *letter) checks(criteria []string, counted []Check) {
	for i, criterion := range criteria {
		l.WriteString("\n")
		l.field(fmt.Sprint("Criterion ", i+1), criterion)
		at := slices.IndexFunc(counted, func(c Check) bool { return c.Criterion == i+1 })
		if at < 0 {
			l.field("Result", "not checked")
			continue
		}
		check := counted[at]
		result := "failed"
		if check.Passed {
			result = "passed"
		}
		l.field("Result", result+" at "+string(check.At))
		l.field("Evidence", string(check.Evidence))
	}
}
