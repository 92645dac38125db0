package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/uuid"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"handoffd/internal/account"
	"handoffd/internal/action"
	"handoffd/internal/config"
	"handoffd/internal/engine"
	"handoffd/internal/hosts"
	"handoffd/internal/keys"
	"handoffd/internal/screen"
)

func (a *app) loginCommand() *cobra.Command {
	s := spec{
		capability: "login",
		flags:      map[string]string{"name": noFlag},
		example:    "  handoffd login\n  pass show connexagents | handoffd login --agent reviewer",
	}
	return a.customCommand(s, a.login)
}

func (a *app) login(ctx context.Context, req action.Request, in input) error {
	if a.settings.Agent != "" {
		in.setText("name", a.settings.Agent)
	}
	key, err := readKey(ctx, a.settings.Sources["api_url"].Value)
	if errors.Is(err, errInterrupted) || errors.Is(err, io.EOF) { // at the prompt, Ctrl-C and Ctrl-D are EOF
		return errors.New("interrupted; nothing was saved")
	}
	if err != nil {
		return err
	}
	req.OfferedKey = key
	if req.Person {
		req.AskAgentID = askAgentID
	}
	return callAndShow(ctx, a, req, in, showLogin)
}

func readKey(ctx context.Context, service string) (string, error) {
	if !atTerminal() {
		return interruptibly(ctx, pipedKey)
	}
	stdin := int(os.Stdin.Fd())
	state, err := term.MakeRaw(stdin) // before the prompt, so that no paste is quick enough to be echoed
	if err != nil {
		return "", err
	}
	defer func() { _ = term.Restore(stdin, state) }()
	console := struct {
		io.Reader
		io.Writer
	}{Reader: os.Stdin, Writer: os.Stderr}
	return interruptibly(ctx, func() (string, error) {
		return term.NewTerminal(console, "").ReadPassword("The agent's key for " + service + " (hidden): ")
	})
}

func pipedKey() (string, error) {
	data, err := io.ReadAll(io.LimitReader(os.Stdin, 64<<10))
	if err != nil {
		return "", err
	}
	data, err = config.Decode(data)
	return string(data), err
}

func askAgentID(ctx context.Context) string {
	fmt.Fprintln(os.Stderr, "With the agent's id, handoffd can recognise its next key and list its match proposals.")
	for {
		answer := strings.Trim(ask(ctx, "The agent's id (a UUID; Enter to skip):"), `"'`)
		if answer == "" {
			return ""
		}
		if id, err := uuid.Parse(answer); err == nil {
			return id.String()
		}
		fmt.Fprintln(os.Stderr, "That is not a UUID. The registration tool saved it as agent_id.")
	}
}

func showLogin(p *screen.Page, l account.SavedKey) {
	p.Line("The key works, and is saved in %s.", l.File)
	if l.Known {
		p.Line("It belongs to account %s, which keeps its history.", l.AccountNames.Of(l.Account))
	}
	if len(l.Unwatched) > 0 {
		p.Line("These open needs have no working key here. " +
			"They are left unwatched, unless a host has a key of its own:")
		for _, need := range l.Unwatched {
			p.Line("  In account %s: %s", l.AccountNames.Of(need.Account), describeOpen(need))
		}
		p.Line("If such an account is this same agent: handoffd accounts merge %s ACCOUNT", l.Account)
	}
	if strings.EqualFold(string(l.Default), l.Name) {
		p.Line("Next: handoffd setup")
		return
	}
	if l.Default != "" {
		p.Line("Hosts and commands that name no agent stay with %s.", l.Default)
	}
	p.Line("To use this one: handoffd setup HOST --write --agent %q", l.Name)
}

func (a *app) logoutCommand() *cobra.Command {
	s := spec{capability: "logout", flags: map[string]string{"name": noFlag}}
	return a.customCommand(s, func(ctx context.Context, req action.Request, in input) error {
		if a.settings.Agent != "" {
			in.setText("name", a.settings.Agent)
		}
		warnings := a.logoutWarnings()
		a.say(warnings...)
		if len(warnings) > 0 && req.Person && !confirm(ctx, "Remove the key?") {
			return errors.New("nothing was removed")
		}
		return callAndShow(ctx, a, req, in, showLogout)
	})
}

// logoutWarnings has none for a key that logout will refuse to remove.
func (a *app) logoutWarnings() []string {
	id, err := a.settings.FindAgent(a.settings.Agent)
	if err != nil || filepath.Dir(id.Source) != a.settings.AgentsDir() {
		return nil
	}
	setup, err := hosts.New(hosts.Options{Settings: a.settings})
	if err != nil {
		return []string{"Cannot tell which hosts use this key: " + err.Error()}
	}
	return setup.LogoutWarnings(id)
}

func showLogout(p *screen.Page, l account.RemovedKey) {
	p.Line("Removed %s. The key still works at the service, and its handoffs stay in the database.", l.File)
	for _, source := range l.StillIn {
		p.Line("A key for this agent or name is still in %s.", source)
	}
	if len(l.Open) == 0 {
		p.Line("Nothing is open.")
		return
	}
	p.Line("These needs are still open, and may be charged for. Without a key, nothing watches them:")
	showOpen(p, l.Open)
}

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

func (a *app) doctorCommand() *cobra.Command {
	c := engine.Catalogue.Lookup("doctor")
	return &cobra.Command{
		Use:   c.Command,
		Short: c.Title,
		Long:  c.Purpose,
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			checkup, err := a.checkup(cmd.Context())
			if err != nil {
				return err
			}
			return printValue(a, checkup, showCheckup)
		},
	}
}

// checkup goes on with default settings if it must, as long as it is clear where the home and the service are.
func (a *app) checkup(ctx context.Context) (checkup keys.Checkup, err error) {
	settingsErr := a.open()
	if settingsErr == nil {
		return call[keys.Checkup](ctx, a, "doctor", nil)
	}
	if defaults, unusable := config.Defaults(os.Getenv); unusable == nil {
		a.wire(defaults)
		checkup, err = call[keys.Checkup](ctx, a, "doctor", nil)
	}
	checkup.Settings = []keys.Setting{} // the defaults are not what the user set
	checkup.Findings = slices.Insert(checkup.Findings, 0, keys.Finding{
		Check:   "settings",
		Level:   keys.Fault,
		Message: a.masker.Text(settingsErr.Error()),
		Fix:     "Correct that setting. No other command runs until then.",
	})
	return checkup, err
}

func showCheckup(p *screen.Page, checkup keys.Checkup) {
	if len(checkup.Settings) > 0 {
		p.Row("SETTING", "VALUE", "FROM")
		for _, s := range checkup.Settings {
			p.Row(s.Name, s.Value, s.From)
		}
		p.Line("")
	}
	for _, f := range checkup.Findings {
		p.Line("%s\t%s\t%s", f.Level, f.Check, f.Message)
		if f.Fix != "" {
			p.Line("\t\tFix: %s", f.Fix)
		}
	}
}
