package main

import (
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"handoffd/internal/hosts"
)

func (a *app) setupCommand() *cobra.Command {
	var o hosts.Options
	cmd := &cobra.Command{
		Use:   "setup HOST",
		Short: "Print or write an MCP host's configuration",
		Long: "Print the configuration that makes a host start handoffd.\n" +
			"HOST is one of " + strings.Join(hosts.Names(), ", ") + ".",
		Args:      cobra.ExactArgs(1),
		ValidArgs: hosts.Names(),
		RunE: func(_ *cobra.Command, args []string) error {
			o.Host = args[0]
			return a.setUpHost(o)
		},
	}
	cmd.Flags().BoolVar(&o.Write, "write", false, "merge it into the host's file, keeping everything else")
	cmd.Flags().StringVar(&o.File, "file", "", "with --write, the `PATH` of the file")
	return cmd
}

func (a *app) setUpHost(o hosts.Options) error {
	executable, err := hosts.Executable()
	if err != nil {
		return err
	}
	if err := a.open(); err != nil {
		return err
	}
	o.Executable = executable
	o.Home = a.settings.Home
	o.Agent = a.settings.Agent
	err = hosts.Setup(o, os.Stdout, os.Stderr)
	if _, misused := errors.AsType[hosts.UsageError](err); misused {
		return usageError{error: err}
	}
	return err
}
