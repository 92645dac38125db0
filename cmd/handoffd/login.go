package main

import (
	"context"
	"errors"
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
			cmd.SetContext(action.WithKey(cmd.Context(), key))
			return err
		},
	}, showLogin)
}

func readKey(ctx context.Context, service string) (string, error) {
	read := pipedKey
	if stdin := int(os.Stdin.Fd()); atTerminal() {
		state, err := term.MakeRaw(stdin) // before the prompt, so that no paste is quick enough to be echoed
		if err != nil {
			return "", err
		}
		defer func() { _ = term.Restore(stdin, state) }()
		read = func() (string, error) {
			return term.NewTerminal(struct {
				io.Reader
				io.Writer
			}{os.Stdin, os.Stderr}, "").ReadPassword("The agent's key for " + service + " (hidden): ")
		}
	}
	var key string
	done := make(chan error, 1)
	go func() {
		var err error
		key, err = read()
		done <- err
	}()
	select {
	case <-ctx.Done():
	case err := <-done:
		if !errors.Is(err, io.EOF) { // which is Ctrl-C or Ctrl-D
			return key, err
		}
	}
	return "", errors.New("interrupted; nothing was saved")
}

func pipedKey() (string, error) {
	data, err := io.ReadAll(io.LimitReader(os.Stdin, 64<<10))
	if err == nil {
		data, err = config.Decode(data)
	}
	return string(data), err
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
