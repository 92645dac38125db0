package main

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"handoffd/internal/action"
	"handoffd/internal/audit"
	"handoffd/internal/proof"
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

// followEvents opens the feed before it reads the first page, so that nothing falls between them.
func (a *app) followEvents(ctx context.Context, req action.Request, in input) error {
	feed, feedErr := a.engine.Follow(ctx, req.Caller, eventFilter(in))
	page, err := action.Do[action.Events](ctx, a.engine, req, in)
	if err != nil { // before feedErr, since this one is logged and names the bad argument
		return err
	}
	if feedErr != nil {
		return feedErr
	}
	var lastOnPage int64
	for _, e := range slices.Backward(page.Events) {
		if err := printValue(a, e, eventLine); err != nil {
			return err
		}
		lastOnPage = e.Seq
	}
	for {
		entries, err := feed.Next(ctx)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			if entry.Seq <= lastOnPage {
				continue
			}
			if err := printValue(a, entry.Event, eventLine); err != nil {
				return err
			}
		}
	}
}

func eventFilter(in input) action.EventFilter {
	return action.EventFilter{
		ID:      in.word("handoff_id"),
		Kind:    in.word("kind"),
		Action:  in.word("action"),
		Actor:   strings.TrimSpace(in.text("actor")),
		Outcome: in.word("outcome"),
		Period: action.Period{
			Since: strings.TrimSpace(in.text("since")),
			Until: strings.TrimSpace(in.text("until")),
		},
	}
}

// eventLine has fixed widths, since the lines to come cannot be measured.
func eventLine(p *screen.Page, e audit.Event) {
	actor := screen.Fit(string(cmp.Or(e.Actor, "-")), 24)
	p.Line("%-7s %s  %-18s %-6s %-20s %-16s %s", e.Seq, screen.Clock(e.At), e.Kind,
		cmp.Or(e.Ref, "-"), cmp.Or(e.Action, "-"), actor, cmp.Or(eventOutcome(e), "-"))
}

// showEvents puts the newest last, where a terminal shows it.
func showEvents(p *screen.Page, page action.Events) {
	if len(page.Events) == 0 {
		p.Line("No events.")
		return
	}
	p.Row("SEQ", "AT", "KIND", "REF", "ACTION", "ACTOR", "OUTCOME")
	for _, e := range slices.Backward(page.Events) {
		p.Row(e.Seq, screen.Clock(e.At), e.Kind, e.Ref, e.Action, screen.Fit(string(e.Actor), 24), eventOutcome(e))
	}
	showCursor(p, page.NextCursor)
}

// eventOutcome keeps a verification that failed from reading as a pass.
func eventOutcome(e audit.Event) string {
	if v := proof.Recorded(&e); v != nil && v.Failed() {
		return "FAILED"
	}
	return string(e.Outcome)
}

func showFoundEvents(p *screen.Page, found action.FoundEvents) {
	if found.FilingCount > 0 {
		p.Line("Filings: %s. The newest:", found.FilingCount)
		for _, filing := range found.Filings {
			p.Row("  "+filing.Ref, filing.Headline)
		}
		p.Line("")
	}
	showEvents(p, found.Events)
	if found.CountIsCut {
		p.Line("Matching events: over %s", found.Count)
	} else {
		p.Line("Matching events: %s", found.Count)
	}
	if found.ReadsHidden {
		p.Line("Successful reads are left out; --reads shows them.")
	}
}
