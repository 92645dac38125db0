package main

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"handoffd/internal/account"
	"handoffd/internal/action"
	"handoffd/internal/config"
	"handoffd/internal/engine"
	"handoffd/internal/errcode"
	"handoffd/internal/hosts"
	"handoffd/internal/keys"
	"handoffd/internal/screen"
)

type setupFlags struct {
	hosts.Options
	write  bool
	remove bool
}

func (a *app) setupCommand() *cobra.Command {
	var flags setupFlags
	cmd := &cobra.Command{
		Use:   "setup [HOST]",
		Short: "Connect the MCP hosts that are installed, or undo that",
		Long: "With no HOST, find the installed hosts, show the plan, ask, connect each and install the service.\n" +
			"With one, print its configuration. HOST is one of " + strings.Join(hosts.Names(), ", ") + ".",
		Example: "  handoffd setup\n  handoffd setup codex --write\n" +
			"  handoffd setup claude-code --write --agent billing --project .\n  handoffd setup --remove",
		Args:      cobra.MaximumNArgs(1),
		ValidArgs: hosts.Names(),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 && strings.TrimSpace(args[0]) == "" {
				return usageWithHelp(cmd, "HOST is blank")
			}
			flags.Host = strings.Join(args, "")
			err := a.setUp(cmd.Context(), flags)
			if _, misused := errors.AsType[hosts.UsageError](err); misused {
				return usageError{error: err}
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&flags.write, "write", false, "change the hosts' files without asking")
	cmd.Flags().BoolVar(&flags.remove, "remove", false, "undo what setup did; the database stays")
	cmd.Flags().StringVar(&flags.File, "file", "", "with HOST, the `PATH` of the only file to change")
	cmd.Flags().StringVar(&flags.Project, "project", "", "with HOST, the only `FOLDER` that the entry is for")
	return cmd
}

func (a *app) setUp(ctx context.Context, flags setupFlags) (err error) {
	if flags.File != "" && !flags.write && !flags.remove {
		return usage("--file needs --write or --remove")
	}
	flags.Executable, err = hosts.Executable()
	if err != nil {
		return err
	}
	if err := a.open(); err != nil {
		return err
	}
	// A database that cannot be read stops no host from moving. The check-up reports it, and so does moveOut.
	inventory, inventoryErr := a.engine.Inventory(atTerminal())
	flags.Services = inventory.Services
	flags.Settings = a.settings
	flags.Keys = setupKeys{app: a}
	setup, err := hosts.New(flags.Options)
	if err != nil {
		return err
	}
	report := &setupReport{app: a}
	switch {
	case flags.remove:
		report.moveOut(ctx, setup.Removal(), inventory.Open, inventoryErr)
	case flags.Host != "" && !flags.write:
		report.Snippets, err = setup.Snippets()
	default:
		err = report.moveIn(ctx, setup, flags.write)
	}
	if err != nil {
		return err
	}
	return report.print()
}

// say writes for the person, on stderr. The texts may quote a host's file.
func (a *app) say(texts ...string) {
	p := screen.New(os.Stderr)
	for _, text := range texts {
		for line := range strings.SplitSeq(a.masker.Text(text), "\n") {
			p.Line("%s", line)
		}
	}
	_ = p.Flush() // there is nowhere left to report it
}

// addEnvFlag lets a hook set variables where there is no shell to do it, and keeps a key out of its command line.
func addEnvFlag(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.Func("env", "set `NAME=VALUE` in the environment", func(setting string) error {
		name, value, found := strings.Cut(setting, "=")
		if !found {
			return errors.New("must be NAME=VALUE")
		}
		return os.Setenv(name, value)
	})
	flags.Func("key-in", "take the key from the variable `NAME`", func(name string) error {
		return os.Setenv("CONNEXAGENTS_TOKEN", os.Getenv(name))
	})
	flags.Lookup("env").Hidden = true
	flags.Lookup("key-in").Hidden = true
}

// setupKeys runs login and logout for setup.
type setupKeys struct{ app *app }

func (k setupKeys) Save(ctx context.Context, id config.Identity) error {
	other, err := k.app.withEnv(map[string]string{"CONNEXAGENTS_API_URL": id.URL})
	if err != nil {
		return err
	}
	defer other.close()
	req := other.request("login")
	req.OfferedKey = id.Key
	_, err = action.Do[account.SavedKey](ctx, other.engine.Path, req, keys.LoginInput{Name: id.Name, AgentID: id.AgentID})
	return err
}

func (k setupKeys) Remove(ctx context.Context, name string) error {
	_, err := call[account.RemovedKey](ctx, k.app, "logout", keys.LogoutInput{Name: name})
	return err
}

// withEnv opens a second app, whose key, service and agent come only from these variables. The caller closes it.
func (a *app) withEnv(variables map[string]string) (*app, error) {
	getenv := func(name string) string {
		picksIdentity := strings.HasPrefix(name, "CONNEXAGENTS_") && name != "CONNEXAGENTS_HOME"
		if picksIdentity || slices.Contains(config.OverridingVariables, name) {
			return variables[name]
		}
		return os.Getenv(name)
	}
	settings, err := config.Load(getenv, engine.CheckRisk)
	if err != nil {
		return nil, err
	}
	other := &app{masker: a.masker}
	other.wire(settings)
	return other, nil
}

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
