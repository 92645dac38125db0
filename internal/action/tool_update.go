package action

import (
	"slices"
	"strings"

	"github.com/google/uuid"

	"handoffd/internal/account"
	"handoffd/internal/audit"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/ledger"
	"handoffd/internal/null"
	"handoffd/poller"
	"handoffd/store"
)

// UpdateInput is the input of update_handoff.
type UpdateInput struct {
	Target
	Notes        string    `json:"notes,omitempty" is:"verbatim" range:"0,16000" desc:"Added to the notes"`
	ReplaceNotes *string   `json:"replace_notes,omitempty" is:"verbatim" range:"0,16000" desc:"Text to replace all the notes, a person's too"`
	Labels       *[]string `json:"labels,omitempty" is:"lower" range:"0,20" each:"40" desc:"Replaces the labels"`
	Acknowledged *bool     `json:"acknowledged,omitempty" desc:"True marks its news as read"`
	Link         string    `json:"link_handoff_id,omitempty" is:"lower" desc:"The UUID that an unconfirmed need turned out to have"`
}

func (in *UpdateInput) check(c *call) []errcode.Problem {
	problems := append(in.Target.check(c), checkID("link_handoff_id", &in.Link)...)
	if in.Link != "" && uuid.Validate(in.Link) != nil {
		problems = append(problems, errcode.Problem{Field: "link_handoff_id", Message: "must be the service's UUID"})
	}
	if in.Notes != "" && in.ReplaceNotes != nil {
		problems = append(problems, errcode.Problem{Field: "replace_notes", Message: "is the whole new text, so give it or notes, not both"})
	}
	if in.Labels != nil {
		*in.Labels = append([]string{}, slices.Compact(slices.Sorted(slices.Values(*in.Labels)))...)
	}
	return problems
}

// Updated is the result of update_handoff and archive_handoff.
type Updated struct {
	Listed
	Changed  []string `json:"changed" desc:"What this call changed; empty if all was so already"`
	Warnings []string `json:"warnings,omitempty" desc:"The fields in which a secret was masked"`
	Note     string   `json:"note,omitempty"`
}

type updateDetail struct {
	Fields []string `json:"fields"`
}

func updateHandoff() *Capability {
	effects := changesLocally("Another update undoes all but a link. Earlier notes stay in the log.")
	effects.Network, effects.Replaces = true, true
	return define(Capability{
		Name: "update_handoff", Title: "Update a handoff's local data", Command: "update", Tool: true,
		Purpose: "Add to a handoff's notes, set its labels, acknowledge its news, or link an unconfirmed need to its id. Local and idempotent.",
		Risk:    handoff.Medium, Scope: OwnAccount, Effects: effects,
		Errors: []errcode.Code{errcode.NotFound, errcode.RateLimited, errcode.ServiceRejected, errcode.UnexpectedResponse},
	}, update)
}

func update(c *call, in *UpdateInput) (out Updated, err error) {
	link, err := c.checkLink(in)
	if err != nil {
		return out, err
	}
	err = c.commit(func(tx *store.Tx) error {
		h, err := c.find(tx, in.ID)
		if err != nil {
			return err
		}
		out.Changed, out.Warnings = []string{}, c.args.Masked
		if link != nil && h.ID != link.Record.ID {
			if err := c.link(tx, h, *link); err != nil {
				return err
			}
			out.Changed = append(out.Changed, "link_handoff_id")
		}
		labels, fields, err := c.setLocal(tx, h, in)
		if out.Changed = append(out.Changed, fields...); err != nil {
			return err
		}
		if in.Acknowledged != nil && *in.Acknowledged == h.Unread {
			out.Changed = append(out.Changed, "acknowledged")
			out.Note, err = c.toggleUnread(tx, h)
		}
		out.Note = sentences(out.Note, c.args.MaskingNote())
		out.Listed = Listed{c.brief(h), labels}
		return err
	})
	return out, err
}

// toggleUnread returns a note on the news that it marks as read, since some may have come after the caller last looked.
func (c *call) toggleUnread(tx *store.Tx, h *handoff.Handoff) (note string, err error) {
	events, err := tx.Events(store.EventFilter{Ref: h.Ref(), Changes: true}, historyLength)
	if err != nil {
		return "", err
	}
	var news []string
	for i := 0; i < len(events) && events[i].Kind != audit.Acknowledged; i++ {
		if events[i].Kind.News() {
			news = slices.Insert(news, 0, string(events[i].Kind))
		}
	}
	if h.Unread && news != nil {
		note = "Marked as read: " + strings.Join(slices.Compact(news), ", ") + ". If any of that is new to you, call get_handoff."
	}
	return note, c.author().Edit(tx, h, func(null.Time) []handoff.Change {
		if h.Unread = !h.Unread; h.Unread {
			return ledger.Changed(audit.Updated, updateDetail{[]string{"acknowledged"}})
		}
		return ledger.Changed(audit.Acknowledged, nil)
	})
}

func (c *call) setLocal(tx *store.Tx, h *handoff.Handoff, in *UpdateInput) (labels, fields []string, err error) {
	local, err := tx.Local(h.Num)
	if err != nil {
		return nil, nil, err
	}
	notes, full := notesWith(local.Notes, in.Notes)
	if full {
		return nil, nil, notesFull(h)
	}
	if in.ReplaceNotes != nil {
		notes = null.Text(*in.ReplaceNotes)
	}
	if notes != local.Notes {
		local.Notes = notes
		fields = append(fields, "notes")
	}
	if in.Labels != nil && !slices.Equal(*in.Labels, local.Labels) {
		local.Labels, fields = *in.Labels, append(fields, "labels")
	}
	switch {
	case fields == nil:
		return local.Labels, nil, nil
	case h.ErasedAt != "":
		return nil, nil, errcode.Invalid(errcode.Problem{Field: fields[0], Message: "cannot be stored: " + h.Ref() + " was erased"})
	}
	if err := tx.SetLocal(h, local); err != nil {
		return nil, nil, err
	}
	return local.Labels, fields, c.author().Emit(tx, audit.Updated, updateDetail{fields})
}

// checkLink asks the service about the id to be linked. It returns nil if there is nothing to link.
func (c *call) checkLink(in *UpdateInput) (*poller.Poll, error) {
	if in.Link == "" {
		return nil, nil
	}
	var h *handoff.Handoff
	err := c.store.Peek(func(tx *store.Tx) (err error) {
		if h, err = c.find(tx, in.ID); err != nil || string(h.ID) == in.Link {
			return err
		}
		return linkable(tx, h, in.Link)
	})
	if err != nil || string(h.ID) == in.Link {
		return nil, err
	}
	cred, err := c.credentialFor(h.Account)
	if err != nil {
		return nil, err
	}
	p, err := c.askAny([]account.Credential{cred}, in.Link)
	switch {
	case err != nil:
		return nil, err
	case p.Failure != nil:
		return nil, errcode.FromService(p.Failure).About(h)
	case cred.AgentID != "" && string(p.Record.Specialist.ID) == cred.AgentID:
		return nil, errcode.InvalidField("link_handoff_id", "is a need that this agent is the specialist for, not one that it filed")
	}
	return &p, nil
}

func linkable(tx *store.Tx, h *handoff.Handoff, id string) error {
	if h.State != handoff.Unconfirmed && h.State != handoff.Sending {
		return errcode.InvalidField("link_handoff_id", "is for an unconfirmed need, and "+h.Ref()+" is "+string(h.State))
	}
	other, err := tx.Find(h.Account, id)
	if err == nil && other != nil && other.Origin != handoff.Tracked {
		return errcode.InvalidField("link_handoff_id", "is already the id of "+other.Ref())
	}
	return err
}

func (c *call) link(tx *store.Tx, h *handoff.Handoff, p poller.Poll) error {
	if err := linkable(tx, h, string(p.Record.ID)); err != nil {
		return err
	}
	err := c.author().Edit(tx, h, func(now null.Time) []handoff.Change {
		h.Origin = handoff.Linked
		return c.adopt(h, audit.NeedLinked, p, now)
	})
	if err != nil {
		return err
	}
	return c.archiveCopies(tx, h.Account)
}
