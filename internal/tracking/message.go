package tracking

import (
	"cmp"

	"handoffd/internal/action"
	"handoffd/internal/handoff"
	"handoffd/store"
)

// GetMessage is the capability get_message.
var GetMessage = action.Read(action.Capability{
	Name:  "get_message",
	Title: "Print the text to send to ConnexAgents",
	Purpose: "The text for a person to send about a handoff: a verdict with its evidence, a chase, " +
		"a withdrawal, a search for a lost id, or a question about its status. " +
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
	agentID, agentErr := tx.AgentID(h.Account)
	return h.Message(standing, agentID), cmp.Or(err, agentErr)
}
