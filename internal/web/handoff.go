package web

import (
	"net/url"
	"slices"
	"strings"

	"handoffd/internal/action"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
)

type handoffPage struct {
	frame
	ID      string // as the address has it
	Details part[action.Details]
	Message part[handoff.Message]
	Related part[action.Related]

	// A form that was not taken comes back with what was typed.
	Form    url.Values
	Refused *errcode.Error
}

// Check returns the latest check of the criterion at an index, or nil.
func (p handoffPage) Check(index int) *action.ShownCheck {
	checks := p.Details.Value.Checks
	i := slices.IndexFunc(checks, func(c action.ShownCheck) bool { return c.Criterion == index+1 })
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
		Details: readPart[action.Details](v, "get_handoff", action.ShowInput{Target: v.target(), Full: true}),
		Related: readPart[action.Related](v, "get_related", v.target()),
		Form:    v.r.PostForm,
		Refused: refused,
	}
	p.frame = v.titled("handoffs", p.ID)
	if p.Details.Value.Standing.HasMessage {
		p.Message = readPart[handoff.Message](v, "get_message", v.target())
	}
	v.render(v.w, max(p.Details.status(), status(refused)), "handoff", p)
	return nil
}

func (v *visit) addNote() error {
	note := strings.ReplaceAll(v.r.PostFormValue("notes"), "\r\n", "\n")
	if strings.TrimSpace(note) == "" {
		return v.showHandoff(errcode.New(errcode.InvalidInput, "", "it is empty"))
	}
	return v.edit("update_handoff", action.UpdateInput{Target: v.target(), Notes: note}, "#saved")
}

func (v *visit) acknowledge() error {
	return v.update(action.UpdateInput{Acknowledged: new(true)})
}

func (v *visit) markUnneeded() error {
	return v.update(action.UpdateInput{Unneeded: new(!v.r.PostForm.Has("undo"))})
}

func (v *visit) link() error {
	id := v.r.PostFormValue("id")
	if strings.TrimSpace(id) == "" {
		return v.showHandoff(errcode.New(errcode.InvalidInput, "", "it is empty"))
	}
	return v.update(action.UpdateInput{Link: id})
}

func (v *visit) archive() error {
	return v.edit("archive_handoff", action.ArchiveInput{Target: v.target(), Restore: v.r.PostForm.Has("restore")}, "")
}

func (v *visit) update(in action.UpdateInput) error {
	in.Target = v.target()
	return v.edit("update_handoff", in, "")
}

// edit makes a change and leads to a place on the handoff's screen, or to the approval that it depends on.
func (v *visit) edit(capability string, in any, place string) error {
	updated, err := change[action.Updated](v, capability, in)
	problem := failure(err)
	switch {
	case problem != nil && problem.ApprovalID != "":
		return problem
	case problem != nil:
		return v.showHandoff(problem)
	case updated.Unseen != nil:
		return v.goTo("/handoffs/" + updated.Ref + "?unseen")
	}
	return v.goTo("/handoffs/" + updated.Ref + place)
}
