package action

import (
	"handoffd/internal/audit"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/poller"
	"handoffd/store"
)

// pollLink asks the service about the id to be linked. It returns nil if there is nothing to link.
func (c *call) pollLink(in *UpdateInput) (*poller.Poll, error) {
	if in.Link == "" {
		return nil, nil
	}
	var h *handoff.Handoff
	var alreadyLinked bool
	err := c.store.Peek(func(tx *store.Tx) (err error) {
		h, err = c.find(tx, in.ID)
		if err != nil {
			return err
		}
		alreadyLinked = string(h.ID) == in.Link
		if alreadyLinked {
			return nil
		}
		return linkable(tx, h, in.Link)
	})
	if err != nil {
		return nil, err
	}
	if alreadyLinked {
		return nil, nil
	}
	cred, err := c.credentialFor(h.Account)
	if err != nil {
		return nil, err
	}
	poll, err := c.poll(cred, in.Link)
	switch {
	case err != nil:
		return nil, err
	case poll.Failure != nil:
		return nil, errcode.FromService(poll.Failure).About(h)
	case cred.AgentID != "" && string(poll.Record.Specialist.ID) == cred.AgentID:
		return nil, badLink("is a need that this agent is the specialist for, not one that it filed")
	}
	return &poll, nil
}

func badLink(why string) error { return errcode.InvalidField("link_handoff_id", why) }

// linkable says why h cannot take that id, if it cannot.
func linkable(tx *store.Tx, h *handoff.Handoff, id string) error {
	if h.State != handoff.Unconfirmed && h.State != handoff.Sending {
		return badLink("is for an unconfirmed need, and " + h.Ref() + " is " + string(h.State))
	}
	other, err := tx.Find(h.Account, id)
	if err != nil {
		return err
	}
	if other != nil && other.Origin != handoff.Tracked {
		return badLink("is already the id of " + other.Ref())
	}
	return nil
}

func (c *call) link(tx *store.Tx, h *handoff.Handoff, poll poller.Poll) error {
	if err := linkable(tx, h, string(poll.Record.ID)); err != nil { // again, since the poll took time
		return err
	}
	if err := c.adopt(tx, h, handoff.Linked, audit.NeedLinked, poll); err != nil {
		return err
	}
	return c.author().ArchiveCopies(tx, h.Account, c.settings.Schedule)
}
