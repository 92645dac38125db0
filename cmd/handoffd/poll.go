package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"handoffd/internal/screen"
	"handoffd/poller"
)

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
