package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"handoffd/internal/action"
	"handoffd/internal/proof"
	"handoffd/internal/screen"
)

// confirmErase asks at a terminal. Without one the call goes ahead, to be refused and logged.
func (a *app) confirmErase(cmd *cobra.Command, in input) error {
	if (in["seq"] == nil) == (in["handoff_id"] == nil) {
		return usage("give either REF or --seq\nSee `%s --help`.", cmd.CommandPath())
	}
	if !atTerminal() || in["dry_run"] == "true" {
		return nil
	}
	what := fmt.Sprintf("the detail of event %s", in["seq"])
	if ref := in["handoff_id"]; ref != nil { // shows which need a mistyped ref would erase
		h, err := call[action.Details](cmd.Context(), a, "get_handoff", input{"handoff_id": ref})
		if err != nil {
			return err
		}
		summary := screen.Fit(string(h.Summary), summaryWidth)
		what = fmt.Sprintf("the text, notes, checks and verdict of %s (%q)", ref, summary)
	}
	question := "This removes " + what + " for good. ConnexAgents, backups and exports keep their copies. Erase?"
	if !confirm(cmd.Context(), screen.Clean(question)) {
		return errors.New("not erased")
	}
	if in["near_copies"] != nil {
		return nil
	}
	return a.offerNearCopies(cmd.Context(), in)
}

// offerNearCopies asks before anything is erased, because afterwards there is no text to find them by.
func (a *app) offerNearCopies(ctx context.Context, in input) error {
	trial := maps.Clone(in)
	trial["dry_run"] = "true"
	found, err := call[proof.Erasure](ctx, a, "erase", trial)
	if err != nil || len(found.NearCopies) == 0 {
		return err
	}
	page := screen.New(os.Stderr)
	showNearCopies(page, found.NearCopies)
	if err := page.Flush(); err != nil {
		return err
	}
	if confirm(ctx, "Erase their details too?") {
		in["near_copies"] = "true"
	}
	return nil
}

func showNearCopies(p *screen.Page, copies []proof.NearCopy) {
	p.Line("These other events hold much of the same text:")
	p.Row("SEQ", "ACTION", "OUTCOME", "TEXT")
	for _, c := range copies {
		p.Row(c.Seq, c.Action, c.Outcome, screen.Fit(c.Excerpt, summaryWidth))
	}
}

func showErasure(p *screen.Page, e proof.Erasure) {
	if len(e.Refs) > 0 {
		p.Line("Erased %s.", strings.Join(e.Refs, ", "))
	}
	p.Line("Event details erased: %s.", e.Events)
	if len(e.Remains) > 0 {
		p.Line("Much of the text is still in %s. Erase each that should lose it too.", strings.Join(e.Remains, ", "))
	}
	if len(e.NearCopies) > 0 {
		showNearCopies(p, e.NearCopies)
		p.Line("`handoffd erase --seq SEQ` erases one.")
	}
}
