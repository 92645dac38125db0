package main

import (
	"context"
	"fmt"
	"os"
	"os/user"

	"golang.org/x/term"

	"handoffd/internal/action"
	"handoffd/internal/audit"
	"handoffd/internal/config"
)

func atTerminal() bool { return isTerminal(os.Stdin) }

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// request starts a call by whoever ran the command. Without a terminal that is an agent or a script.
func (a *app) request(capability string) action.Request {
	req := action.Request{
		Caller: action.Caller{Actor: username(), Via: audit.ViaCLI, Person: atTerminal(), Place: config.PlaceOf(".")},
		Name:   capability,
		Stream: os.Stdout,
	}
	req.OnlyAgent = a.agentFilter(capability)
	if req.Person {
		req.Ask = askApproval
	}
	return req
}

func askApproval(ctx context.Context, q *action.Question) bool {
	fmt.Fprintln(os.Stderr, q)
	return confirm(ctx, "Approve?")
}

func username() string {
	u, err := user.Current()
	if err != nil {
		return ""
	}
	return u.Username
}
