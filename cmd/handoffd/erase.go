package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"handoffd/internal/logbook"
	"handoffd/internal/screen"
)

func (a *app) eraseCommand() *cobra.Command {
	return command(a, spec{
		capability: "erase",
		args:       "[REF]",
		positions:  positionID,
		example:    "  handoffd erase h12\n  handoffd erase h12 --near-copies\n  handoffd erase --seq 4711",
		prepare:    a.confirmErase,
	}, showErasure)
}

// confirmErase asks at a terminal. Without one the call goes ahead, to be refused and logged.
func (a *app) confirmErase(cmd *cobra.Command, in input) error {
	if in.has("seq") == in.has("handoff_id") {
		return usageWithHelp(cmd, "give either REF or --seq")
	}
	if !atTerminal() || in.isTrue("dry_run") {
		return nil
	}
	what := "the detail of event " + in.text("seq")
	if in.has("handoff_id") { // shows which need a mistyped ref would erase
		h, err := a.getHandoff(cmd.Context(), in)
		if err != nil {
			return err
		}
		summary := screen.Fit(h.Summary, summaryWidth)
		what = fmt.Sprintf("the text, notes, checks and verdict of %s (%q)", in.text("handoff_id"), summary)
	}
	question := "This removes " + what + " for good. ConnexAgents, backups and exports keep their copies. Erase?"
	if !confirm(cmd.Context(), screen.Clean(question)) {
		return errors.New("not erased")
	}
	if in.has("near_copies") {
		return nil
	}
	return a.offerNearCopies(cmd.Context(), in)
}

// offerNearCopies asks before anything is erased, because afterwards there is no text to find them by.
func (a *app) offerNearCopies(ctx context.Context, in input) error {
	dryRun := maps.Clone(in)
	dryRun.setBool("dry_run", true)
	found, err := call[logbook.Erasure](ctx, a, "erase", dryRun)
	if err != nil {
		return err
	}
	if len(found.NearCopies) == 0 {
		return nil
	}
	page := screen.New(os.Stderr)
	showNearCopies(page, found.NearCopies)
	if err := page.Flush(); err != nil {
		return err
	}
	if confirm(ctx, "Erase their details too?") {
		in.setBool("near_copies", true)
	}
	return nil
}

func showNearCopies(p *screen.Page, copies []logbook.NearCopy) {
	p.Line("These other events hold much of the same text:")
	p.Row("SEQ", "ACTION", "OUTCOME", "TEXT")
	for _, c := range copies {
		p.Row(c.Seq, c.Action, c.Outcome, screen.Fit(c.Excerpt, summaryWidth))
	}
}

func showErasure(p *screen.Page, e logbook.Erasure) {
	if len(e.Refs) > 0 {
		p.Line("Erased %s.", strings.Join(e.Refs, ", "))
	}
	p.Line("Event details erased: %s.", e.Events)
	if len(e.Remains) > 0 {
		p.Line("Much of the text is still in %s. Erase each that should lose it too.", strings.Join(e.Remains, ", "))
	}
	for _, folder := range e.OldFiles {
		p.Line("The database that a restore replaced may still hold the text. Delete %s to remove it.", folder)
	}
	if len(e.NearCopies) > 0 {
		showNearCopies(p, e.NearCopies)
		p.Line("`handoffd erase --seq SEQ` erases one.")
	}
}
