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

func (a *app) backupCommand() *cobra.Command {
	return command(a, spec{capability: "backup", args: "FILE", positions: []string{"file"}}, showBackup)
}

func showBackup(p *screen.Page, b logbook.Backup) {
	p.Line("Wrote %s, up to %s", b.File, b.Checkpoint)
	if b.Unconfirmed+b.Voided > 0 {
		p.Line("In the copy, needs being sent (%s) are unconfirmed and unused approvals (%s) are void.",
			b.Unconfirmed, b.Voided)
	}
}

func (a *app) restoreCommand() *cobra.Command {
	return command(a, spec{
		capability: "restore",
		args:       "[FILE]",
		positions:  []string{"file"},
		prepare:    confirmRestore,
		example:    "  handoffd restore ~/backups/handoffd-monday.db\n  handoffd restore --fresh",
	}, showRestoration)
}

// confirmRestore asks at a terminal. Without one the call goes ahead, to be refused and logged.
func confirmRestore(cmd *cobra.Command, in input) error {
	if in.has("file") == in.isTrue("fresh") {
		return usageWithHelp(cmd, "give either FILE or --fresh")
	}
	replacement := "a new one"
	if in.has("file") {
		if _, err := os.Stat(in.text("file")); err != nil {
			return nil // the call goes ahead, to be refused and logged
		}
		replacement = screen.Clean(in.text("file"))
	}
	question := "This replaces the database and its log with " + replacement + ", and keeps the old files. Go on?"
	if atTerminal() && !confirm(cmd.Context(), question) {
		return errors.New("not restored")
	}
	return nil
}

func showRestoration(p *screen.Page, r logbook.Restoration) {
	if r.File == "" {
		p.Line("Started a new log. Keys and settings are unchanged.")
	} else {
		p.Line("Restored %s. Its log is intact.", r.File)
	}
	list := func(format string, refs []string) {
		if len(refs) > 0 {
			p.Line(format, strings.Join(refs, ", "))
		}
	}
	list("Needs carried over: %s.", r.Carried)
	list("Rebuilt from their events, so the project and perhaps the text or id are missing: %s.", r.Incomplete)
	list("Not filed at the time of the backup, but perhaps since, so now unconfirmed: %s.", r.InDoubt)
	list("Erased again: %s.", r.Erased)
	for _, need := range r.Renamed {
		p.Line("What was %s is now %s, because the backup gives that ref to another need.", need.From, need.To)
	}
	switch r.Old {
	case logbook.Unreadable:
		p.Line("The old database was missing or unreadable, so nothing was carried over.")
	case logbook.PartlyRead:
		p.Line("The old database is damaged, and some of it could not be read.")
	}
	if r.Old != logbook.WhollyRead || r.Unread > 0 {
		p.Line("A need that is missing here is neither watched nor guarded against a second filing: " +
			"`handoffd status ID` tracks it again. Erased text may be back.")
	}
	p.Line("Later calls were not carried over. The next need will be %s.", r.NextRef)
	if r.Kept != "" {
		p.Line("The old files are in %s. `handoffd erase REF` does not reach them.", r.Kept)
	}
}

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
