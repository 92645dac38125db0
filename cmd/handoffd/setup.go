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
