package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/user"
	"sync/atomic"
	"time"

	"golang.org/x/term"

	"handoffd/internal/action"
	"handoffd/internal/audit"
	"handoffd/internal/config"
	"handoffd/internal/engine"
	"handoffd/internal/mask"
	"handoffd/poller"
)

// An app is the process: its global flags, and what open has wired together.
type app struct {
	json     bool
	readOnly bool
	agent    string

	agentFlagGiven bool // agent came from --agent, not from HANDOFFD_AGENT

	masker   *mask.Masker
	log      *slog.Logger
	logQueue *logQueue
	settings *config.Settings
	engine   *engine.Engine
}

// open reads the settings and wires the engine, which opens the database when it is first needed.
func (a *app) open() error {
	if a.engine != nil {
		return nil
	}
	settings, err := config.Load(os.Getenv, engine.CheckRisk)
	if err != nil {
		return err
	}
	a.wire(settings)
	return nil
}

func (a *app) wire(settings *config.Settings) {
	a.settings = settings
	a.settings.Agent = cmp.Or(a.agent, a.settings.Agent)
	a.logQueue = newLogQueue(os.Stderr)
	a.log = slog.New(slog.NewTextHandler(a.logQueue, &slog.HandlerOptions{ReplaceAttr: a.maskAttr}))
	a.engine = engine.New(poller.NewParts(settings, buildVersion(), a.masker, a.log), senderStarter(settings))
	a.engine.ReadOnly = a.readOnly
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

const (
	queuedLogLines  = 8192
	logFlushTimeout = time.Second
)

// A logQueue is a writer that never waits, so that a log that nobody reads
// stops neither the work nor the exit. When it is full it drops lines, and says so later.
type logQueue struct {
	entries chan logEntry
	dropped atomic.Int64
}

// A logEntry is a line, or a request to be told when all before it are written.
type logEntry struct {
	line    string
	reached chan struct{}
}

func newLogQueue(out io.Writer) *logQueue {
	q := &logQueue{entries: make(chan logEntry, queuedLogLines)}
	go q.copyTo(out)
	return q
}

func (q *logQueue) copyTo(out io.Writer) {
	for entry := range q.entries {
		if dropped := q.dropped.Swap(0); dropped > 0 {
			fmt.Fprintf(out, "handoffd: %d log lines were dropped, because this log was not being read\n", dropped)
		}
		if entry.reached != nil {
			close(entry.reached)
			continue
		}
		fmt.Fprint(out, entry.line)
	}
}

func (q *logQueue) Write(line []byte) (int, error) {
	select {
	case q.entries <- logEntry{line: string(line)}:
	default:
		q.dropped.Add(1)
	}
	return len(line), nil
}

// flush waits until the queued lines are written, but not for long.
func (q *logQueue) flush() {
	timeout := time.After(logFlushTimeout)
	reached := make(chan struct{})
	select {
	case q.entries <- logEntry{reached: reached}:
	case <-timeout:
		return
	}
	select {
	case <-reached:
	case <-timeout:
	}
}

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
