package action

import (
	"slices"

	"github.com/google/uuid"

	"handoffd/internal/audit"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/ledger"
	"handoffd/internal/null"
	"handoffd/internal/project"
	"handoffd/store"
)

// UpdateInput is the input of update_handoff.
type UpdateInput struct {
	Target
	Notes        string    `json:"notes,omitempty" is:"verbatim" range:"0,16000" desc:"Text to add to the notes"`
	ReplaceNotes *string   `json:"replace_notes,omitempty" is:"verbatim" range:"0,16000" desc:"Text to replace all the notes, a person's too"`
	Labels       *[]string `json:"labels,omitempty" is:"lower" range:"0,20" each:"40" desc:"Replaces the labels"`
	Acknowledged *bool     `json:"acknowledged,omitempty" desc:"True marks its news as read"`
	Unneeded     *bool     `json:"no_longer_needed,omitempty" desc:"True if solved otherwise: it stays watched, for a person to withdraw"`
	Link         string    `json:"link_handoff_id,omitempty" is:"lower" desc:"The UUID that an unconfirmed need turned out to have; none undoes that"`
	Project      string    `json:"project,omitempty" range:"0,1000" desc:"Moves it to this project: a path or a name"`
}

func (in *UpdateInput) check(c *call) []errcode.Problem {
	problems := append(in.Target.check(c), checkID("link_handoff_id", &in.Link)...)
	if in.Link != "" && in.Link != noLink && uuid.Validate(in.Link) != nil {
		problems = append(problems, errcode.Problem{
			Field:   "link_handoff_id",
			Message: "must be the service's UUID, of 8-4-4-4-12 characters, or none to undo a link",
		})
	}
	if in.Notes != "" && in.ReplaceNotes != nil {
		problems = append(problems, errcode.Problem{
			Field:   "replace_notes",
			Message: "is the whole new text, so give it or notes, not both",
		})
	}
	if in.Labels != nil {
		slices.Sort(*in.Labels)
		*in.Labels = append([]string{}, slices.Compact(*in.Labels)...)
	}
	return problems
}

// Updated is the result of update_handoff and archive_handoff.
type Updated struct {
	Listed
	Changed  []string `json:"changed" desc:"The fields that this call changed, if any"`
	Warnings []string `json:"warnings,omitempty" desc:"The fields in which a secret was masked"`
	Note     string   `json:"note,omitempty"`
	Unseen   *Unseen  `json:"unseen,omitempty" desc:"News that came after you last looked, and so stays unread"`
	NextStep string   `json:"next_step,omitempty"`
}

type updateDetail struct {
	Fields []string `json:"fields"`
	Masked []string `json:"masked,omitempty"` // the arguments in which a secret was masked
}

func updateHandoff() *Capability {
	effects := changesLocally("Another update undoes it. Earlier notes stay in the log.")
	effects.Network = true
	effects.Replaces = true
	return define(Capability{
		Name:  "update_handoff",
		Title: "Update a handoff's local data",
		Purpose: "Add to a handoff's notes, set its labels, acknowledge its news, " +
			"or link an unconfirmed need to its id. Local and idempotent.",
		Command: "update",
		Tool:    true,
		Risk:    handoff.Medium,
		Raised:  "when the filing time of an id to be linked does not fit",
		Scope:   OwnAccount,
		Effects: effects,
		Errors: []errcode.Code{
			errcode.NotFound,
			errcode.RateLimited,
			errcode.ServiceRejected,
			errcode.UnexpectedResponse,
		},
	}, runUpdate)
}

func runUpdate(c *call, in *UpdateInput) (out Updated, err error) {
	link, err := c.pollLink(in)
	if err != nil {
		return out, err
	}
	err = c.commit(func(tx *store.Tx) error {
		h, err := c.find(tx, in.ID)
		if err != nil {
			return err
		}
		out = Updated{Changed: []string{}, Warnings: c.args.Masked, Note: c.args.MaskingNote()}
		linkNote, err := c.setLink(tx, h, in, link)
		if err != nil {
			return err
		}
		if linkNote != "" {
			out.Note = sentences(linkNote, out.Note)
			out.Changed = append(out.Changed, "link_handoff_id")
		}
		fields, err := c.setNotesAndLabels(tx, h, in)
		if err != nil {
			return err
		}
		out.Changed = append(out.Changed, fields...)
		if moved := null.Text(project.Named(in.Project)); in.Project != "" && moved != h.Project {
			if err := c.setProject(tx, h, moved); err != nil {
				return err
			}
			out.Changed = append(out.Changed, "project")
		}

		if in.Unneeded != nil && *in.Unneeded != (h.UnneededAt != "") {
			if err := c.setUnneeded(tx, h, *in.Unneeded); err != nil {
				return err
			}
			out.Changed = append(out.Changed, "no_longer_needed")
		}
		if in.Acknowledged != nil && *in.Acknowledged != h.IsAcknowledged(c.now()) {
			if err := c.setAcknowledged(tx, h, *in.Acknowledged, &out); err != nil {
				return err
			}
		}
		if err := c.author().AnnounceTurn(tx, h); err != nil {
			return err
		}
		out.Listed, err = c.listed(tx, h)
		if in.Unneeded != nil {
			out.NextStep = out.Standing.Advice()
		}
		return err
	})
	return out, err
}

func (c *call) setProject(tx *store.Tx, h *handoff.Handoff, moved null.Text) error {
	if h.ErasedAt != "" {
		return errcode.InvalidField("project", "cannot be stored: "+h.Ref()+" was erased")
	}
	return c.author().Edit(tx, h, func(null.Time) []handoff.Change {
		h.Project = moved
		h.Checkout = ""
		return ledger.Changed(audit.Updated, updateDetail{Fields: []string{"project"}})
	})
}
