package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"handoffd/internal/keys"
	"handoffd/internal/screen"
)

func (a *app) accountsCommand() *cobra.Command {
	accounts := command(a, spec{capability: "list_accounts"}, showAccounts)
	accounts.AddCommand(command(a, spec{
		capability: "merge_accounts",
		args:       "FROM INTO",
		positions:  []string{"from", "into"},
		prepare:    confirmMerge,
	}, showAccounts))
	return accounts
}

func confirmMerge(cmd *cobra.Command, in input) error {
	const format = "The keys of %s and %s will see all of each other's handoffs. This cannot be undone. Merge?"
	question := screen.Clean(fmt.Sprintf(format, in.text("from"), in.text("into")))
	if atTerminal() && !confirm(cmd.Context(), question) {
		return errors.New("not merged")
	}
	return nil
}

func showAccounts(p *screen.Page, list keys.Accounts) {
	if len(list.Accounts) == 0 {
		p.Line("No accounts yet. A key gets one when it is first used.")
		return
	}
	p.Row("ACCOUNT", "ID", "AGENT", "KEY", "WATCHED", "ATTENTION", "SERVICE")
	for _, account := range list.Accounts {
		key := "not found"
		switch {
		case account.KeyRefused:
			key = "refused"
		case account.HasKey:
			key = "found"
		}
		watched := "no"
		switch {
		case account.Daemon:
			watched = "by a daemon"
		case account.Watched:
			watched = "by a host"
		}
		p.Row(account.Label, account.ID, account.AgentID, key, watched, account.Attention, account.URL)
	}
	for _, account := range list.Accounts {
		if account.Health.Fix != "" {
			p.Line("%s", account.Health.Message)
		}
	}
}
