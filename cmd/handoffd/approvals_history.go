package main

import (
	"handoffd/internal/action"
	"handoffd/internal/screen"
)

func showApprovalHistory(p *screen.Page, list action.Approvals) {
	if len(list.Approvals) == 0 {
		p.Line("Nobody has been asked for an approval yet.")
		return
	}
	p.Row("ID", "ASKED", "ACCOUNT", "ASKED BY", "ACTION", "REF", "OUTCOME", "DECIDED BY", "VIA", "SUMMARY")
	for _, approval := range list.Approvals {
		summary := screen.Fit(string(approval.Summary), 48)
		if approval.DenialReason != "" {
			summary += " (" + screen.Fit(string(approval.DenialReason), 80) + ")"
		}
		askedBy := screen.Fit(string(approval.RequestedBy), 20)
		decidedBy := screen.Fit(string(approval.DecidedBy), 20)
		p.Row(approval.ID, screen.Clock(approval.RequestedAt), approval.AccountName, askedBy,
			approval.Action, approval.Ref, approval.Kind, decidedBy, approval.DecidedVia, summary)
	}
}
