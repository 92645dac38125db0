package main

import (
	"context"
	"os"
	"os/signal"
	"runtime/debug"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"handoffd/internal/errcode"
	"handoffd/internal/screen"
	"handoffd/mcp"
	"handoffd/poller"
)

// watch runs a watcher beside serve, until serve returns.
func (a *app) watch(ctx context.Context, o poller.Options, serve func(context.Context) error) error {
	// A reader that has gone must not kill a process that has calls to log.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	// The SDK allocates far more than it keeps, so the collector runs less often, up to a limit.
	debug.SetGCPercent(400)
	debug.SetMemoryLimit(48 << 20)

	watcher := a.engine.Watcher(o)
	watching, stop := context.WithCancel(ctx)
	var running sync.WaitGroup
	var gone *errcode.Error
	running.Go(func() {
		gone = watcher.Run(watching)
		stop()
	})
	err := serve(watching)
	stop()
	a.engine.BeginShutdown()
	running.Wait()
	watcher.Stop()
	if gone != nil {
		return gone
	}
	return err
}

func (a *app) mcpCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "mcp", Short: "Serve MCP on stdin and stdout, and watch this account meanwhile", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := a.open(); err != nil {
				return err
			}
			return a.watch(cmd.Context(), poller.Options{}, func(ctx context.Context) error {
				in, out, restore := stdio()
				defer restore()
				return mcp.Serve(ctx, a.engine, in, out, mcp.Options{Version: buildVersion(), Project: project()})
			})
		},
	}
	cmd.Flags().BoolVar(&a.readOnly, "read-only", false, "hide and refuse every tool that changes anything")
	return cmd
}

func (a *app) daemonCommand() *cobra.Command {
	var withPage bool
	cmd := &cobra.Command{
		Use: "daemon", Short: "Watch every account whose key can be found, until stopped", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := a.open(); err != nil {
				return exit{2, err} // which tells the service manager not to restart it
			}
			serve := func(ctx context.Context) error {
				<-ctx.Done()
				return nil
			}
			if withPage {
				var err error
				if serve, err = a.page(cmd); err != nil {
					return err
				}
			} else if cmd.Flag("addr").Changed {
				return usage("--addr needs --web")
			}
			a.log.Info("started", "version", buildVersion(), "database", a.settings.Database(), "schedule", a.settings.Sources["schedule"].Value)
			defer a.log.Info("stopped")
			return a.watch(cmd.Context(), poller.Options{All: true, Daemon: true, Desktop: a.desktop()}, serve)
		},
	}
	cmd.Flags().BoolVar(&withPage, "web", false, "also serve the local page")
	addrFlag(cmd)
	return cmd
}

func (a *app) pollCommand() *cobra.Command {
	return &cobra.Command{
		Use: "poll", Short: "Poll all open handoffs once, with every key that can be found", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := a.open(); err != nil {
				return err
			}
			start := time.Now()
			pass, failure := a.engine.Watcher(poller.Options{All: true}).PollAll(cmd.Context())
			if failure != nil {
				return failure
			}
			err := printValue(a, pass, func(p *screen.Page, pass poller.Pass) {
				p.Line("Polled %s in %s; %s failed.", pass.Polled, time.Since(start).Round(time.Millisecond), pass.Failed)
				for _, problem := range pass.Problems {
					p.Line("%s", problem)
				}
			})
			if err == nil && len(pass.Problems) > 0 {
				return exit{status: 1}
			}
			return err
		},
	}
}
