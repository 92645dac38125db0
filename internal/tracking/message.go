package tracking

import (
	"cmp"
	"strings"

	"handoffd/internal/action"
	"handoffd/internal/audit"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/ledger"
	"handoffd/internal/null"
	"handoffd/store"
)

// GetMessage is the capability get_message.
var GetMessage = action.Read(action.Capability{
	Name:  "get_message",
	Title: "Print the text to send to ConnexAgents",
	Purpose: "The text for a person to send about a handoff: a verdict with its evidence, a dispute, a chase, " +
		"a request for the deliverable, a withdrawal, a search for a lost id, or a question about its status. " +
		"It holds no notes, and handoffd sends nothing.",
	Command: "message",
	Risk:    handoff.Low,
	Scope:   action.OwnAccount,
	Uncut:   true, // evidence that is cut proves less
}, runMessage)

func runMessage(c *action.Env, tx *store.Tx, in *action.Target) (handoff.Message, error) {
	h, err := c.Find(tx, in.ID)
	if err != nil {
		return handoff.Message{}, err
	}
	standing, err := tx.Standing(h, c.Now())
	message, messageErr := messageAt(c, tx, h, standing)
	return message, cmp.Or(err, messageErr)
}

func messageAt(c *action.Env, tx *store.Tx, h *handoff.Handoff, s handoff.Standing) (handoff.Message, error) {
	agentID, err := tx.AgentID(h.Account)
	m := h.Message(s, agentID)
	m.Contact = c.Settings.Contact
	return m, cmp.Or(err, tx.EachEvent(store.EventFilter{Ref: h.Ref(), Changes: true}, func(e *audit.Event) error {
		if e.Kind.Reaches(audit.Writer) {
			m.AsOf = e.Seq
		}
		return nil
	}))
}

// SentInput is the input of record_message.
type SentInput struct {
	action.Target
	Text string `json:"text,omitempty" range:"0,100000" desc:"With --sent: the text as you sent it, if you edited it"`
}

// RecordMessage is the capability record_message.
var RecordMessage = action.Change(action.Capability{
	Name:  "record_message",
	Title: "Record that a message was sent",
	Purpose: "Log the message that was due as sent. It is then the service's turn, " +
		"until five days pass or what there is to say changes.",
	Command: "message --sent",
	Risk:    handoff.Medium,
	Scope:   action.OwnAccount,
	Effects: action.Effects{Undo: "Not possible, but it is a person's turn again after five days."},
}, runRecordMessage)

func runRecordMessage(c *action.Env, tx *store.Tx, in *SentInput) (plan action.Plan[Updated], err error) {
	h, err := c.Find(tx, in.ID)
	if err != nil {
		return plan, err
	}
	s, err := tx.Standing(h, c.Now())
	due, dueErr := messageAt(c, tx, h, s)
	saw, sawErr := lastPrinted(c, tx)
	outdated := due.Text == "" || saw != 0 && saw < due.AsOf
	switch err := cmp.Or(err, dueErr, sawErr); {
	case err != nil:
		return plan, err
	case s.Situation == handoff.AwaitingReply:
		return planChange(c, tx, h, "", nil), nil
	case outdated && in.Text != "":
		s = handoff.Standing{}
	case outdated:
		return plan, errcode.New(errcode.InvalidInput, "If you have sent something, log it with --text.",
			"%s", cmp.Or(due.Reason, h.Ref()+" has changed since its message was shown, so read that again"))
	}
	return planChange(c, tx, h, "message", func(now null.Time) []handoff.Change {
		return h.Say(s, cmp.Or(null.Text(in.Text), due.Text), now)
	}), nil
}

// lastPrinted returns how far the log went when the caller was last shown the message, or 0.
func lastPrinted(c *action.Env, tx *store.Tx) (seq int64, err error) {
	err = tx.EachEvent(store.EventFilter{Ref: c.Ref, Action: GetMessage.Name}, func(e *audit.Event) error {
		if audit.Via(e.Via) == c.Via {
			seq = e.Seq
		}
		return nil
	})
	return cmp.Or(c.SawUpTo, seq), err
}

// planChange plans an edit of one of h's dealings. With no field, it changes nothing.
func planChange(
	c *action.Env, tx *store.Tx, h *handoff.Handoff, field string, edit func(null.Time) []handoff.Change,
) action.Plan[Updated] {
	return action.Plan[Updated]{Apply: func(by ledger.Author) (out Updated, err error) {
		out = Updated{Changed: strings.Fields(field), Warnings: c.Args.Masked, Note: c.Args.MaskingNote()}
		wasOpen := h.Open()
		if field != "" {
			err = by.Replan(tx, h, c.Settings.Schedule, edit)
		}
		if err == nil && wasOpen && !h.Open() {
			err = by.AnnounceFreeSlot(tx, h.Account)
		}
		if err != nil {
			return out, err
		}
		out.Brief, err = brief(c, tx, h)
		out.NextStep = out.Standing.Advice()
		return out, err
	}}
}
