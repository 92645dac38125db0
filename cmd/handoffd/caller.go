package main

import (
	"context"
	"fmt"
	"os"
	"os/user"
	"path/filepath"

	"golang.org/x/term"

	"handoffd/internal/action"
	"handoffd/internal/audit"
)

func atTerminal() bool { return isTerminal(os.Stdin) }

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// request starts a call by whoever ran the command. Without a terminal that is an agent or a script.
func (a *app) request(capability string) action.Request {
	req := action.Request{
		Caller: action.Caller{Actor: username(), Via: audit.ViaCLI, Person: atTerminal(), Project: project()},
		Name:   capability,
		Stream: os.Stdout,
	}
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

// project returns the working directory's repository, or else the directory
// itself, unless that is only where a host happened to start us.
func project() string {
	cwd, err := os.Getwd()
	if err != nil || isDefaultDirectory(cwd) {
		return ""
	}
	for dir := cwd; !isDefaultDirectory(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, ".git")); err == nil {
			return dir
		}
	}
	return cwd
}

// isDefaultDirectory reports whether programs start in dir when they have no project.
func isDefaultDirectory(dir string) bool {
	home, _ := os.UserHomeDir()
	root := filepath.Dir(dir) == dir
	system32 := filepath.Join(os.Getenv("SystemRoot"), "System32")
	return root || dir == filepath.Clean(home) || dir == filepath.Clean(os.TempDir()) || dir == system32
}
