package main

import (
	"cmp"
	"log/slog"
	"os"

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
