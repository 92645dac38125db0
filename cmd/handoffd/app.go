package main

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/user"
	"path/filepath"
	"slices"

	"golang.org/x/term"

	"handoffd/internal/action"
	"handoffd/internal/audit"
	"handoffd/internal/config"
	"handoffd/internal/connex"
	"handoffd/internal/mask"
	"handoffd/store"
)

// An app is the process: its global flags, and what open has wired together.
type app struct {
	json, readOnly bool
	agent          string

	masker   *mask.Masker
	log      *slog.Logger
	logQueue *logQueue
	settings *config.Settings
	engine   *action.Engine
}

// open reads the settings and wires the engine, which opens the database when it is first needed.
func (a *app) open() error {
	if a.engine != nil {
		return nil
	}
	settings, err := config.Load(os.Getenv, action.CheckRisk)
	if err == nil {
		a.wire(settings)
	}
	return err
}

func (a *app) wire(settings *config.Settings) {
	a.settings = settings
	a.settings.Agent = cmp.Or(a.agent, a.settings.Agent)
	a.logQueue = newLogQueue(os.Stderr)
	a.log = slog.New(slog.NewTextHandler(a.logQueue, &slog.HandlerOptions{ReplaceAttr: a.maskAttr}))
	a.engine = action.New(action.Options{
		Settings: a.settings, Store: store.New(a.settings.Database()), Masker: a.masker, Log: a.log, ReadOnly: a.readOnly,
		Client: connex.New(a.settings.Timeout, buildVersion(), a.masker), StartSender: senderStarter(a.settings),
	})
}

func (a *app) maskAttr(_ []string, attr slog.Attr) slog.Attr {
	if kind := attr.Value.Kind(); kind == slog.KindString || kind == slog.KindAny {
		attr.Value = slog.StringValue(a.masker.Text(attr.Value.String()))
	}
	return attr
}

func (a *app) close() {
	if a.engine == nil {
		return
	}
	defer a.logQueue.flush()
	if err := a.engine.Close(); err != nil {
		a.log.Warn("closing the database", "error", err)
	}
}

func atTerminal() bool { return term.IsTerminal(int(os.Stdin.Fd())) }

// request starts a call by whoever ran the command. Without a terminal that is an agent or a script.
func (a *app) request(capability string) action.Request {
	req := action.Request{Name: capability, Stream: os.Stdout, Caller: action.Caller{Via: audit.ViaCLI, Person: atTerminal(), Project: project()}}
	if u, err := user.Current(); err == nil {
		req.Actor = u.Username
	}
	if req.Person {
		req.Ask = func(ctx context.Context, q *action.Question) bool {
			fmt.Fprintln(os.Stderr, q)
			return confirm(ctx, "Approve?")
		}
	}
	return req
}

// call runs a capability on behalf of the command, for its typed result.
func call[Out any](ctx context.Context, a *app, capability string, in any) (out Out, err error) {
	if err := a.open(); err != nil {
		return out, err
	}
	return action.Do[Out](ctx, a.engine, a.request(capability), in)
}

// project returns the working directory's repository, or else the directory
// itself, unless that is only where a host happened to start us.
func project() string {
	cwd, err := os.Getwd()
	if err != nil {
		return ""
	}
	home, _ := os.UserHomeDir()
	meaningless := func(dir string) bool {
		return dir == filepath.Dir(dir) || slices.Contains([]string{filepath.Clean(home), filepath.Clean(os.TempDir()), filepath.Join(os.Getenv("SystemRoot"), "System32")}, dir)
	}
	for dir := cwd; !meaningless(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, ".git")); err == nil {
			return dir
		}
	}
	if meaningless(cwd) {
		return ""
	}
	return cwd
}
