package action

import (
	"handoffd/internal/audit"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/ledger"
	"handoffd/internal/null"
	"handoffd/store"
)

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

// askInHost waits for the person's answer, and returns the approval as it then is.
func (c *Job) askInHost(asked *handoff.Approval, question *Question) (a *handoff.Approval, err error) {
	answer := Answer{Challenge: string(asked.Challenge), Yes: c.Ask(c.Ctx, question)}
	err = c.Store.Write(func(tx *store.Tx) (err error) {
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
func (c *Job) recordAnswer(tx *store.Tx, a *handoff.Approval, answer Answer) error {
	if a.StateAt(c.Now()) != handoff.Requested || a.Challenge == "" || string(a.Challenge) != answer.Challenge {
		return nil
	}
	a.Challenge = ""
	if answer.Yes {
		return c.decide(tx, c.author(), a, handoff.Granted, audit.ApprovalGranted)
	}
	if c.Person {
		return c.decide(tx, c.author(), a, handoff.Void, audit.ApprovalDeclined)
	}
	return c.author().SaveApproval(tx, audit.ApprovalDeclined, a)
}

// questionOrAnswer takes the answer that came with the call, or else returns the question
// if the adapter can put it. A critical action is never asked about in band.
func (c *Job) questionOrAnswer(tx *store.Tx, a *handoff.Approval) (*Question, error) {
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

func (c *Env) decide(tx *store.Tx, by ledger.Author, a *handoff.Approval, state handoff.ApprovalState, kind audit.Kind) error {
	a.State = state
	a.Challenge = ""
	a.DecidedBy = null.Text(c.Actor)
	a.DecidedVia = null.Text(c.Via)
	a.DecidedAt = c.Now()
	a.Unheard = state != handoff.Void // which is the asker's own no
	return by.SaveApproval(tx, kind, a)
}
