package main

import (
	"context"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"github.com/spf13/cobra"

	"handoffd/internal/config"
	"handoffd/internal/errcode"
	"handoffd/mcp"
	"handoffd/poller"
)

// watch runs a watcher beside serve, until serve returns.
func (a *app) watch(ctx context.Context, o poller.Options, serve func(context.Context) error) error {
	// A reader that has gone must not kill a process that has calls to log.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	tuneGCForServing()

	watcher := poller.New(a.engine.Parts, a.engine, o)
	watching, stop := context.WithCancel(ctx)
	var running sync.WaitGroup
	var watchErr *errcode.Error
	running.Go(func() {
		watchErr = watcher.Run(watching)
		stop()
	})
	err := serve(watching)
	stop()
	a.engine.Store.BeginShutdown()
	running.Wait()
	watcher.Stop()
	if watchErr != nil {
		return watchErr
	}
	return err
}

func (a *app) mcpCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Serve MCP on stdin and stdout, and watch this account meanwhile",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := a.open(); err != nil {
				return err
			}
			return a.watch(cmd.Context(), poller.Options{}, a.serveMCP)
		},
	}
	cmd.Flags().BoolVar(&a.readOnly, "read-only", false, "hide and refuse every tool that changes anything")
	return cmd
}

func (a *app) serveMCP(ctx context.Context) error {
	return mcp.Serve(ctx, a.engine, os.Stdin, os.Stdout, mcp.Options{Version: buildVersion(), Place: config.PlaceOf(".")})
}

func (a *app) daemonCommand() *cobra.Command {
	var withPage bool
	cmd := &cobra.Command{
		Use:   "daemon",
		Short: "Watch every account whose key can be found, until stopped",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return a.runDaemon(cmd, withPage) },
	}
	cmd.Flags().BoolVar(&withPage, "web", false, "also serve the local page")
	addAddrFlag(cmd)
	return cmd
}

func (a *app) runDaemon(cmd *cobra.Command, withPage bool) error {
	if err := a.open(); err != nil {
		return usageError{error: err} // whose status tells the service manager not to restart it
	}
	if cmd.Flag("addr").Changed && !withPage {
		return usage("--addr needs --web")
	}
	serve := serveNothing
	if withPage {
		servePage, err := a.listenForPage(cmd)
		if err != nil {
			return err
		}
		serve = servePage
	}
	schedule := a.settings.Sources["schedule"].Value
	a.log.Info("started", "version", buildVersion(), "database", a.settings.Database(), "schedule", schedule)
	defer a.log.Info("stopped")
	return a.watch(cmd.Context(), poller.Options{All: true, Daemon: true, Desktop: a.desktop()}, serve)
}

func serveNothing(ctx context.Context) error {
	<-ctx.Done()
	return nil
}
