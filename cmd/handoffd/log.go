package main

import (
	"context"
	"fmt"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"handoffd/internal/action"
	"handoffd/internal/audit"
	"handoffd/internal/proof"
	"handoffd/internal/restore"
	"handoffd/internal/screen"
)

func (a *app) logCommands() []*cobra.Command {
	return []*cobra.Command{
		parent("audit", "Read, verify and copy the audit log",
			a.auditListCommand(), a.verifyCommand(),
			command(a, spec{capability: "audit_checkpoint"}, func(p *screen.Page, head audit.Checkpoint) { p.Line("%s", head) }),
			a.exportCommand(),
			command(a, spec{
				capability: "mirror_audit",
				example:    "  HANDOFFD_MIRROR_URL=postgres://handoffd@db.example/audit handoffd audit mirror --follow",
			}, showMirrored),
		),
		a.reportCommand(),
		command(a, spec{
			capability: "erase", args: "[REF]", positions: positionID, prepare: a.confirmErase,
			example: "  handoffd erase h12\n  handoffd erase h12 --near-copies\n  handoffd erase --seq 4711",
		}, showErasure),
		command(a, spec{capability: "backup", args: "FILE", positions: []string{"file"}}, showBackup),
	}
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
		v, err := action.Do[proof.Verification](ctx, a.engine, req, in)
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

func showVerification(p *screen.Page, v proof.Verification) {
	switch {
	case v.OK && v.Seq == 0:
		p.Line("The log is empty. If it should not be, check HANDOFFD_HOME.")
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
		exported, err := action.Do[action.Exported](ctx, a.engine, req, in)
		if err == nil && exported.Events == 0 {
			fmt.Fprintln(os.Stderr, "handoffd: no event matched; `handoffd audit list` shows the kinds, actions and outcomes in use")
		}
		return err
	})
}

func showBackup(p *screen.Page, b restore.Backup) {
	p.Line("Wrote %s, up to %s", b.File, b.Checkpoint)
	if b.Unconfirmed+b.Voided > 0 {
		p.Line("In the copy, needs being sent (%s) are unconfirmed and unused approvals (%s) are void.", b.Unconfirmed, b.Voided)
	}
}

func showMirrored(p *screen.Page, m action.Mirrored) {
	if m.PreviousID != "" {
		p.Line("This log has a new id. The mirror keeps its earlier copy as %s.", m.PreviousID)
	}
	if m.Seq == 0 {
		p.Line("No events were copied.")
		return
	}
	p.Line("Events copied: %s. The mirror holds log %s up to seq %s.", m.Copied, m.LogID, m.Seq)
}
