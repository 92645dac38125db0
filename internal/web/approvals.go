package web

import (
	"context"
	"net/url"
	"slices"

	"handoffd/internal/action"
	"handoffd/internal/errcode"
)

const historyLength = 200 // approvals

type approvalsPage struct {
	frame
	List    part[action.Approvals]
	Single  bool
	Refused *errcode.Error // why a decision that was just sent was not taken
	Form    url.Values     // that decision
}

func (v *visit) approvals() error { return v.showApprovals(nil) }

func (v *visit) showApprovals(refused *errcode.Error) error {
	in := action.ApprovalsInput{ID: v.r.PathValue("id"), All: v.frame.Query.Has("all"), Limit: pageLength}
	p := approvalsPage{
		frame:   v.titled("approvals", "Approvals"),
		List:    readPart[action.Approvals](v, "list_approvals", in),
		Single:  in.ID != "",
		Refused: refused,
		Form:    v.r.PostForm,
	}
	list := &p.List.Value
	if list.History {
		slices.Reverse(list.Approvals)
		list.More = max(0, len(list.Approvals)-historyLength)
		list.Approvals = list.Approvals[:len(list.Approvals)-list.More]
	}
	v.render(v.w, max(p.List.status(), status(refused)), "approvals", p)
	return nil
}

func (v *visit) approve() error {
	// A second click, or a closed tab, ends this request. The person has decided all the same.
	v.r = v.r.WithContext(context.WithoutCancel(v.r.Context()))
	return v.decide("approve", action.ApproveInput{
		ID:       v.r.PathValue("id"),
		Typed:    v.r.PostFormValue("typed"),
		Overrule: v.r.PostForm.Has("overrule"),
	})
}

func (v *visit) deny() error {
	return v.decide("deny", action.DenyInput{ID: v.r.PathValue("id"), Reason: v.r.PostFormValue("reason")})
}

// decide leads to the approval's own screen, which says what became of it, whoever decided first.
func (v *visit) decide(capability string, in any) error {
	decided, err := change[action.Decided](v, capability, in)
	problem := failure(err)
	switch {
	case problem != nil:
		return v.showApprovals(problem)
	case decided.Failed() && decided.Error.Code == errcode.StorageUnavailable: // so stored state cannot tell it
		return decided.Error
	case len(decided.Warnings) > 0:
		return v.goTo("/approvals/" + decided.ID + "?masked")
	}
	return v.goTo("/approvals/" + decided.ID)
}
