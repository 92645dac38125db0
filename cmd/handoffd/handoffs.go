package main

import (
	"context"
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"handoffd/internal/handoff"
	"handoffd/internal/tracking"
)

func (a *app) handoffCommands() []*cobra.Command {
	return []*cobra.Command{
		command(a, spec{capability: "get_next_actions"}, showNext),
		a.fileCommand(),
		command(a, spec{capability: "get_handoff_status", args: "REF", positions: positionID}, showStatus),
		command(a, spec{capability: "list_handoffs", args: "[WORDS...]", positions: []string{"query"}}, showPage),
		command(a, spec{capability: "search_handoffs", args: "WORDS...", positions: []string{"query"}}, showPage),
		command(a, spec{capability: "get_handoff", args: "REF", positions: positionID}, showDetails),
		a.updateCommand(),
		a.checkCommand(),
		a.messageCommand(),
		command(a, spec{capability: "archive_handoff", args: "REF", positions: positionID}, showUpdated),
		command(a, spec{capability: "get_related", args: "REF", positions: positionID}, showRelated),
		a.waitCommand(),
		command(a, spec{capability: "list_match_proposals"}, showProposals),
	}
}

func (a *app) updateCommand() *cobra.Command {
	return command(a, spec{
		capability: "update_handoff",
		args:       "REF",
		positions:  positionID,
		flags:      map[string]string{"labels": "label", "acknowledged": "ack", "link_handoff_id": "link"},
		example: "  handoffd update h12 --ack --label auth,urgent\n" +
			"  handoffd update h12 --notes - <findings.txt   # - reads stdin\n" +
			"  handoffd update h12 --label ''   # removes all labels",
		prepare: splitLabels,
	}, showUpdated)
}

func splitLabels(_ *cobra.Command, in input) error {
	if in.has("labels") {
		joined := strings.Join(in.list("labels"), ",")
		in.setList("labels", strings.FieldsFunc(joined, func(r rune) bool { return r == ',' }))
	}
	return nil
}

func (a *app) waitCommand() *cobra.Command {
	return command(a, spec{
		capability: "wait_for_handoff",
		args:       "[REF]",
		positions:  positionID,
		flags:      map[string]string{"timeout_seconds": "timeout"},
		example:    "  handoffd wait h12 --timeout 2h   # only MCP is limited to 50 s",
		prepare:    timeoutAsSeconds,
	}, showWaited)
}

// timeoutAsSeconds converts a span such as 2h. Anything else is left for the action to judge.
func timeoutAsSeconds(_ *cobra.Command, in input) error {
	span, err := handoff.ParseSpan(in.text("timeout_seconds"))
	if errors.Is(err, handoff.ErrAmbiguousSpan) {
		return usage("--timeout %w", err)
	}
	if err == nil {
		in.setText("timeout_seconds", strconv.Itoa(int(math.Ceil(span.Seconds()))))
	}
	return nil
}

// getHandoff returns the handoff that a command's arguments name.
func (a *app) getHandoff(ctx context.Context, in input) (tracking.Details, error) {
	return call[tracking.Details](ctx, a, "get_handoff", input{"handoff_id": in["handoff_id"]})
}
