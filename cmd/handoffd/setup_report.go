package main

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"handoffd/internal/account"
	"handoffd/internal/errcode"
	"handoffd/internal/hosts"
	"handoffd/internal/keys"
	"handoffd/internal/screen"
)

// A setupReport is the result of setup. Without --json, its steps and notes are said as they come.
type setupReport struct {
	Planned  []string           `json:"planned,omitempty"` // if nobody could be asked
	Done     []string           `json:"done,omitempty"`
	Notes    []string           `json:"notes,omitempty"`
	Problems []string           `json:"problems,omitempty"`
	Snippets []hosts.Snippet    `json:"snippets,omitempty"`
	Findings []keys.Finding     `json:"findings,omitempty"` // advice, which does not decide the exit status
	Open     []errcode.OpenNeed `json:"open,omitzero"`

	app     *app
	failure error
}

func (r *setupReport) moveIn(ctx context.Context, setup *hosts.Setup, agreed bool) error {
	plan, err := setup.Plan()
	if err != nil {
		return err
	}
	if !agreed && len(plan.Steps) > 0 {
		r.failure = r.offer(ctx, plan)
		if r.failure != nil {
			return nil //nolint:nilerr // it is part of the report
		}
	}
	r.apply(ctx, plan)
	switch {
	case setup.Host == "":
		r.Findings, err = r.app.findingsAfterSetup(ctx)
	case setup.File != "" && r.failure == nil:
		r.Snippets, err = setup.HookSnippets()
	}
	ownerErr := setup.GiveHomeToUser()
	r.failure = errors.Join(r.failure, err, ownerErr)
	return nil
}

// findingsAfterSetup runs the check-up. A daemon that has only just been started has not yet said that it is
// watching, so the advice to install one is left out while the service runs.
func (a *app) findingsAfterSetup(ctx context.Context) ([]keys.Finding, error) {
	checkup, err := a.checkup(ctx)
	if !a.serviceRuns(ctx) {
		return checkup.Findings, err
	}
	lacksDaemon := func(f keys.Finding) bool { return f.Fix == account.InstallFix }
	return slices.DeleteFunc(checkup.Findings, lacksDaemon), err
}

// serviceRuns reports whether the user's service is known to be running.
func (a *app) serviceRuns(ctx context.Context) bool {
	service, err := hosts.NewService(a.settings)
	if err != nil || service.CheckRehearsal() != nil {
		return false
	}
	status, err := service.Status(ctx)
	return err == nil && status.Running()
}

// offer fails unless a person agrees to the plan.
func (r *setupReport) offer(ctx context.Context, plan *hosts.Plan) error {
	nobodyToAsk := usage("nothing was changed, since there is no terminal to ask at; --write carries the plan out")
	if r.app.json && !atTerminal() {
		for _, step := range plan.Steps {
			r.add(&r.Planned, "", step.String()+".")
		}
		r.note(plan.Outlook()...)
		return errors.Join(append(plan.Problems, nobodyToAsk)...)
	}
	r.app.say("The plan:")
	for _, step := range plan.Steps {
		r.app.say("  " + step.String() + ".")
	}
	for _, problem := range plan.Problems {
		r.app.say(problem.Error())
	}
	r.app.say(plan.Outlook()...)
	plan.Notes = nil
	if !atTerminal() {
		return nobodyToAsk
	}
	if !confirm(ctx, "Go ahead?") {
		return errors.New("nothing was changed")
	}
	return nil
}

func (r *setupReport) moveOut(ctx context.Context, plan *hosts.Plan, open []errcode.OpenNeed, openErr error) {
	if len(plan.Steps) == 0 && len(plan.Problems) == 0 {
		r.note("There is nothing to undo.")
	}
	r.apply(ctx, plan)
	if openErr != nil {
		r.note("Cannot tell what is still open: " + openErr.Error())
		return
	}
	r.Open = open
}

func (r *setupReport) apply(ctx context.Context, plan *hosts.Plan) {
	r.failure = plan.Apply(ctx, func(step hosts.Step) { r.add(&r.Done, "Done: ", step.String()+".") })
	r.note(plan.Notes...)
}

func (r *setupReport) note(texts ...string) {
	for _, text := range texts {
		r.add(&r.Notes, "", text)
	}
}

func (r *setupReport) add(list *[]string, label, text string) {
	*list = append(*list, r.app.masker.Text(text))
	if !r.app.json {
		r.app.say(label + text)
	}
}

func (r *setupReport) print() error {
	if r.app.json {
		return r.printJSON()
	}
	for _, snippet := range r.Snippets {
		r.app.say(snippet.Advice)
		if _, err := os.Stdout.WriteString(snippet.Text); err != nil {
			return err
		}
	}
	if len(r.Findings) > 0 {
		r.app.say("")
	}
	err := printValue(r.app, r, showSetupReport)
	return errors.Join(r.failure, err)
}

// printJSON prints one value, with any failure inside it.
func (r *setupReport) printJSON() error {
	if r.failure != nil {
		r.Problems = strings.Split(r.app.masker.Text(r.failure.Error()), "\n")
	}
	if err := printValue(r.app, r, showSetupReport); err != nil {
		return err
	}
	if r.failure != nil {
		return errAlreadyShown
	}
	return nil
}

func showSetupReport(p *screen.Page, r *setupReport) {
	showCheckup(p, keys.Checkup{Findings: r.Findings})
	switch {
	case r.Open == nil:
	case len(r.Open) == 0:
		p.Line("Nothing is open.")
	default:
		p.Line("These needs are still open, and may be charged for. They stay in the database:")
		showOpenNeeds(p, r.Open)
	}
}
