package web

import (
	"net/http"
	"slices"
	"strings"

	"handoffd/internal/action"
	"handoffd/internal/audit"
	"handoffd/internal/errcode"
	"handoffd/internal/null"
)

type handoffPage struct {
	frame
	action.Details
	Form           notesForm
	Related        action.Related
	RelatedProblem *errcode.Error
}

// Check returns the latest check of the criterion at an index, or nil.
func (p handoffPage) Check(index int) *action.ShownCheck {
	i := slices.IndexFunc(p.Checks, func(c action.ShownCheck) bool { return c.Criterion == index+1 })
	if i >= 0 {
		return &p.Checks[i]
	}
	return nil
}

// A notesForm remembers which notes it was opened on, so that saving it cannot
// replace unseen what an agent has written meanwhile.
type notesForm struct {
	Ref, Text, Seen string
	Conflict        bool
	Theirs          null.Text // the notes that got there first
}

func digest(notes null.Text) string { return audit.Digest([]byte(notes)) }

func (v *visit) target() action.Target { return action.Target{ID: v.r.PathValue("id")} }

func (v *visit) details() (action.Details, error) {
	return read[action.Details](v, "get_handoff", action.ShowInput{Target: v.target(), Full: true})
}

func (v *visit) handoff() error {
	d, err := v.details()
	if err != nil {
		return err
	}
	related, err := read[action.Related](v, "get_related", v.target())
	form := notesForm{Ref: d.Ref, Text: string(d.Notes), Seen: digest(d.Notes)}
	v.render(v.w, http.StatusOK, "handoff", handoffPage{
		frame:          v.titled("handoffs", d.Ref),
		Details:        d,
		Form:           form,
		Related:        related,
		RelatedProblem: failure(err),
	})
	return nil
}

func (v *visit) saveNotes() error {
	form := v.r.PostForm
	if !form.Has("notes") {
		return &errcode.Error{
			Code:    errcode.InvalidInput,
			Message: "the form has no notes",
			Hint:    "Nothing was changed.",
		}
	}
	v.draft = &notesForm{
		Ref:  v.target().ID,
		Text: strings.ReplaceAll(form.Get("notes"), "\r\n", "\n"),
		Seen: form.Get("seen"),
	}
	d, err := v.details()
	if err != nil {
		return err
	}
	if seen := digest(d.Notes); seen != v.draft.Seen && string(d.Notes) != v.draft.Text {
		v.draft.Conflict = true
		v.draft.Seen = seen
		v.draft.Theirs = d.Notes
		return &errcode.Error{
			Code:    errcode.Cancelled,
			Message: "the notes changed while you were editing them",
			Hint:    "Saving again replaces them with yours.",
		}
	}
	update := action.UpdateInput{Target: v.target(), ReplaceNotes: &v.draft.Text}
	if _, err := change[action.Updated](v, "update_handoff", update); err != nil {
		return err
	}
	http.Redirect(v.w, v.r, v.base+"/handoffs/"+d.Ref+"#saved", http.StatusSeeOther)
	return nil
}

func (v *visit) acknowledge() error {
	return v.edit("update_handoff", action.UpdateInput{Target: v.target(), Acknowledged: new(true)})
}

func (v *visit) link() error {
	return v.edit("update_handoff", action.UpdateInput{Target: v.target(), Link: v.r.PostFormValue("id")})
}

func (v *visit) archive() error {
	return v.edit("archive_handoff", action.ArchiveInput{Target: v.target(), Restore: v.r.PostForm.Has("restore")})
}

func (v *visit) edit(capability string, in any) error {
	updated, err := change[action.Updated](v, capability, in)
	return v.then(err, "handoffs", updated.Ref)
}
