package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"handoffd/internal/config"
	"handoffd/internal/connex"
	"handoffd/internal/errcode"
	"handoffd/internal/filing"
	"handoffd/internal/mask"
	"handoffd/internal/screen"
	"handoffd/internal/web"
	"handoffd/mcp"
	"handoffd/migrations"
	"handoffd/poller"
	"handoffd/store"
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
		servePage, err := a.listenForPage(cmd.Context(), cmd.Flag("addr").Value.String())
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

func (a *app) pollCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "poll",
		Short: "Poll all open handoffs once, with every key that can be found",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return a.pollOnce(cmd.Context()) },
	}
}

func (a *app) pollOnce(ctx context.Context) error {
	if err := a.open(); err != nil {
		return err
	}
	start := time.Now()
	pass, failure := poller.New(a.engine.Parts, a.engine, poller.Options{All: true}).PollAll(ctx)
	if failure != nil {
		return failure
	}
	took := time.Since(start).Round(time.Millisecond)
	err := printValue(a, pass, func(p *screen.Page, pass poller.Pass) {
		p.Line("Polled %s in %s; %s failed.", pass.Polled, took, pass.Failed)
		for _, problem := range pass.Problems {
			p.Line("%s", problem)
		}
	})
	if err != nil {
		return err
	}
	if len(pass.Problems) > 0 {
		return errAlreadyShown
	}
	return nil
}

const anyPort = "127.0.0.1:0"

func (a *app) webCommand() *cobra.Command {
	var link bool
	cmd := &cobra.Command{
		Use:   "web",
		Short: "Serve a local page to see handoffs, approve and read the log, and watch meanwhile",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := a.open(); err != nil {
				return err
			}
			if link {
				return a.printLink()
			}
			return a.serveWeb(cmd.Context(), cmd.Flag("addr").Value.String())
		},
	}
	addAddrFlag(cmd)
	cmd.Flags().BoolVar(&link, "link", false, "only print another sign-in link for the page that is being served")
	return cmd
}

func addAddrFlag(cmd *cobra.Command) {
	cmd.Flags().String("addr", anyPort, "the page's loopback `HOST:PORT`; port 0 is any free one")
}

func (a *app) serveWeb(ctx context.Context, addr string) error {
	serve, err := a.listenForPage(ctx, addr)
	if err != nil {
		return err
	}
	return a.watch(ctx, poller.Options{All: true}, serve)
}

// listenForPage takes the address, says how to get in, and returns what serves.
func (a *app) listenForPage(ctx context.Context, addr string) (func(context.Context) error, error) {
	addr, err := web.ParseAddr(addr)
	if err != nil {
		return nil, usage("--addr %w", err)
	}
	server, err := web.Listen(ctx, web.Options{
		Engine: a.engine,
		Log:    a.log,
		Home:   a.settings.Home,
		Addr:   addr,
		Actor:  username(),
	})
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, a.engine.Store.BeginShutdown) // Serve waits for its calls
	if !isTerminal(os.Stdout) {
		a.log.Info("serving the page; run `handoffd web --link` in a terminal to sign in", "address", server.Addr)
		return server.Serve, nil
	}
	return server.Serve, a.printLink()
}

func (a *app) printLink() error {
	if !isTerminal(os.Stdout) {
		return errors.New("a sign-in link lets its reader approve things, " +
			"so it is printed only to a terminal, never to a pipe or a file")
	}
	link, err := web.NewLink(a.settings.Home)
	if err != nil {
		return err
	}
	fmt.Printf("Open this link to sign in:\n\n  %s\n\n", link)
	fmt.Printf("It works once, within %d minutes. `handoffd web --link` makes another.\n", web.LinkLife/time.Minute)
	return nil
}

// senderVersion must be the same in a caller and its sender.
func senderVersion() string {
	return fmt.Sprintf("%s (database format %d)", buildVersion(), migrations.Latest)
}

func senderStarter(settings *config.Settings) filing.Start {
	return filing.NewSenderStarter(senderVersion(), filing.SenderSettings{
		Home:     settings.Home,
		Timeout:  settings.Timeout,
		Schedule: strings.TrimSpace(settings.Sources["schedule"].Value),
	}).Start
}

func startedAsSender() bool { return len(os.Args) == 2 && os.Args[1] == filing.SenderCommand }

// runSender is the whole of a sender's process. A filing waits for it, so it
// builds no commands and reads no configuration.
func runSender(ctx context.Context) (status int) {
	link, given, err := filing.Accept(ctx, senderVersion())
	if err != nil {
		return statusFailed
	}
	defer link.Close() // last, since it tells the caller that the file is closed
	schedule, err := config.ParseSchedule(given.Schedule)
	if err != nil {
		return statusFailed
	}
	settings := config.Settings{Home: given.Home}
	database := store.New(settings.Database())
	defer database.Close()
	masker := mask.New()
	filing.Sender{
		Store:    database,
		Client:   connex.New(given.Timeout, buildVersion(), masker),
		Masker:   masker,
		Schedule: schedule,
		Now:      time.Now,
	}.Run(ctx, link)
	return 0
}
