package main

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"handoffd/internal/engine"
	"handoffd/internal/errcode"
	"handoffd/internal/filing"
	"handoffd/internal/rawjson"
	"handoffd/internal/screen"
)

func (a *app) fileCommand() *cobra.Command {
	return command(a, spec{
		capability: "find_specialist",
		flags: map[string]string{
			"gap_summary":         "summary",
			"acceptance_criteria": "criterion",
			"domain_hint":         "hint",
		},
		example: `  handoffd file --summary 'GET /orders returns 401 after the token is refreshed' \
    --criterion 'GET /orders returns 200' --hint api-auth --deadline 48h --notes 'replay: make smoke'`,
		prepare: a.prepareFiling,
		retry:   askIfDistinct,
	}, showFiling)
}

func (a *app) prepareFiling(_ *cobra.Command, in input) error {
	if in.has("distinct_from") { // a script may pass an empty one
		in.setList("distinct_from", strings.Fields(strings.Join(in.list("distinct_from"), " ")))
	}
	own := a.settings.Keyring().Own
	keyFromEnvironment := own.Name == "" && own.Source != ""
	if a.agent != "" && keyFromEnvironment {
		fmt.Fprintf(os.Stderr, "handoffd: --agent is ignored, because %s is set\n", own.Source)
	}
	return nil
}

// askIfDistinct shows a person the open needs that hold a filing. It reports whether to file again.
func askIfDistinct(ctx context.Context, failure *errcode.Error, in input) bool {
	if !failure.IsQuestion || !atTerminal() {
		return false
	}
	page := screen.New(os.Stderr)
	page.Line("These needs are already under way:")
	showOpen(page, failure.Open)
	if page.Flush() != nil || !confirm(ctx, "Is it a different problem, to be filed as well?") {
		failure.Open = nil // the person has just seen them
		failure.Hint = "Go on with that need: `handoffd show REF`."
		return false
	}
	for _, need := range failure.Open {
		in.setList("distinct_from", append(in.list("distinct_from"), need.Ref))
	}
	return true
}

func showOpen(p *screen.Page, open []errcode.OpenNeed) {
	for _, need := range open {
		p.Line("  %s", describeOpen(need))
	}
}

// describeOpen quotes the texts, so that they stay on one line.
func describeOpen(need errcode.OpenNeed) string {
	about := string(need.State)
	if need.Project != "" {
		about += fmt.Sprintf(", in %q", need.Project)
	}
	if need.Summary == "" {
		return fmt.Sprintf("%s (%s): its text is not known here", need.Ref, about)
	}
	return fmt.Sprintf("%s (%s): %q", need.Ref, about, need.Summary)
}

func showFiling(p *screen.Page, f filing.Filing) {
	switch {
	case f.DryRun != nil:
		showDryRun(p, f.DryRun)
	case f.Tracking.Duplicate:
		p.Line("Already filed as %s, so nothing was sent.", f.Tracking.Ref)
	default:
		p.Line("Filed as %s.", f.Tracking.Ref)
	}
	p.Field("id", f.HandoffID)
	if f.Tracking != nil {
		p.Field("state", f.Tracking.State)
		p.Field("deadline", when(f.Tracking.Deadline))
	}
	p.Field("masked", strings.Join(f.Warnings, ", "))
	p.Field("note", engine.InCommands(f.Note))
	for _, earlier := range f.Earlier {
		p.Field("before", earlier.Ref+" "+string(earlier.Summary))
		p.Field("its verdict", earlier.Verdict)
		p.Field("its notes", earlier.Notes)
	}
	if f.Sent != nil {
		sent, _ := rawjson.Marshal(f.Sent) // strings always marshal
		p.Field("sent", string(sent))
	}
	p.Field("service says", f.NextStep)
}

func showDryRun(p *screen.Page, d *filing.DryRun) {
	body, _ := rawjson.Marshal(d.Body) // strings always marshal
	p.Line("Dry run: nothing was sent.")
	p.Field("body", string(body))
	p.Field("outcome", d.Outcome)
	for _, need := range d.Open {
		p.Field("open", describeOpen(need))
	}
	if d.Open == nil && d.Duplicate != nil {
		p.Field("like", d.Duplicate.Ref+" "+string(d.Duplicate.Summary))
	}
}
