package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"handoffd/internal/action"
	"handoffd/internal/errcode"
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
		args:       "ID|REF",
		positions:  positionApprovalID,
		flags:      map[string]string{"typed": noFlag, "overrule": noFlag},
		prepare:    a.confirmApproval,
	}, showDecided)
}

func (a *app) denyCommand() *cobra.Command {
	return command(a, spec{capability: "deny", args: "ID|REF", positions: positionApprovalID}, showDecided)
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
	if len(list.Approvals) != 1 || !list.Approvals[0].CanApprove {
		return nil
	}
	approval := &list.Approvals[0]
	in.setText("approval_id", approval.ID) // a ref may name another by the time of the answer
	fmt.Fprintln(os.Stderr, approval)
	if approval.State == handoff.Denied {
		fmt.Fprintln(os.Stderr, screen.Clean(approval.Decision+" Approving it overrules that."))
		in.setBool("overrule", true)
	}
	var agreed bool
	if approval.Risk == handoff.Critical {
		typed := ask(cmd.Context(), "This is critical. To approve, type the approval's id:")
		in.setText("typed", typed)
		agreed = typed != ""
	} else {
		agreed = confirm(cmd.Context(), "Approve?")
	}
	if !agreed {
		if approval.State == handoff.Denied {
			return errors.New("not approved; it stays denied")
		}
		expiry := screen.Clock(approval.ExpiresAt)
		return fmt.Errorf("not approved; it stays open until `handoffd deny %s` or %s", approval.ID, expiry)
	}
	return nil
}

func showApprovals(p *screen.Page, list action.Approvals) {
	if len(list.Approvals) == 0 {
		p.Line("Nothing waits for approval.")
		return
	}
	p.Row("ID", "OUTCOME", "RISK", "WHAT", "REF", "ACCOUNT", "ASKED", "ASKED BY", "DECIDED BY", "EXPIRES", "SUMMARY")
	for _, q := range list.Approvals {
		p.Row(q.ID, q.Kind, q.Risk, screen.Fit(q.Title, 30), q.Ref, q.AccountName, screen.Clock(q.RequestedAt),
			screen.Fit(q.RequestedBy, 20), screen.Fit(q.DecidedBy, 20), screen.Ago(q.ExpiresAt), screen.Fit(q.Summary, 48))
	}
	for _, q := range list.Approvals {
		if q.State != handoff.Requested {
			p.Line("%s: %s", q.ID, handoff.Sentences(q.Note, q.Decision, q.Next, q.Trouble))
		}
	}
}

func showDecided(p *screen.Page, d action.Decided) {
	p.Line("%s", d.Note)
	if d.Error != nil && d.Error.Code == errcode.StorageUnavailable { // which the note cannot know of
		p.Line("%s\n%s", d.Error, d.Error.Hint)
	}
	if d.Error != nil {
		showOpen(p, d.Error.Open)
		p.Line("Error code: %s.", d.Error.Code)
	}
	if len(d.Warnings) > 0 {
		p.Line("A secret in the reason was masked.")
	}
	if d.Next == "" && d.Ref != "" && d.Kind != handoff.FateDenied {
		d.Next = "See `handoffd show " + string(d.Ref) + "`."
	}
	p.Line("%s", handoff.Sentences(d.Decision, d.Next, d.Trouble))
}

func showPermissions(p *screen.Page, list action.Permissions) {
	p.Row("CAPABILITY", "ACCESS", "WHY")
	for _, d := range list.Permissions {
		p.Row(d.Name, spaced(d.Access), d.Why)
	}
}

func showCapabilities(p *screen.Page, list action.Catalogue) {
	p.Row("CAPABILITY", "COMMAND", "RISK", "SCOPE", "WHAT IT DOES")
	for _, c := range list.Capabilities {
		p.Row(c.Name, c.Command, c.Risk, c.Scope, c.Title)
	}
}
