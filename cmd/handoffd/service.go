package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"handoffd/internal/autostart"
	"handoffd/internal/config"
	"handoffd/internal/hosts"
	"handoffd/internal/screen"
)

func (a *app) serviceCommand() *cobra.Command {
	var onlyPrint bool
	install := serviceSubcommand("install", "Install the daemon as this user's service, and start it",
		func(ctx context.Context, s *autostart.Service) error { return a.installService(ctx, s, onlyPrint) })
	install.Flags().BoolVar(&onlyPrint, "print", false, "only print the unit, with *** for a proxy's password")
	return parent("service", "Keep the daemon running as this user's service",
		install,
		serviceSubcommand("uninstall", "Stop the service and remove it; the data stays", a.uninstallService),
		serviceSubcommand("status", "Show whether the service is installed and running", a.printServiceStatus))
}

func serviceSubcommand(use, short string, run func(context.Context, *autostart.Service) error) *cobra.Command {
	return &cobra.Command{
		Use:   use,
		Short: short,
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			settings, err := config.Defaults(os.Getenv) // a broken config.toml must not prevent uninstalling
			if err != nil {
				return err
			}
			s, err := autostart.New(settings)
			if err != nil {
				return err
			}
			return run(cmd.Context(), s)
		},
	}
}

func (a *app) installService(ctx context.Context, s *autostart.Service, onlyPrint bool) error {
	executable, err := hosts.Executable()
	if err != nil {
		return err
	}
	if err := a.open(); err != nil { // the daemon would stop at bad settings
		return err
	}
	if onlyPrint {
		return printUnit(s, executable)
	}
	if err := s.Install(ctx, executable); err != nil {
		return err
	}
	return a.printServiceStatus(ctx, s)
}

func printUnit(s *autostart.Service, executable string) error {
	unit, err := s.Unit(executable)
	if err != nil {
		return err
	}
	_, err = os.Stdout.WriteString(unit)
	return err
}

func (a *app) uninstallService(ctx context.Context, s *autostart.Service) error {
	if err := s.Uninstall(ctx); err != nil {
		return err
	}
	return a.printServiceStatus(ctx, s)
}

func (a *app) printServiceStatus(ctx context.Context, s *autostart.Service) error {
	status, err := s.Status(ctx)
	if err != nil {
		return err
	}
	return printValue(a, status, showServiceStatus)
}

func showServiceStatus(p *screen.Page, s autostart.Status) {
	p.Line("%s (%s)\n%s", s.State, s.File, s.Hint)
}
