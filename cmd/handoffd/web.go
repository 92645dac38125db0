package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"handoffd/internal/web"
	"handoffd/poller"
)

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
			serve, err := a.listenForPage(cmd)
			if err != nil {
				return err
			}
			return a.watch(cmd.Context(), poller.Options{All: true}, serve)
		},
	}
	addAddrFlag(cmd)
	cmd.Flags().BoolVar(&link, "link", false, "only print another sign-in link for the page that is being served")
	return cmd
}

func addAddrFlag(cmd *cobra.Command) {
	cmd.Flags().String("addr", anyPort, "the page's loopback `HOST:PORT`; port 0 is any free one")
}

// listenForPage takes the address that addAddrFlag gave, says how to get in, and returns what serves.
func (a *app) listenForPage(cmd *cobra.Command) (func(context.Context) error, error) {
	addr, err := web.ParseAddr(cmd.Flag("addr").Value.String())
	if err != nil {
		return nil, usage("--addr %w", err)
	}
	server, err := web.Listen(cmd.Context(), web.Options{
		Engine: a.engine,
		Log:    a.log,
		Home:   a.settings.Home,
		Addr:   addr,
		Actor:  username(),
	})
	if err != nil {
		return nil, err
	}
	context.AfterFunc(cmd.Context(), a.engine.Store.BeginShutdown) // Serve waits for its calls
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
