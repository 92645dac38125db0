package main

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"handoffd/internal/handoff"
)

func (a *app) handoffCommands() []*cobra.Command {
	return []*cobra.Command{
		command(a, spec{capability: "get_next_actions"}, showNext),
		command(a, spec{
			capability: "find_specialist", prepare: a.prepareFiling, retry: askIfDistinct,
			flags: map[string]string{"gap_summary": "summary", "acceptance_criteria": "criterion", "domain_hint": "hint"},
			example: `  handoffd file --summary 'GET /orders returns 401 after the token is refreshed' \
    --criterion 'GET /orders returns 200' --deadline 48h --notes 'replay: make smoke'`,
		}, showFiling),
		command(a, spec{capability: "get_handoff_status", args: "REF", positions: positionID}, showStatus),
		command(a, spec{capability: "list_handoffs"}, showPage),
		command(a, spec{capability: "search_handoffs", args: "WORDS...", positions: []string{"query"}}, showPage),
		command(a, spec{capability: "get_handoff", args: "REF", positions: positionID}, showDetails),
		command(a, spec{
			capability: "update_handoff", args: "REF", positions: positionID, prepare: splitLabels,
			flags: map[string]string{"labels": "label", "acknowledged": "ack", "link_handoff_id": "link"},
			example: "  handoffd update h12 --ack --label auth,urgent\n" +
				"  handoffd update h12 --notes - <findings.txt   # - reads stdin\n" +
				"  handoffd update h12 --label ''   # removes all labels",
		}, showUpdated),
		a.checkCommand(),
		command(a, spec{capability: "archive_handoff", args: "REF", positions: positionID}, showUpdated),
		command(a, spec{capability: "get_related", args: "REF", positions: positionID}, showRelated),
		command(a, spec{
			capability: "wait_for_handoff", args: "[REF]", positions: positionID, prepare: spanAsSeconds,
			flags: map[string]string{"timeout_seconds": "timeout"}, example: "  handoffd wait h12 --timeout 2h   # only MCP is limited to 50 s",
		}, showWaited),
		command(a, spec{capability: "list_match_proposals"}, showProposals),
	}
}

func (a *app) noteIgnoredAgent(*cobra.Command, input) error {
	if own := a.settings.Keyring().Own; a.agent != "" && own.Name == "" && own.Source != "" {
		fmt.Fprintf(os.Stderr, "handoffd: --agent is ignored, because %s is set\n", own.Source)
	}
	return nil
}

func splitLabels(_ *cobra.Command, in input) error {
	if given, ok := in["labels"].([]string); ok {
		in["labels"] = append([]string{}, strings.FieldsFunc(strings.Join(given, ","), func(r rune) bool { return r == ',' })...)
	}
	return nil
}

func spanAsSeconds(_ *cobra.Command, in input) error {
	given, _ := in["timeout_seconds"].(string)
	span, err := handoff.ParseSpan(given)
	if errors.Is(err, handoff.ErrAmbiguousSpan) {
		return usage("--timeout %w", err)
	}
	if err == nil {
		in["timeout_seconds"] = strconv.Itoa(int((span + time.Second - 1) / time.Second))
	}
	return nil
}
