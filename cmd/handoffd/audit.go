package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"handoffd/internal/action"
	"handoffd/internal/audit"
	"handoffd/internal/logbook"
	"handoffd/internal/report"
	"handoffd/internal/screen"
)

func (a *app) auditCommand() *cobra.Command {
	checkpoint := spec{capability: "audit_checkpoint"}
	verify := spec{capability: "verify_audit", example: `  handoffd audit verify --checkpoint "$(cat kept-elsewhere)"`}
	export := spec{
		capability: "export_audit",
		args:       "[REF]",
		positions:  positionID,
		example:    "  handoffd audit export --since 2027-01 --format csv > log.csv",
	}
	mirror := spec{
		capability: "mirror_audit",
		example:    "  HANDOFFD_MIRROR_URL=postgres://handoffd@db.example/audit handoffd audit mirror --follow",
	}
	return parent("audit", "Read, verify and copy the audit log",
		a.auditListCommand(),
		command(a, verify, showVerification),
		command(a, checkpoint, showCheckpoint),
		a.customCommand(export, a.runExport),
		command(a, mirror, showMirrored))
}

func showCheckpoint(p *screen.Page, head audit.Checkpoint) { p.Line("%s", head) }

func showVerification(p *screen.Page, v logbook.Verification) {
	switch {
	case v.OK && v.Seq == 0:
		p.Line("The log is empty. If it should not be, check HANDOFFD_HOME.")
	case v.OK:
		p.Line("The log is intact. Events: %s (%s erased). Handoffs: %s. Checkpoints matched: %s.",
			v.Seq, v.Erasures, v.Handoffs, v.Checkpoints)
		p.Line("Its checkpoint is %s", audit.Checkpoint{Seq: v.Seq, Hash: v.Hash})
	case v.BadSeq == 0:
		p.Line("FAILED: %s.\n%s", v.Problem, v.Advice)
	default:
		p.Line("FAILED at seq %s: %s.\n%s", v.BadSeq, v.Problem, v.Advice)
	}
	if v.Unreadable > 0 {
		p.Line("Unreadable lines skipped in the saved checkpoints: %s.", v.Unreadable)
	}
}

// runExport prints nothing itself, since the action streams the events.
func (a *app) runExport(ctx context.Context, req action.Request, in input) error {
	exported, err := action.Do[logbook.Exported](ctx, a.engine.Path, req, in)
	if err != nil {
		return err
	}
	if exported.Events == 0 {
		fmt.Fprintln(os.Stderr,
			"handoffd: no event matched; `handoffd audit list` shows the kinds, actions and outcomes in use")
	}
	return nil
}

func showMirrored(p *screen.Page, m logbook.Mirrored) {
	if m.PreviousID != "" {
		p.Line("This log has a new id. The mirror keeps its earlier copy as %s.", m.PreviousID)
	}
	if m.Seq == 0 {
		p.Line("No events were copied.")
		return
	}
	p.Line("Events copied: %s. The mirror holds log %s up to seq %s.", m.Copied, m.LogID, m.Seq)
}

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
	if err != nil {
		return err
	}
	feed.Filter.After = page.Filter.After // 0 for a log that was empty, which Follow takes for its head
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

func (a *app) reportCommand() *cobra.Command {
	s := spec{
		capability: "report",
		example:    "  handoffd report --since 2027-01 --until 2027-01 --format csv > january.csv",
	}
	return a.customCommand(s, func(ctx context.Context, req action.Request, in input) error {
		format := in.word("format")
		if a.json && format != "" && format != "json" {
			return usage("--json means --format json; give only one of them")
		}
		a.json = a.json || format == "json"
		r, err := action.Do[report.Report](ctx, a.engine.Path, req, in)
		if err != nil {
			return err
		}
		if format != "csv" {
			return printValue(a, r, report.Show)
		}
		page := screen.New(os.Stderr) // so that the file is one clean table
		report.ShowTotals(page, r)
		return errors.Join(r.WriteCSV(os.Stdout), page.Flush())
	})
}
