package action

import (
	"encoding/json"

	"handoffd/internal/approval"
	"handoffd/internal/audit"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/store"
)

// A Question is all that a person needs in order to approve or deny.
type Question = approval.Question

// A Relay is a question for the adapter to pass on, with the challenge that the Answer must quote.
type Relay struct {
	Question  *Question
	Challenge string
}

// An Answer is what a host says that a person replied to a Relay.
type Answer struct {
	Challenge string
	Yes       bool
}

func (c *call) question(tx *store.Tx, a *handoff.Approval) (*Question, error) {
	capability := Lookup(a.Action)
	facts := approval.Facts{
		Title:     capability.Title,
		Effects:   capability.Effects,
		Price:     c.settings.Price,
		ForPerson: c.Person,
	}
	var args struct {
		Link    string `json:"link_handoff_id"`
		Restore bool   `json:"restore"`
	}
	if err := json.Unmarshal([]byte(a.Args), &args); err != nil {
		return nil, err
	}
	switch {
	case args.Link != "" && args.Link != noLink:
		facts.Title = "Link " + string(a.Ref) + " to the ConnexAgents id " + args.Link
	case a.Action == "archive_handoff" && args.Restore:
		facts.Title = "Restore " + string(a.Ref)
	case a.Action == "archive_handoff":
		facts.Title = "Archive " + string(a.Ref)
	}
	return approval.Describe(tx, a, facts, c.now())
}

// questionOrAnswer takes the answer that came with the call, or else returns the question
// if the adapter can put it. A critical action is never asked about in band.
func (c *call) questionOrAnswer(tx *store.Tx, a *handoff.Approval) (*Question, error) {
	canAsk := c.Ask != nil || c.CanRelay
	if !canAsk || a.State != handoff.Requested || a.Risk == handoff.Critical {
		return nil, nil
	}
	if c.Answer != nil {
		return nil, c.recordAnswer(tx, a, *c.Answer)
	}
	a.Challenge = null.Text(randomID(26))
	if err := tx.SaveApproval(a); err != nil {
		return nil, err
	}
	return c.question(tx, a)
}

// askInHost waits for the person's answer, and returns the approval as it then is.
func (c *call) askInHost(asked *handoff.Approval, question *Question) (a *handoff.Approval, err error) {
	answer := Answer{Challenge: string(asked.Challenge), Yes: c.Ask(c.ctx, question)}
	err = c.store.Write(func(tx *store.Tx) (err error) {
		a, err = tx.Approval(asked.ID)
		if err != nil {
			return err
		}
		if a == nil {
			return errcode.NoHandoff()
		}
		return c.recordAnswer(tx, a, answer)
	})
	return a, err
}

// recordAnswer records an answer, if it is to the question last put. A host may decline
// without showing anything, so its no leaves the approval open for the CLI.
func (c *call) recordAnswer(tx *store.Tx, a *handoff.Approval, answer Answer) error {
	if a.StateAt(c.now()) != handoff.Requested || a.Challenge == "" || string(a.Challenge) != answer.Challenge {
		return nil
	}
	a.Challenge = ""
	if answer.Yes {
		return c.decide(tx, a, handoff.Granted, audit.ApprovalGranted)
	}
	if c.Person {
		return c.decide(tx, a, handoff.Void, audit.ApprovalDeclined)
	}
	return c.author().SaveApproval(tx, audit.ApprovalDeclined, a)
}
