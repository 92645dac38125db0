package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"handoffd/internal/action"
	"handoffd/internal/engine"
)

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
