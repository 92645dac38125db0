package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"

	"handoffd/internal/config"
)

func (a *app) wakeCommand() *cobra.Command {
	var onlyIn, server string
	cmd := &cobra.Command{
		Use:   "wake",
		Short: "Print a line whenever it becomes the agent's turn in this project",
		Long: "Print a line whenever it becomes the agent's turn on a need of this project, for a host to pass on.\n" +
			"Each piece of news goes to one conversation. It ends when the program that started it does.\n" +
			"It polls nothing itself: a daemon or an MCP server must be watching.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.wake(cmd.Context(), onlyIn, server) },
	}
	cmd.Flags().StringVar(&onlyIn, "only-in", "", "print nothing unless started in the project of `FOLDER`")
	addServerFlag(cmd, &server)
	return cmd
}

func (a *app) wake(ctx context.Context, onlyIn, server string) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	signal.Ignore(syscall.SIGPIPE) // a line that nobody reads must be given back
	hostGone := watchHost()
	go func() {
		<-hostGone
		stop()
	}()
	err := a.printNews(ctx, onlyIn, server)
	if ctx.Err() != nil {
		return nil
	}
	if isTerminal(os.Stdout) {
		return err
	}
	// Claude Code starts a turn when a monitor ends, which every conversation would pay for.
	a.printError(err)
	<-ctx.Done()
	return errAlreadyShown
}

// printNews returns only with the reason why it cannot go on.
func (a *app) printNews(ctx context.Context, onlyIn, server string) error {
	if err := a.open(); err != nil {
		return err
	}
	caller := agentHere()
	if onlyIn != "" {
		folder, err := filepath.Abs(onlyIn)
		if err != nil {
			return err
		}
		if config.PlaceOf(folder).Project != caller.Project {
			return fmt.Errorf("waking is only for the project of %s", folder)
		}
	}
	if !a.engine.Wakes(caller) {
		return errors.New("waking is off, by `wake = false` or by the risk of get_next_actions under [risk]")
	}
	return a.engine.Wake(ctx, caller, func(ctx context.Context, line string) error {
		return printLine(ctx, onServer(line, server))
	})
}

func printLine(ctx context.Context, line string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	_, err := fmt.Println(line)
	return err
}
