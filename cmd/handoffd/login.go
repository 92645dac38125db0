package main

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"handoffd/internal/action"
	"handoffd/internal/config"
	"handoffd/internal/screen"
)

func (a *app) loginCommand() *cobra.Command {
	return command(a, spec{
		capability: "login", flags: map[string]string{"name": "-"},
		example: "  handoffd login\n  pass show connexagents | handoffd login --agent reviewer",
		prepare: func(cmd *cobra.Command, in input) error {
			if a.settings.Agent != "" {
				in["name"] = a.settings.Agent
			}
			key, err := readKey(cmd.Context(), a.settings.Sources["api_url"].Value)
			cmd.SetContext(action.WithKey(cmd.Context(), string(key)))
			return err
		},
	}, showLogin)
}

func readKey(ctx context.Context, service string) ([]byte, error) {
	read := func() ([]byte, error) { return io.ReadAll(io.LimitReader(os.Stdin, 64<<10)) }
	stdin := int(os.Stdin.Fd())
	if state, err := term.GetState(stdin); err == nil {
		defer fmt.Fprintln(os.Stderr)
		defer func() { _ = term.Restore(stdin, state) }() // an interrupt would leave typing hidden
		fmt.Fprintf(os.Stderr, "The agent's key for %s (hidden): ", service)
		read = func() ([]byte, error) { return term.ReadPassword(stdin) }
	}
	var key []byte
	done := make(chan error, 1)
	go func() {
		var err error
		key, err = read()
		done <- err
	}()
	select {
	case <-ctx.Done():
		return nil, exit{status: 1}
	case err := <-done:
		if err != nil {
			return nil, err
		}
		return config.Decode(key)
	}
}

func showLogin(p *screen.Page, l action.Login) {
	if p.Line("The key works, and is saved in %s.", l.File); l.Known {
		p.Line("It belongs to account %s, which keeps its history.", l.Account)
	}
	if l.Others > 0 {
		p.Line("There are several identities, so each host must name its own: handoffd setup HOST --write --agent NAME")
	} else {
		p.Line("Next: handoffd setup HOST --write, and handoffd service install")
	}
}
