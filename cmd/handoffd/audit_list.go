package main

import (
	"cmp"
	"context"
	"slices"

	"github.com/spf13/cobra"

	"handoffd/internal/action"
	"handoffd/internal/audit"
	"handoffd/internal/logbook"
	"handoffd/internal/screen"
)

func (a *app) auditListCommand() *cobra.Command {
	var follow bool
	s := spec{capability: "get_audit_log", args: "[REF]", positions: positionID}
	cmd := a.customCommand(s, func(ctx context.Context, req action.Request, in input) error {
		if !follow {
			return callAndShow(ctx, a, req, in, showEvents)
		}
		if in.has("cursor") {
			return usage("--follow goes forward and --cursor back; give one of them")
		}
		err := a.followEvents(ctx, req, in)
		if ctx.Err() != nil {
			return nil // an interrupt is how following ends
		}
		return err
	})
	cmd.Flags().BoolVarP(&follow, "follow", "f", false,
		"Then print each new event until interrupted; with --json, one object a line")
	return cmd
}

// followEvents goes on from the head of the log as the first page saw it, so that nothing falls between them.
func (a *app) followEvents(ctx context.Context, req action.Request, in input) error {
	page, err := action.Do[logbook.Events](ctx, a.engine.Path, req, in)
	if err != nil {
		return err
	}
	feed, err := a.engine.Follow(ctx, req.Caller, req.Name, page.Filter)
	slices.Reverse(page.Events)
	for events := page.Events; err == nil; events, err = feed.Next(ctx) {
		for _, e := range events {
			if err := printValue(a, e, eventLine); err != nil {
				return err
			}
		}
	}
	return err
}

// eventLine has fixed widths, since the lines to come cannot be measured.
func eventLine(p *screen.Page, e audit.Event) {
	actor := screen.Fit(cmp.Or(e.Actor, "-"), 24)
	p.Line("%-7s %s  %-18s %-6s %-20s %-16s %s", e.Seq, screen.Clock(e.At), e.Kind,
		cmp.Or(e.Ref, "-"), cmp.Or(e.Action, "-"), actor, cmp.Or(eventOutcome(e), "-"))
}

// showEvents puts the newest last, where a terminal shows it.
func showEvents(p *screen.Page, page logbook.Events) {
	if len(page.Events) == 0 {
		p.Line("No events.")
		return
	}
	p.Row("SEQ", "AT (UTC)", "KIND", "REF", "ACTION", "ACTOR", "OUTCOME")
	for _, e := range slices.Backward(page.Events) {
		p.Row(e.Seq, screen.Clock(e.At), e.Kind, e.Ref, e.Action, screen.Fit(e.Actor, 24), eventOutcome(e))
	}
	showCursor(p, page.NextCursor)
	if page.Count != nil {
		p.Line("Matching events: %s", page.Counted())
	}
}

// eventOutcome keeps a verification that failed from reading as a pass.
func eventOutcome(e audit.Event) string {
	if v := logbook.Recorded(&e); v != nil && v.Failed() {
		return "FAILED"
	}
	return string(e.Outcome)
}
