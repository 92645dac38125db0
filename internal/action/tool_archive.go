package action

import (
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/store"
)

// ArchiveInput is the input of archive_handoff.
type ArchiveInput struct {
	Target
	Restore bool `json:"restore,omitempty" desc:"Bring an archived handoff back"`
}

func archiveHandoff() *Capability {
	effects := changesLocally("Restoring it brings it back and resumes watching.")
	effects.Replaces = true
	effects.Outside = "None. Nothing is cancelled: ConnexAgents keeps the need, " +
		"and may still deliver and charge for it."
	effects.Next = "An archived handoff is hidden and no longer watched, " +
		"so nobody hears of a delivery or a missed deadline."
	return define(Capability{
		Name:  "archive_handoff",
		Title: "Archive or restore a handoff",
		Purpose: "Hide a handoff and stop watching it. Cancels nothing at the service. " +
			"An open one needs a person's approval.",
		Command: "archive",
		Tool:    true,
		Risk:    handoff.Medium,
		Raised:  "while the handoff is open",
		Scope:   OwnAccount,
		Effects: effects,
		Errors:  []errcode.Code{errcode.NotFound},
	}, runArchive)
}

func runArchive(c *call, in *ArchiveInput) (Updated, error) {
	out := Updated{
		Changed: []string{},
		Note:    "Archived here only. Nothing was cancelled at ConnexAgents, which has no way to cancel a need.",
	}
	if in.Restore {
		out.Note = "It is listed again, and watched while it is open."
	}
	err := c.commit(func(tx *store.Tx) error {
		h, err := c.find(tx, in.ID)
		if err != nil {
			return err
		}
		isArchived := h.ArchivedAt != ""
		wantArchived := !in.Restore
		if isArchived != wantArchived {
			if wantArchived && h.State.Open() {
				c.raise(h.Ref() + " is still open (" + string(h.State) + "), and archiving stops the watch on it.")
			}
			if err := c.gate(tx); err != nil { // first, so that the event names its approval
				return err
			}
			if err := c.author().SetArchived(tx, h, wantArchived, c.settings.Schedule); err != nil {
				return err
			}
			out.Changed = []string{"archived"}
		}
		out.Listed, err = c.listed(tx, h)
		return err
	})
	return out, err
}
