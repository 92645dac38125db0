package main

import (
	"slices"

	"github.com/spf13/cobra"

	"handoffd/internal/action"
	"handoffd/internal/audit"
	"handoffd/internal/screen"
)

func (a *app) logCommands() []*cobra.Command {
	return []*cobra.Command{
		parent("audit", "Read, verify and copy the audit log", append([]*cobra.Command{
			command(a, spec{capability: "get_audit_log", args: "[REF]", positions: positionID}, showEvents),
		}, a.mirrorCommands()...)...),
	}
}

// showEvents puts the newest last, where a terminal shows it.
func showEvents(p *screen.Page, page action.Events) {
	if len(page.Events) == 0 {
		p.Line("No events.")
		return
	}
	p.Row("SEQ", "AT", "KIND", "REF", "ACTION", "ACTOR", "OUTCOME")
	for _, e := range slices.Backward(page.Events) {
		eventRow(p, &e)
	}
	showCursor(p, page.NextCursor)
}

func eventRow(p *screen.Page, e *audit.Event) {
	p.Row(e.Seq, screen.Clock(e.At), e.Kind, e.Ref, e.Action, screen.Fit(string(e.Actor), 24), e.Outcome)
}
