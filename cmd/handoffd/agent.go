package main

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"handoffd/internal/action"
	"handoffd/internal/config"
	"handoffd/internal/engine"
	"handoffd/internal/errcode"
)

// startsWithoutAgent lists the commands that go on when --agent names no identity: login makes it, doctor
// reports it, fakeapi uses none, and what a host or a shell starts must not fail for want of a key.
var startsWithoutAgent = []string{
	"handoffd", "mcp", "brief", "wake", "login", "doctor", "fakeapi", "help", cobra.ShellCompRequestCmd,
}

// resolveAgent runs before every command. It turns the agent's name, as it was typed, into its file's.
func (a *app) resolveAgent(cmd *cobra.Command) error {
	if a.agent == "" && os.Getenv("HANDOFFD_AGENT") == "" {
		return nil
	}
	settings, badSettings := config.Defaults(os.Getenv)
	if badSettings != nil {
		return nil // each command reports them in its own way
	}
	name := cmp.Or(a.agent, settings.Agent)
	if name == "" {
		return nil
	}
	id, err := settings.FindAgent(name)
	if err == nil {
		a.agent = id.Name
		return nil
	}
	if slices.Contains(startsWithoutAgent, cmd.Name()) {
		return nil
	}
	const hint = "Name one of those, or save this agent's key with `handoffd login --agent NAME`."
	return errcode.New(errcode.NotConfigured, hint, "%s", a.masker.Text(err.Error()))
}

// disclosesAllAgents lists the commands that hand out every account's data, and that --agent cannot narrow.
var disclosesAllAgents = []string{"audit export", "audit mirror", "backup", "web"}

// refuseAgentFlag keeps a command from handing out every account's data when one was asked for.
func (a *app) refuseAgentFlag(cmd *cobra.Command) error {
	name := strings.TrimPrefix(cmd.CommandPath(), cmd.Root().Name()+" ")
	if a.agentFlagGiven && slices.Contains(disclosesAllAgents, name) {
		return usage("`%s` is not about one agent; leave out --agent", name)
	}
	return nil
}

// agentFilter returns the agent to whose account --agent narrows a capability, if it does.
// HANDOFFD_AGENT only says who files, and hides nothing from a person.
func (a *app) agentFilter(capability string) string {
	if !a.agentFlagGiven {
		return ""
	}
	switch capability {
	case "report", "list_approvals", "list_accounts":
		return a.agent
	case "find_specialist":
		return ""
	}
	if engine.Catalogue.Lookup(capability).Scope != action.OwnAccount {
		return ""
	}
	return a.agent
}
