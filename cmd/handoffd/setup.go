package main

import (
	"context"
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"handoffd/internal/hosts"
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
	flags.Settings = a.settings
	flags.Keys = setupKeys{app: a}
	setup, err := hosts.New(flags.Options)
	if err != nil {
		return err
	}
	switch {
	case flags.remove:
		return a.moveOut(ctx, setup)
	case flags.Host == "":
		return a.moveIn(ctx, setup, flags.write)
	case !flags.write:
		return setup.Print(os.Stdout, os.Stderr)
	}
	plan, err := setup.Plan()
	if err != nil {
		return err
	}
	if err := a.applyPlan(ctx, plan); err != nil || flags.File == "" {
		return err
	}
	return setup.PrintHook(os.Stdout, os.Stderr)
}

func (a *app) moveIn(ctx context.Context, setup *hosts.Setup, agreed bool) error {
	plan, err := setup.Plan()
	if err != nil {
		return err
	}
	if !agreed && len(plan.Steps) > 0 {
		if err := a.offerPlan(ctx, plan); err != nil {
			return err
		}
	}
	failure := a.applyPlan(ctx, plan)
	checkup, err := a.checkup(ctx)
	if err != nil {
		return errors.Join(failure, err)
	}
	checkup.Settings = nil
	a.say("")
	// The findings are advice: the exit status is that of the steps.
	if err := printValue(a, checkup, showCheckup); err != nil && !errors.Is(err, errAlreadyShown) {
		return errors.Join(failure, err)
	}
	return failure
}

// offerPlan fails unless a person agrees to the plan.
func (a *app) offerPlan(ctx context.Context, plan *hosts.Plan) error {
	a.say("The plan:")
	for _, step := range plan.Steps {
		a.say("  " + step.String() + ".")
	}
	for _, problem := range plan.Problems {
		a.say(problem.Error())
	}
	a.say(plan.Notes...)
	plan.Notes = nil
	if !atTerminal() {
		return usage("nothing was changed, since there is no terminal to ask at; --write carries the plan out")
	}
	if !confirm(ctx, "Go ahead?") {
		return errors.New("nothing was changed")
	}
	return nil
}

func (a *app) applyPlan(ctx context.Context, plan *hosts.Plan) error {
	done := 0
	err := plan.Apply(ctx, func(step hosts.Step) {
		a.say("Done: " + step.String() + ".")
		done++
	})
	if err == nil || done > 0 || len(plan.Steps) == 0 { // else the notes are about what did not happen
		a.say(plan.Notes...)
	}
	return err
}

func (a *app) moveOut(ctx context.Context, setup *hosts.Setup) error {
	plan := setup.Removal()
	if len(plan.Steps) == 0 && len(plan.Problems) == 0 {
		a.say("There is nothing to undo.")
	}
	open, openErr := a.openNeeds(ctx) // while the keys are still there
	failure := a.applyPlan(ctx, plan)
	if openErr != nil {
		a.say("Cannot tell what is still open: " + openErr.Error())
		return failure
	}
	return errors.Join(failure, printValue(a, open, showStillOpen))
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

// addEnvFlag lets a hook set variables where there is no shell to do it.
func addEnvFlag(root *cobra.Command) {
	root.PersistentFlags().Func("env", "set `NAME=VALUE` in the environment", func(setting string) error {
		name, value, found := strings.Cut(setting, "=")
		if !found {
			return errors.New("must be NAME=VALUE")
		}
		return os.Setenv(name, value)
	})
	root.PersistentFlags().Lookup("env").Hidden = true
}
