package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"handoffd/internal/action"
	"handoffd/internal/audit"
	"handoffd/internal/screen"
)

func (a *app) logCommands() []*cobra.Command {
	return []*cobra.Command{
		parent("audit", "Read, verify and copy the audit log", append([]*cobra.Command{
			a.auditListCommand(), a.verifyCommand(),
			command(a, spec{capability: "audit_checkpoint"}, func(p *screen.Page, head audit.Checkpoint) { p.Line("%s", head) }),
			a.exportCommand(),
		}, a.mirrorCommands()...)...),
		command(a, spec{
			capability: "erase", args: "[REF]", positions: positionID, prepare: confirmErase,
			example: "  handoffd erase h12\n  handoffd erase --seq 4711",
		}, showErasure),
		command(a, spec{capability: "backup", args: "FILE", positions: []string{"file"}}, showBackup),
	}
}

// ownRun makes the command for s, but leaves the call and the printing to run.
func (a *app) ownRun(s spec, run func(context.Context, action.Request, input) error) *cobra.Command {
	cmd := command[struct{}](a, s, nil)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := a.open(); err != nil {
			return err
		}
		return run(cmd.Context(), a.request(s.capability), s.input(cmd, action.Lookup(s.capability).Input(), args))
	}
	return cmd
}

// collectLess suits a pass over the whole log, which makes much garbage and keeps little.
func collectLess() {
	debug.SetGCPercent(400)
	debug.SetMemoryLimit(26 << 20)
}

func (a *app) verifyCommand() *cobra.Command {
	s := spec{capability: "verify_audit", example: `  handoffd audit verify --checkpoint "$(cat kept-elsewhere)"`}
	return a.ownRun(s, func(ctx context.Context, req action.Request, in input) error {
		collectLess()
		if term.IsTerminal(int(os.Stderr.Fd())) {
			req.Progress = func(done, total int64) { fmt.Fprintf(os.Stderr, "Checked %d of %d events\r", done, total) }
		}
		v, err := action.Do[action.Verification](ctx, a.engine, req, in)
		if req.Progress != nil {
			fmt.Fprintf(os.Stderr, "%60s\r", "")
		}
		if err == nil {
			err = printValue(a, v, showVerification)
		}
		if err == nil && v.Failed() {
			return exit{status: 1}
		}
		return err
	})
}

func showVerification(p *screen.Page, v action.Verification) {
	switch {
	case v.OK:
		p.Line("The log is intact. Events: %s (%s erased). Handoffs: %s. Checkpoints matched: %s.", v.Seq, v.Erasures, v.Handoffs, v.Checkpoints)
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

func (a *app) exportCommand() *cobra.Command {
	s := spec{capability: "export_audit", args: "[REF]", positions: positionID, example: "  handoffd audit export --since 2027-01 --format csv > log.csv"}
	return a.ownRun(s, func(ctx context.Context, req action.Request, in input) error {
		collectLess()
		_, err := action.Do[action.Exported](ctx, a.engine, req, in)
		return err
	})
}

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
	}, 0)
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

// confirmErase asks at a terminal. Without one the call goes ahead, to be refused and logged.
func confirmErase(cmd *cobra.Command, in input) error {
	what := fmt.Sprintf("the text, notes, checks and verdict of %s", in["handoff_id"])
	if (in["seq"] == nil) == (in["handoff_id"] == nil) {
		return usage("give either REF or --seq\nSee `%s --help`.", cmd.CommandPath())
	} else if in["seq"] != nil {
		what = fmt.Sprintf("the detail of event %s", in["seq"])
	}
	if atTerminal() && !confirm(cmd.Context(), screen.Clean("This removes "+what+" for good. ConnexAgents, backups and exports keep their copies. Erase?")) {
		return errors.New("not erased")
	}
	return nil
}

func showErasure(p *screen.Page, e action.Erasure) {
	if len(e.Refs) > 0 {
		p.Line("Erased %s.", strings.Join(e.Refs, ", "))
	}
	if p.Line("Event details erased: %s.", e.Events); len(e.Remains) > 0 {
		p.Line("The same summary is still in %s. Erase each that should lose it too.", strings.Join(e.Remains, ", "))
	}
}

func showBackup(p *screen.Page, b action.Backup) {
	p.Line("Wrote %s, up to %s", b.File, b.Checkpoint)
	if b.Unconfirmed+b.Voided > 0 {
		p.Line("In the copy, needs being sent (%s) are unconfirmed and unused approvals (%s) are void.", b.Unconfirmed, b.Voided)
	}
}
