package web

import (
	"net/http"

	"handoffd/internal/action"
)

type approvalsPage struct {
	frame
	Questions []action.Question
	More      int
	Single    bool
}

func (v *visit) approvals() error {
	id := v.r.PathValue("id")
	list, err := read[action.Approvals](v, "list_approvals", action.ApprovalsInput{ID: id})
	if err != nil {
		return err
	}
	shown := min(len(list.Approvals), pageLength)
	v.render(v.w, http.StatusOK, "approvals", approvalsPage{
		frame:     v.titled("approvals", "Approvals"),
		Questions: list.Approvals[:shown],
		More:      len(list.Approvals) - shown,
		Single:    id != "",
	})
	return nil
}

func (v *visit) approve() error {
	return v.decide("approve", action.ApproveInput{ID: v.r.PathValue("id"), Typed: v.r.PostFormValue("typed")})
}

func (v *visit) deny() error {
	return v.decide("deny", action.DenyInput{ID: v.r.PathValue("id"), Reason: v.r.PostFormValue("reason")})
}

func (v *visit) decide(capability string, in any) error {
	decided, err := change[action.Decided](v, capability, in)
	if decided.Failed() {
		problem := *decided.Error
		problem.Message = decided.Note
		return &problem
	}
	return v.then(err, "approvals", decided.ID)
}
