package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/google/uuid"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"handoffd/internal/account"
	"handoffd/internal/action"
	"handoffd/internal/config"
	"handoffd/internal/errcode"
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
		req.LoginPrompts = &account.Prompts{AgentID: askAgentID, Join: offerJoin}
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

func offerJoin(ctx context.Context, offer account.JoinOffer) bool {
	p := screen.New(os.Stderr)
	p.Line("The service cannot tell whether this key replaces that of account %s, which has open needs:", offer.Name)
	showOpenNeeds(p, offer.Open)
	p.Line("If you join them, this key sees and watches all of that account's handoffs. It cannot be undone.")
	if p.Flush() != nil {
		return false
	}
	return confirm(ctx, "Is it the same agent?")
}

func showOpenNeeds(p *screen.Page, needs []errcode.OpenNeed) {
	if !slices.ContainsFunc(needs, func(need errcode.OpenNeed) bool { return need.Summary != "" }) {
		p.Row("REF", "STATE") // a script is not given another agent's text
		for _, need := range needs {
			p.Row(need.Ref, need.State)
		}
		return
	}
	p.Row("REF", "STATE", "SUMMARY")
	for _, need := range needs {
		p.Row(need.Ref, need.State, screen.Fit(need.Summary, 60))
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
		p.Row("REF", "STATE", "ACCOUNT", "SUMMARY")
		for _, need := range l.Unwatched {
			p.Row(need.Ref, need.State, l.AccountNames.Of(need.Account), screen.Fit(need.Summary, 60))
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
