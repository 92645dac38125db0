package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"handoffd/internal/account"
	"handoffd/internal/action"
	"handoffd/internal/autostart"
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

// A setupReport is the result of setup.
type setupReport struct {
	Planned  []string           `json:"planned,omitempty"` // if nobody could be asked
	Done     []string           `json:"done,omitempty"`
	Notes    []string           `json:"notes,omitempty"`
	Problems []string           `json:"problems,omitempty"`
	Snippets []hosts.Snippet    `json:"snippets,omitempty"`
	Findings []keys.Finding     `json:"findings,omitempty"` // advice, which does not decide the exit status
	Open     []errcode.OpenNeed `json:"open,omitzero"`
}

func (r setupReport) Failed() bool { return len(r.Problems) > 0 }

func (a *app) setUp(ctx context.Context, flags setupFlags) (err error) {
	if flags.File != "" && !flags.write && !flags.remove {
		return usage("--file needs --write or --remove")
	}
	flags.Executable, err = hosts.Executable()
	if err := cmp.Or(err, a.open()); err != nil {
		return err
	}
	flags.Settings = a.settings
	flags.SaveKey = a.saveKey
	setup, err := hosts.New(flags.Options)
	if err != nil {
		return err
	}
	if flags.Host != "" && !flags.write && !flags.remove {
		return a.printSetup(setupReport{Snippets: setup.Snippets()})
	}
	if err := setup.CheckRehearsal(flags.remove); err != nil {
		return err
	}
	if flags.remove {
		report := a.reportOf(setup.Remove(ctx))
		report.Open, err = a.engine.OpenNeeds(atTerminal())
		return errors.Join(a.printSetup(report), err)
	}
	if !flags.write {
		if err := a.offer(ctx, a.reportOf(setup.Connect(ctx, true))); err != nil {
			return err
		}
	}

	report := a.reportOf(setup.Connect(ctx, false))
	if flags.Host == "" {
		report.Findings, err = a.findingsAfterSetup(ctx)
	}
	if flags.File != "" && !report.Failed() {
		report.Snippets = setup.Snippets()[1:]
	}
	return errors.Join(err, setup.GiveHomeToUser(), a.printSetup(report))
}

// reportOf masks the texts, which may quote a host's file.
func (a *app) reportOf(run hosts.Report) (r setupReport) {
	r.Done = run.Steps
	for _, note := range run.Notes {
		r.Notes = append(r.Notes, a.masker.Text(note))
	}
	for _, problem := range run.Problems {
		r.Problems = append(r.Problems, a.masker.Text(problem.Error()))
	}
	return r
}

// offer fails unless a person agrees to the plan, or it has no step.
func (a *app) offer(ctx context.Context, plan setupReport) error {
	if len(plan.Done) == 0 {
		return nil
	}
	plan.Planned, plan.Done = plan.Done, nil
	const nobodyToAsk = "nothing was changed, since there is no terminal to ask at; --write carries the plan out"
	if a.json && !atTerminal() {
		plan.Problems = append(plan.Problems, nobodyToAsk)
		return a.printSetup(plan)
	}
	a.tellSetup(plan)
	if !atTerminal() {
		return usage(nobodyToAsk)
	}
	if !confirm(ctx, "Go ahead?") {
		return errors.New("nothing was changed")
	}
	return nil
}

func (a *app) tellSetup(r setupReport) {
	if len(r.Planned) > 0 {
		a.say("The plan:\n  " + strings.Join(r.Planned, "\n  "))
	}
	for _, step := range r.Done {
		a.say("Done: " + step)
	}
	a.say(slices.Concat(r.Notes, r.Problems)...)
}

// printSetup keeps all but the snippets and the findings off stdout.
func (a *app) printSetup(r setupReport) error {
	if !a.json {
		a.tellSetup(r)
		for _, snippet := range r.Snippets {
			a.say(snippet.Advice)
			fmt.Print(snippet.Text)
		}
	}
	return printValue(a, r, func(p *screen.Page, r setupReport) {
		showCheckup(p, keys.Checkup{Findings: r.Findings})
		switch {
		case r.Open == nil:
		case len(r.Open) == 0:
			p.Line("Nothing is open.")
		default:
			p.Line("These needs are still open, and may be charged for. They stay in the database:")
			showOpen(p, r.Open)
		}
	})
}

// saveKey runs login in a second app, whose service is the key's own and which has nothing else of this shell's.
func (a *app) saveKey(ctx context.Context, id config.Identity) error {
	settings, err := config.Load(func(name string) string {
		switch name {
		case "CONNEXAGENTS_API_URL":
			return id.URL
		case "HANDOFFD_HOME", "CONNEXAGENTS_HOME", "HANDOFFD_TIMEOUT":
			return os.Getenv(name)
		}
		return ""
	}, engine.CheckRisk)
	if err != nil {
		return err
	}
	other := &app{masker: a.masker}
	other.wire(settings)
	defer other.close()
	req := other.request("login")
	req.OfferedKey = id.Key
	_, err = action.Do[account.SavedKey](ctx, other.engine.Path, req, keys.LoginInput{Name: id.Name, AgentID: id.AgentID})
	return err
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
	service, err := autostart.New(a.settings)
	if err != nil {
		return false
	}
	status, err := service.Status(ctx)
	return err == nil && status.Running()
}
