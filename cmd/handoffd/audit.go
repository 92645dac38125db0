package main

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"handoffd/internal/action"
	"handoffd/internal/audit"
	"handoffd/internal/logbook"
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
