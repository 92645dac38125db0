package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"handoffd/internal/action"
	"handoffd/internal/handoff"
	"handoffd/internal/screen"
)

var positionApprovalID = []string{"approval_id"}

func (a *app) approvalsCommand() *cobra.Command {
	return command(a, spec{capability: "list_approvals", args: "[ID]", positions: positionApprovalID}, showApprovals)
}

func (a *app) approveCommand() *cobra.Command {
	return command(a, spec{
		capability: "approve",
		args:       "ID",
		positions:  positionApprovalID,
		flags:      map[string]string{"typed": noFlag},
		prepare:    a.confirmApproval,
	}, showDecided)
}

func (a *app) denyCommand() *cobra.Command {
	return command(a, spec{capability: "deny", args: "ID", positions: positionApprovalID}, showDecided)
}

// confirmApproval shows what is to be approved and asks. Where asking makes no
// sense it lets the call go ahead, to be refused and logged.
func (a *app) confirmApproval(cmd *cobra.Command, in input) error {
	if !atTerminal() {
		return nil
	}
	list, err := call[action.Approvals](cmd.Context(), a, "list_approvals", in)
	if err != nil {
		return err
	}
	if len(list.Approvals) != 1 || list.Approvals[0].State != handoff.Requested {
		return nil
	}
	q := &list.Approvals[0]
	fmt.Fprintln(os.Stderr, q)
	var agreed bool
	if q.Risk == handoff.Critical {
		typed := ask(cmd.Context(), "This is critical. To approve, type the approval's id:")
		in.setText("typed", typed)
		agreed = typed != ""
	} else {
		agreed = confirm(cmd.Context(), "Approve?")
	}
	if !agreed {
		return fmt.Errorf("not approved; it stays open until `handoffd deny %s` or %s", q.ID, screen.Clock(q.ExpiresAt))
	}
	return nil
}

func showApprovals(p *screen.Page, list action.Approvals) {
	if len(list.Approvals) == 0 {
		p.Line("Nothing waits for approval.")
		return
	}
	p.Row("ID", "STATE", "RISK", "ACTION", "REF", "ASKED BY", "EXPIRES", "SUMMARY")
	for _, q := range list.Approvals {
		askedBy := screen.Fit(string(q.RequestedBy), 20)
		summary := screen.Fit(string(q.Summary), 48)
		p.Row(q.ID, q.State, q.Risk, q.Action, q.Ref, askedBy, screen.Ago(q.ExpiresAt), summary)
	}
}

func showDecided(p *screen.Page, d action.Decided) {
	p.Line("%s", d.Note)
	switch {
	case d.Error != nil:
		p.Line("%s", d.Error)
		showOpen(p, d.Error.Open)
		p.Line("%s", d.Error.Hint)
	case d.Result != nil && d.Ref != "":
		p.Line("See `handoffd show %s`.", d.Ref)
	}
}
