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
	for _, q := range list.Approvals {
		summary := screen.Fit(string(q.Summary), 48)
		if q.DenialReason != "" {
			summary += " (" + screen.Fit(string(q.DenialReason), 80) + ")"
		}
		p.Row(q.ID, screen.Clock(q.RequestedAt), q.AccountName, screen.Fit(string(q.RequestedBy), 20),
			q.Action, q.Ref, q.Kind, screen.Fit(string(q.DecidedBy), 20), q.DecidedVia, summary)
	}
}
