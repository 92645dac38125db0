package action

import (
	"context"

	"handoffd/internal/account"
	"handoffd/internal/audit"
	"handoffd/internal/handoff"
	"handoffd/internal/ledger"
	"handoffd/poller"
)

// watcherCaller is who the watcher is, in the log and to the policy.
var watcherCaller = Caller{Actor: "handoffd", Via: audit.ViaWatcher}

// Watcher returns a watcher, which does nothing until it is run. Make it before any call runs.
func (e *Engine) Watcher(options poller.Options) *poller.Watcher {
	e.watching.Store(true)
	e.narrate = options.Daemon
	author := ledger.Author{Actor: watcherCaller.Actor, Via: watcherCaller.Via, Session: e.session, Now: e.now}
	if e.narrate {
		author.Narrator = e.log
	}
	parts := poller.Parts{
		Settings:    e.settings,
		Store:       e.store,
		Client:      e.client,
		Masker:      e.masker,
		Keys:        e.keys,
		Log:         e.log,
		HookStarter: e.hookStarter,
		Executor:    executor{engine: e},
		Clock:       e.clock,
		Author:      author,
	}
	return poller.New(parts, options)
}

// An executor takes approved actions through the one path, for the watcher.
type executor struct{ engine *Engine }

// MayCarryOut leaves out reads, whose answer only the agent can use, and what this process may never do.
func (x executor) MayCarryOut(a *handoff.Approval) bool {
	capability := Lookup(a.Action)
	if capability == nil || !capability.Effects.Changes {
		return false
	}
	return x.engine.Decide(watcherCaller, capability).Access != Never
}

// CarryOut runs the action as a call of its own.
func (x executor) CarryOut(ctx context.Context, cred account.Credential, a *handoff.Approval) error {
	if _, failure := x.engine.carryOut(ctx, watcherCaller, cred, a); failure != nil {
		return failure
	}
	return nil
}
