package main

import (
	"errors"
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
