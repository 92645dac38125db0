package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"handoffd/internal/autostart"
	"handoffd/internal/config"
	"handoffd/internal/hosts"
	"handoffd/internal/screen"
)

func (a *app) setupCommands() []*cobra.Command {
	return []*cobra.Command{a.loginCommand(), a.hostCommand(), a.serviceCommand(), a.doctorCommand(), demoCommand(), fakeCommand()}
}

func (a *app) hostCommand() *cobra.Command {
	var o hosts.Options
	cmd := &cobra.Command{
		Use: "setup HOST", Short: "Print or write an MCP host's configuration", Args: cobra.ExactArgs(1), ValidArgs: hosts.Names(),
		Long: "Print the configuration that makes a host start handoffd.\nHOST is one of " + strings.Join(hosts.Names(), ", ") + ".",
		RunE: func(_ *cobra.Command, args []string) (err error) {
			if o.Executable, err = hosts.Executable(); err != nil {
				return err
			} else if err := a.open(); err != nil {
				return err
			}
			o.Host, o.Home, o.Agent = args[0], a.settings.Home, a.settings.Agent
			err = hosts.Setup(o, os.Stdout, os.Stderr)
			if _, misused := errors.AsType[hosts.UsageError](err); misused {
				return exit{2, err}
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&o.Write, "write", false, "merge it into the host's file, keeping everything else")
	cmd.Flags().StringVar(&o.File, "file", "", "with --write, the `PATH` of the file")
	return cmd
}

func (a *app) serviceCommand() *cobra.Command {
	var onlyPrint bool
	install := a.serviceStep("install", "Install the daemon as this user's service, and start it", func(s *autostart.Service, ctx context.Context) error {
		executable, err := hosts.Executable()
		if err := cmp.Or(err, a.open()); err != nil { // the daemon would stop at bad settings
			return err
		} else if !onlyPrint {
			return s.Install(ctx, executable)
		}
		unit, err := s.Unit(executable)
		if err == nil {
			_, err = os.Stdout.WriteString(unit)
		}
		return cmp.Or[error](err, exit{status: 0}) // no state follows the unit
	})
	install.Flags().BoolVar(&onlyPrint, "print", false, "print the unit, and install nothing")
	return parent("service", "Keep the daemon running as this user's service", install,
		a.serviceStep("uninstall", "Stop the service and remove it; the data stays", (*autostart.Service).Uninstall),
		a.serviceStep("status", "Show whether the service is installed and running", nil))
}

// serviceStep makes a command that does step, if any, and then shows the service's state.
func (a *app) serviceStep(use, short string, step func(*autostart.Service, context.Context) error) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
		settings, err := config.Defaults(os.Getenv) // a broken config.toml must not prevent uninstalling
		if err != nil {
			return err
		}
		s, err := autostart.New(settings.Home)
		if err == nil && step != nil {
			err = step(s, cmd.Context())
		}
		if err != nil {
			return err
		}
		status, err := s.Status(cmd.Context())
		if err != nil {
			return err
		}
		return printValue(a, status, func(p *screen.Page, s autostart.Status) { p.Line("%s (%s)\n%s", s.State, s.File, s.Hint) })
	}}
}
