package tracking

import (
	"handoffd/internal/action"
	"handoffd/internal/handoff"
	"handoffd/internal/ledger"
	"handoffd/store"
)

// ArchiveInput is the input of archive_handoff.
type ArchiveInput struct {
	action.Target
	Restore bool `json:"restore,omitempty" desc:"Bring it back"`
}

// ArchiveHandoff is the capability archive_handoff.
var ArchiveHandoff = action.Change(action.Capability{
	Name:  "archive_handoff",
	Title: "Archive or restore a handoff",
	Purpose: "Hide a handoff and stop watching it. Cancels nothing at the service. " +
		"An open one needs a person's approval.",
	Command: "archive",
	Tool:    true,
	Risk:    handoff.Medium,
	Raised:  "while the handoff is open or in dispute",
	Scope:   action.OwnAccount,
	Effects: action.Effects{
		Undo:     "Restoring it brings it back and resumes watching.",
		Replaces: true,
		Outside: "None. Nothing is cancelled: ConnexAgents keeps the need, " +
			"and may still deliver and charge for it.",
		Next: "An archived handoff is hidden and no longer watched, " +
			"so nobody hears of a delivery or a missed deadline.",
	},
}, runArchive)

func runArchive(c *action.Env, tx *store.Tx, in *ArchiveInput) (plan action.Plan[Updated], err error) {
	h, err := c.Find(tx, in.ID)
	if err != nil {
		return plan, err
	}
	out := Updated{
		Changed: []string{},
		Note:    "Archived here only. Nothing was cancelled at ConnexAgents, which has no way to cancel a need.",
	}
	if in.Restore {
		out.Note = "It is listed again, and watched while it is open."
	}
	changes := in.Restore == (h.ArchivedAt != "")
	s, err := tx.Standing(h, c.Now())
	hasEnded := !h.Open() && (h.State != handoff.Concluded || s.Situation == handoff.Finished || h.SettledAt != "")
	if changes && !in.Restore && !hasEnded {
		plan.Ask = h.Ref() + " has not ended, and archiving stops the watch on it."
	}
	plan.Apply = func(by ledger.Author) (_ Updated, err error) {
		if changes {
			out.Changed = []string{"archived"}
			if err := by.SetArchived(tx, h, !in.Restore, c.Settings.Schedule); err != nil {
				return out, err
			}
		}
		out.Brief, err = brief(c, tx, h)
		return out, err
	}
	return plan, err
}

// Title implements action.Titler.
func (in *ArchiveInput) Title() string {
	if in.Restore {
		return "Restore " + in.ID
	}
	return "Archive " + in.ID
}
