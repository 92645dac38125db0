package main

import (
	"github.com/spf13/cobra"

	"handoffd/internal/action"
	"handoffd/internal/screen"
)

func (a *app) mirrorCommands() []*cobra.Command {
	return []*cobra.Command{command(a, spec{
		capability: "mirror_audit",
		example:    "  HANDOFFD_MIRROR_URL=postgres://handoffd@db.example/audit handoffd audit mirror --follow",
	}, showMirrored)}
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
