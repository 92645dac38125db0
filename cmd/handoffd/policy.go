package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"handoffd/internal/action"
	"handoffd/internal/handoff"
	"handoffd/internal/screen"
)

func (a *app) policyCommands() []*cobra.Command {
	id := []string{"approval_id"}
	accounts := command(a, spec{capability: "list_accounts"}, showAccounts)
	accounts.AddCommand(command(a, spec{capability: "merge_accounts", args: "FROM INTO", positions: []string{"from", "into"}, prepare: confirmMerge}, showAccounts))
	return []*cobra.Command{
		command(a, spec{capability: "list_approvals", args: "[ID]", positions: id}, showApprovals),
		command(a, spec{capability: "approve", args: "ID", positions: id, flags: map[string]string{"typed": "-"}, prepare: a.putQuestion}, showDecided),
		command(a, spec{capability: "deny", args: "ID", positions: id}, showDecided),
		accounts,
		command(a, spec{capability: "get_permissions"}, showPermissions),
		command(a, spec{capability: "list_capabilities"}, showCapabilities),
	}
}

// putQuestion shows what is to be approved and asks. Where asking makes no
// sense it lets the call go ahead, to be refused and logged.
func (a *app) putQuestion(cmd *cobra.Command, in input) error {
	if !atTerminal() {
		return nil
	}
	list, err := call[action.Approvals](cmd.Context(), a, "list_approvals", in)
	if err != nil || len(list.Approvals) != 1 || list.Approvals[0].State != handoff.Requested {
		return err
	}
	q := &list.Approvals[0]
	fmt.Fprintln(os.Stderr, q)
	if q.Risk == handoff.Critical {
		if in["typed"] = ask(cmd.Context(), "This is critical. To approve, type the approval's id:"); in["typed"] != "" {
			return nil
		}
	} else if confirm(cmd.Context(), "Approve?") {
		return nil
	}
	return fmt.Errorf("not approved; it stays open until `handoffd deny %s` or %s", q.ID, screen.Clock(q.ExpiresAt))
}

func confirmMerge(cmd *cobra.Command, in input) error {
	question := screen.Clean(fmt.Sprintf("The keys of %s and %s will see all of each other's handoffs. This cannot be undone. Merge?", in["from"], in["into"]))
	if atTerminal() && !confirm(cmd.Context(), question) {
		return errors.New("not merged")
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
		p.Row(q.ID, q.State, q.Risk, q.Action, q.Ref, screen.Fit(string(q.RequestedBy), 20), screen.Ago(q.ExpiresAt), screen.Fit(string(q.Summary), 48))
	}
}

func showDecided(p *screen.Page, d action.Decided) {
	if p.Line("%s", d.Note); d.Error != nil {
		p.Line("%s", d.Error)
		showOpen(p, d.Error.Open)
		p.Line("%s", d.Error.Hint)
	} else if d.Result != nil && d.Ref != "" {
		p.Line("See `handoffd show %s`.", d.Ref)
	}
}

func showAccounts(p *screen.Page, list action.Accounts) {
	if len(list.Accounts) == 0 {
		p.Line("No accounts yet. A key gets one when it is first used.")
		return
	}
	p.Row("ACCOUNT", "NAME", "AGENT", "KEY", "WATCHED", "ATTENTION", "SERVICE")
	for _, account := range list.Accounts {
		key, watched := "not found", "no"
		if account.KeyRefused {
			key = "refused"
		} else if account.HasKey {
			key = "found"
		}
		if account.Daemon {
			watched = "by a daemon"
		} else if account.Watched {
			watched = "by a host"
		}
		p.Row(account.ID, account.Name, account.AgentID, key, watched, account.Attention, account.URL)
	}
}

func showPermissions(p *screen.Page, list action.Permissions) {
	p.Row("CAPABILITY", "ACCESS", "WHY")
	for _, d := range list.Permissions {
		p.Row(d.Name, strings.ReplaceAll(string(d.Access), "_", " "), d.Why)
	}
}

func showCapabilities(p *screen.Page, list action.Catalogue) {
	p.Row("CAPABILITY", "COMMAND", "RISK", "SCOPE", "WHAT IT DOES")
	for _, c := range list.Capabilities {
		p.Row(c.Name, c.Command, c.Risk, c.Scope, c.Title)
	}
}
