package action

import (
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/store"
)

func getMessage() *Capability {
	return define(Capability{
		Name:  "get_message",
		Title: "Print the text to send to ConnexAgents",
		Purpose: "The text for a person to send about a handoff: a verdict with its evidence, a chase, " +
			"a withdrawal, a search for a lost id, or a question about its status. " +
			"It holds no notes, and handoffd sends nothing.",
		Command: "message",
		Risk:    handoff.Low,
		Scope:   OwnAccount,
		Effects: reads(false),
		Errors:  []errcode.Code{errcode.NotFound},
	}, runMessage)
}

func runMessage(c *call, in *Target) (out handoff.Message, err error) {
	c.budget = 0 // evidence that is cut proves less
	err = c.store.Read(func(tx *store.Tx) error {
		h, err := c.find(tx, in.ID)
		if err != nil {
			return err
		}
		standing, err := tx.Standing(h, c.now())
		if err != nil {
			return err
		}
		agentID, err := tx.AgentID(h.Account)
		if err != nil {
			return err
		}
		out = h.Message(standing, agentID)
		return nil
	})
	return out, err
}
