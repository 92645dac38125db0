package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"handoffd/internal/action"
)

// coversAllAgents lists the commands that --agent can neither narrow nor act for.
var coversAllAgents = []string{
	"accounts merge", "approve", "deny", "erase", "audit verify", "audit export", "audit mirror",
	"backup", "restore", "daemon", "poll", "web", "demo", "fakeapi", "service",
}

// refuseIdleAgentFlag keeps a command from covering every account when one was asked for.
func (a *app) refuseIdleAgentFlag(cmd *cobra.Command) error {
	if !a.agentFlagGiven {
		return nil
	}
	for c := cmd; c.HasParent(); c = c.Parent() {
		name := strings.TrimPrefix(c.CommandPath(), c.Root().Name()+" ")
		if slices.Contains(coversAllAgents, name) {
			return usage("`%s` is not about one agent; leave out --agent", name)
		}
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
	case "report", "list_approvals", "list_accounts", "search_audit", "get_stage_times":
		return a.agent
	case "find_specialist":
		return ""
	}
	if action.Lookup(capability).Scope != action.OwnAccount {
		return ""
	}
	return a.agent
}
