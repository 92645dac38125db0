package handoff

import (
	"time"

	"handoffd/internal/audit"
	"handoffd/internal/null"
)

// Patience is how long a message may go unanswered before it is a person's turn again.
const Patience = 5 * 24 * time.Hour

// Dealings are what has passed between people and the service, which has no route for any of it.
type Dealings struct {
	Deliverable  null.Text // where the work is, or what it says
	HandedOverAt null.Time

	// The last message that a person sent:
	Said     null.Text // its Purpose
	SaidGist null.Text // see Standing.Gist
	SaidAt   null.Time

	SettledAt null.Time
	Charged   null.Text // with two decimals
	Currency  null.Text
}

func (d *Dealings) columns() []column {
	return []column{
		{name: "deliverable", value: (*string)(&d.Deliverable)},
		{name: "deliverable_at", value: (*string)(&d.HandedOverAt)},
		{name: "message_purpose", value: (*string)(&d.Said)},
		{name: "message_gist", value: (*string)(&d.SaidGist)},
		{name: "message_sent_at", value: (*string)(&d.SaidAt)},
		{name: "settled_at", value: (*string)(&d.SettledAt)},
		{name: "charged", value: (*string)(&d.Charged)},
		{name: "charged_currency", value: (*string)(&d.Currency)},
	}
}

// Charge returns what a settled handoff cost.
func (d *Dealings) Charge() Price {
	price, _ := ParsePrice(string(d.Charged), string(d.Currency)) // it is zero until then
	return price
}

// An Entry is the detail of an event that changes the Dealings.
type Entry struct {
	Purpose Purpose   `json:"purpose,omitempty"`
	Text    null.Text `json:"text,omitempty"`
	Set     Values    `json:"set,omitempty"`
}

func (h *Handoff) enter(kind audit.Kind, entry Entry) []Change {
	h.set(entry.Set)
	return []Change{{Kind: kind, Detail: entry}}
}

// HandOver records a deliverable, which is a delivery. With no time, it takes the last one back.
func (h *Handoff) HandOver(deliverable null.Text, at null.Time) []Change {
	if at == "" || h.ErasedAt != "" {
		deliverable = ""
	}
	set := Values{"deliverable": deliverable, "deliverable_at": null.Text(at)}
	return h.enter(audit.DeliverableAdded, Entry{Set: set})
}

// Say records that a person has sent text, as the message that was due at s. If none was, the text ends no step.
func (h *Handoff) Say(s Standing, text null.Text, now null.Time) []Change {
	if h.ErasedAt != "" {
		text = ""
	}
	if s.Purpose == "" {
		return h.enter(audit.MessageSent, Entry{Purpose: Outdated, Text: text})
	}
	h.Announced &^= bitOf(audit.ReplyOverdue)
	set := Values{"message_purpose": null.Text(s.Purpose), "message_gist": s.Gist, "message_sent_at": null.Text(now)}
	return h.enter(audit.MessageSent, Entry{Purpose: s.Purpose, Text: text, Set: set})
}

// replyBy returns when the silence after the last message becomes news, unless it has.
func (h *Handoff) replyBy() null.Time {
	if h.SaidAt == "" || h.announced(audit.ReplyOverdue) {
		return ""
	}
	return h.SaidAt.Add(Patience)
}

// PatienceEnded reports whether EndPatience is due.
func (h *Handoff) PatienceEnded(now null.Time) bool { return h.replyBy() != "" && h.replyBy() <= now }

// EndPatience announces the silence after the last message, unless something else has happened since.
func (h *Handoff) EndPatience(s Standing) []Change {
	h.markAnnounced(audit.ReplyOverdue)
	if !s.Unanswered {
		return nil
	}
	return []Change{{Kind: audit.ReplyOverdue}}
}

// Settle records how the handoff really ended. All its news is then old.
func (h *Handoff) Settle(charge Price, now null.Time) []Change {
	h.Unread = false
	return h.enter(audit.Settled, Entry{Set: Values{
		"settled_at":       null.Text(now),
		"charged":          null.Text(charge.Amount()),
		"charged_currency": null.Text(charge.Currency),
	}})
}

// Unsettle takes that back.
func (h *Handoff) Unsettle() []Change {
	return h.enter(audit.Unsettled, Entry{Set: Values{"settled_at": "", "charged": "", "charged_currency": ""}})
}

// Open reports whether the service has or may have the need, and it has not ended.
func (h *Handoff) Open() bool { return h.State.Open() && h.SettledAt == "" }
