package tracking

import (
	"handoffd/internal/action"
	"handoffd/internal/audit"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/poller"
	"handoffd/store"
)

// none is the link_handoff_id or the deliverable that undoes the last.
const none = "none"

// pollLink asks the service about the id to be linked. It returns nil if there is nothing to link.
func pollLink(c *action.Job, in *UpdateInput) (*poller.Poll, error) {
	if in.Link == "" || in.Link == none {
		return nil, nil
	}
	var h *handoff.Handoff
	err := c.Store.Peek(func(tx *store.Tx) (err error) {
		h, err = c.Find(tx, in.ID)
		if err != nil || string(h.ID) == in.Link {
			return err
		}
		return linkable(tx, h, in.Link)
	})
	if err != nil || string(h.ID) == in.Link {
		return nil, err
	}

	cred, err := c.CredentialFor(h.Account)
	if err != nil {
		return nil, err
	}
	poll, err := c.Poll(c.Ctx, cred, null.Text(in.Link))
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

// setLink makes or undoes a link.
func (u *update) setLink() (err error) {
	var note string
	switch {
	case u.Link == none && u.h.ID != "":
		note, err = u.unlink()
	case u.poll != nil && u.h.ID != u.poll.Record.ID:
		note, err = u.link()
	default:
		return nil
	}
	u.out.Note = handoff.Sentences(note, u.out.Note)
	u.out.Changed = append(u.out.Changed, "link_handoff_id")
	return err
}

func (u *update) link() (note string, err error) {
	h := u.h
	if err := linkable(u.tx, h, u.Link); err != nil { // again, since the poll took time
		return "", err
	}
	comparison, _ := h.CompareLink(u.poll.Record, u.Settings.Timeout)
	if err := u.poll.Adopt(u.tx, u.by, h, handoff.Linked); err != nil {
		return "", err
	}
	undo := `link_handoff_id "` + none + `"`
	if u.Via != audit.ViaMCP {
		undo = "`handoffd update " + h.Ref() + " --link " + none + "`"
	}
	note = comparison + " If it is the wrong id, " + undo + " undoes the link."
	return note, u.by.ArchiveCopies(u.tx, h.Account, u.Settings.Schedule)
}

func (u *update) unlink() (note string, err error) {
	h := u.h
	if h.Origin != handoff.Linked {
		return "", badLink("can only undo a link, and " + h.Ref() + " did not get its id from one")
	}
	id := string(h.ID)
	err = u.by.Edit(u.tx, h, func(now null.Time) []handoff.Change { return h.Unlink(now, u.Settings.Schedule) })
	if err != nil {
		return "", err
	}
	note = h.Ref() + " is no longer linked to " + id + ", so it is unconfirmed again."
	tracked, err := u.tx.Find(h.Account, id) // which the link archived as a copy
	if tracked == nil || tracked.ArchivedAt == "" {
		return note, err
	}
	return note, u.by.SetArchived(u.tx, tracked, false, u.Settings.Schedule)
}

func badLink(why string) error { return errcode.InvalidField("link_handoff_id", why) }

// linkable says why h cannot take that id, if it cannot.
func linkable(tx *store.Tx, h *handoff.Handoff, id string) error {
	if h.Origin == handoff.Linked && h.ID != "" {
		return badLink("cannot replace the link that " + h.Ref() + " has; first give " + none + " to undo it")
	}
	if h.SettledAt != "" {
		return badLink("is for an open need; first run `handoffd settle " + h.Ref() + " --undo`")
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
