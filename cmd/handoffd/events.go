package main

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"handoffd/internal/action"
	"handoffd/internal/audit"
	"handoffd/internal/screen"
)

func (a *app) auditListCommand() *cobra.Command {
	var follow bool
	cmd := a.ownRun(spec{capability: "get_audit_log", args: "[REF]", positions: positionID}, func(ctx context.Context, req action.Request, in input) error {
		if !follow {
			return respond(ctx, a, req.Name, in, showEvents)
		} else if in["cursor"] != nil {
			return usage("--follow goes forward and --cursor back; give one of them")
		}
		if err := a.follow(ctx, req, in); ctx.Err() == nil {
			return err
		}
		return nil // an interrupt is how following ends
	})
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "Then print each new event until interrupted; with --json, one object a line")
	return cmd
}

// follow opens the feed before it reads the first page, so that nothing falls between them.
func (a *app) follow(ctx context.Context, req action.Request, in input) error {
	text := func(field string) string { s, _ := in[field].(string); return strings.TrimSpace(s) }
	word := func(field string) string { return strings.ToLower(text(field)) }
	feed, refused := a.engine.Follow(ctx, req.Caller, action.EventFilter{
		ID: word("handoff_id"), Kind: word("kind"), Action: word("action"), Actor: text("actor"), Outcome: word("outcome"),
		Period: action.Period{Since: text("since"), Until: text("until")},
	})
	page, err := action.Do[action.Events](ctx, a.engine, req, in)
	if err = cmp.Or(err, refused); err != nil {
		return err
	}
	slices.Reverse(page.Events)
	for events, shown := page.Events, int64(0); ; {
		for _, e := range events {
			if e.Seq > shown && err == nil {
				shown, err = e.Seq, printValue(a, e, eventLine)
			}
		}
		if err != nil {
			return err
		}
		var entries []action.Entry
		entries, err = feed.Next(ctx)
		events = events[:0]
		for _, entry := range entries {
			events = append(events, entry.Event)
		}
	}
}

// eventLine has fixed widths, since the lines to come cannot be measured.
func eventLine(p *screen.Page, e audit.Event) {
	p.Line("%-7s %s  %-18s %-6s %-20s %-16s %s", e.Seq, screen.Clock(e.At), e.Kind,
		cmp.Or(e.Ref, "-"), cmp.Or(e.Action, "-"), screen.Fit(string(cmp.Or(e.Actor, "-")), 24), cmp.Or(e.Outcome, "-"))
}

// showEvents puts the newest last, where a terminal shows it.
func showEvents(p *screen.Page, page action.Events) {
	if len(page.Events) == 0 {
		p.Line("No events.")
		return
	}
	p.Row("SEQ", "AT", "KIND", "REF", "ACTION", "ACTOR", "OUTCOME")
	for _, e := range slices.Backward(page.Events) {
		p.Row(e.Seq, screen.Clock(e.At), e.Kind, e.Ref, e.Action, screen.Fit(string(e.Actor), 24), e.Outcome)
	}
	showCursor(p, page.NextCursor)
}
