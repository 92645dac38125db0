package action

import (
	"handoffd/internal/audit"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/poller"
	"handoffd/store"
)

// noLink is the link_handoff_id that undoes a link.
const noLink = "none"

// pollLink asks the service about the id to be linked. It returns nil if there is nothing to link.
func (c *call) pollLink(in *UpdateInput) (*poller.Poll, error) {
	if in.Link == "" || in.Link == noLink {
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
	if h.Origin == handoff.Linked && h.ID != "" {
		return badLink("cannot replace the link that " + h.Ref() + " has; first give " + noLink + " to undo it")
	}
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

// setLink makes or undoes a link, and describes that. The note is empty if nothing changed.
func (c *call) setLink(tx *store.Tx, h *handoff.Handoff, in *UpdateInput, poll *poller.Poll) (string, error) {
	switch {
	case in.Link == noLink && h.ID != "":
		return c.unlink(tx, h)
	case poll != nil && h.ID != poll.Record.ID:
		return c.link(tx, h, *poll)
	}
	return "", nil
}

func (c *call) link(tx *store.Tx, h *handoff.Handoff, poll poller.Poll) (note string, err error) {
	if err := linkable(tx, h, string(poll.Record.ID)); err != nil { // again, since the poll took time
		return "", err
	}
	comparison, fits := h.CompareLink(poll.Record, c.settings.Timeout)
	if !fits {
		c.raise(comparison + " That does not fit, so the id may be another need's.")
	}
	if err := c.adopt(tx, h, handoff.Linked, audit.NeedLinked, poll); err != nil {
		return "", err
	}
	if err := c.author().ArchiveCopies(tx, h.Account, c.settings.Schedule); err != nil {
		return "", err
	}
	undo := `link_handoff_id "` + noLink + `"`
	if c.Via != audit.ViaMCP {
		undo = "`handoffd update " + h.Ref() + " --link " + noLink + "`"
	}
	return comparison + " If it is the wrong id, " + undo + " undoes the link.", nil
}

func (c *call) unlink(tx *store.Tx, h *handoff.Handoff) (note string, err error) {
	if h.Origin != handoff.Linked {
		return "", badLink("can only undo a link, and " + h.Ref() + " did not get its id from one")
	}
	id := string(h.ID)
	err = c.author().Edit(tx, h, func(now null.Time) []handoff.Change { return h.Unlink(now, c.settings.Schedule) })
	if err != nil {
		return "", err
	}
	note = h.Ref() + " is no longer linked to " + id + ", so it is unconfirmed again."
	tracked, err := tx.Find(h.Account, id) // which the link archived as a copy
	if err != nil || tracked == nil || tracked.ArchivedAt == "" {
		return note, err
	}
	return note, c.author().SetArchived(tx, tracked, false, c.settings.Schedule)
}
