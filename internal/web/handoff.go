package web

import (
	"errors"
	"net/url"
	"slices"
	"strings"

	"handoffd/internal/action"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/tracking"
)

type handoffPage struct {
	frame
	ID      string // as the address has it
	Details part[tracking.Details]
	Message part[handoff.Message]
	Related part[tracking.Related]

	// A form that was not taken comes back with what was typed.
	Form    url.Values
	Refused *errcode.Error
}

// Check returns the latest check of the criterion at an index, or nil.
func (p handoffPage) Check(index int) *tracking.ShownCheck {
	checks := p.Details.Value.Checks
	i := slices.IndexFunc(checks, func(c tracking.ShownCheck) bool { return c.Criterion == index+1 })
	if i < 0 {
		return nil
	}
	return &checks[i]
}

func (v *visit) target() action.Target { return action.Target{ID: v.r.PathValue("id")} }

func (v *visit) handoff() error { return v.showHandoff(nil) }

func (v *visit) showHandoff(refused *errcode.Error) error {
	p := handoffPage{
		ID:      v.target().ID,
		Details: readPart[tracking.Details](v, "get_handoff", tracking.ShowInput{Target: v.target()}),
		Related: readPart[tracking.Related](v, "get_related", v.target()),
		Form:    v.r.PostForm,
		Refused: refused,
	}
	p.frame = v.titled("handoffs", p.ID)
	if p.Details.Value.Standing.Purpose != "" {
		p.Message = readPart[handoff.Message](v, "get_message", v.target())
	}
	v.render(v.w, max(p.Details.status(), status(refused)), "handoff", p)
	return nil
}

func (v *visit) addNote() error {
	return v.fill("notes", tracking.UpdateInput{Notes: v.r.PostFormValue("notes")}, "#saved")
}

func (v *visit) addDeliverable() error {
	return v.fill("deliverable", tracking.UpdateInput{Deliverable: v.r.PostFormValue("deliverable")}, "")
}

func (v *visit) markSent() error {
	return v.edit("record_message", tracking.SentInput{Target: v.target(), Text: v.r.PostFormValue("text")}, "")
}

func (v *visit) settle() error {
	in := tracking.SettleInput{Target: v.target(), Charged: v.r.PostFormValue("charged"), Undo: v.r.PostForm.Has("undo")}
	return v.edit("settle", in, "")
}

// acknowledgeAll is for the home screen, where news that has come since stays listed.
func (v *visit) acknowledgeAll() error {
	for _, ref := range v.r.PostForm["ref"] {
		in := tracking.UpdateInput{Target: action.Target{ID: ref}, Acknowledged: new(true)}
		if _, err := change[tracking.Updated](v, "update_handoff", in); err != nil {
			return err
		}
	}
	return v.goTo("/")
}

// fill makes the update of a form with one field.
func (v *visit) fill(field string, in tracking.UpdateInput, place string) error {
	if strings.TrimSpace(v.r.PostFormValue(field)) == "" {
		return v.showHandoff(errcode.InvalidField(field, "is empty"))
	}
	in.Target = v.target()
	return v.edit("update_handoff", in, place)
}

func (v *visit) acknowledge() error {
	return v.update(tracking.UpdateInput{Acknowledged: new(true)})
}

func (v *visit) markUnneeded() error {
	return v.update(tracking.UpdateInput{Unneeded: new(!v.r.PostForm.Has("undo"))})
}

func (v *visit) link() error {
	return v.fill("id", tracking.UpdateInput{Link: v.r.PostFormValue("id")}, "")
}

func (v *visit) archive() error {
	return v.edit("archive_handoff", tracking.ArchiveInput{Target: v.target(), Restore: v.r.PostForm.Has("restore")}, "")
}

func (v *visit) update(in tracking.UpdateInput) error {
	in.Target = v.target()
	return v.edit("update_handoff", in, "")
}

// edit makes a change and leads to a place on the handoff's screen, or to the approval that it depends on.
func (v *visit) edit(capability string, in any, place string) error {
	updated, err := change[tracking.Updated](v, capability, in)
	problem := failure(err)
	switch {
	case errors.Is(err, errAsked), problem != nil && problem.ApprovalID != "":
		return err
	case problem != nil:
		return v.showHandoff(problem)
	case len(updated.Warnings) > 0:
		return v.goTo("/handoffs/" + updated.Ref + "?masked" + place)
	case updated.Unseen != nil:
		return v.goTo("/handoffs/" + updated.Ref + "?unseen")
	}
	return v.goTo("/handoffs/" + updated.Ref + place)
}
