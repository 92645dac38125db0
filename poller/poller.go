// Package poller is the watcher: it does the work that falls due with time. It polls open handoffs,
// declares deadlines near or missed, carries out what a person has approved, and passes news to hooks.
//
// Any number of processes can watch at once, with no leader. These guarantees hold:
//
//   - Together they poll no more than one would. A poll is claimed in a transaction
//     before it is made, and the claim of a process that dies lapses.
//   - Sleep loses nothing. Due times are rows in the database, which each tick compares with
//     the wall clock, and no timer is set further ahead than one tick.
//   - Nothing slow holds up anything else. Requests, approved actions and hooks run as
//     background jobs, and each account has its own PollsAtOnce requests.
//   - No transaction is open during a request (see Refresher). A change commits together with
//     its events, and the reply to an older request never undoes a newer one.
//   - With nothing due, a tick only reads, apart from saying now and then that the watcher is alive.
//
// What a reply or a deadline means for a handoff is decided in package handoff.
package poller

import (
	"context"
	"log/slog"
	"time"

	"handoffd/internal/account"
	"handoffd/internal/config"
	"handoffd/internal/connex"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/hook"
	"handoffd/internal/ledger"
	"handoffd/internal/mask"
	"handoffd/internal/null"
	"handoffd/store"
)

// An Executor runs the actions that a person has approved.
type Executor interface {
	// MayCarryOut reports whether the action is one that a watcher may run.
	MayCarryOut(a *handoff.Approval) bool
	// CarryOut runs it with cred, and uses up the approval.
	CarryOut(ctx context.Context, cred account.Credential, a *handoff.Approval) error
}

// Parts are what a Watcher works with. All are required.
type Parts struct {
	Settings    *config.Settings
	Store       *store.Store
	Client      *connex.Client
	Masker      *mask.Masker
	Keys        *account.Keys
	Log         *slog.Logger
	HookStarter *hook.Starter
	Executor    Executor
	Clock       func() time.Time
	Author      ledger.Author // stamps the watcher's events, by the same clock; its session names the process
}

// Options say what a Watcher looks after.
type Options struct {
	All     bool                                   // every key that can be found, not only the process's own
	Daemon  bool                                   // it is meant to outlive any host
	Desktop func(context.Context, hook.News) error // shows news to a person; may be nil
}

// A Watcher is one process's share of the watching. Its methods are for one goroutine.
type Watcher struct {
	parts     Parts
	options   Options
	consumers []*hook.Consumer
	jobs      *jobs

	pollers    map[string]*accountPoller // by account
	warnings   map[string]string         // the last about each source of an unusable key
	presence   []store.Watcher           // as last stored
	presenceAt null.Time
}

// New returns a watcher, which does nothing until it is run.
func New(parts Parts, options Options) *Watcher {
	w := &Watcher{
		parts:    parts,
		options:  options,
		jobs:     newJobs(parts.Author.Now, parts.Log),
		pollers:  map[string]*accountPoller{},
		warnings: map[string]string{},
	}
	process := hook.Process{Store: parts.Store, Session: parts.Author.Session, Now: parts.Author.Now, Log: parts.Log}
	if command := parts.Settings.OnEvent; len(command) > 0 {
		w.consumers = append(w.consumers, hook.OnEvent(process, command, parts.Keys, parts.Masker))
	}
	if options.Desktop != nil {
		w.consumers = append(w.consumers, hook.Desktop(process, options.Desktop))
	}
	return w
}

// Run ticks each second until ctx ends; call Stop afterwards. A failed tick is tried again,
// with one exception: a daemon whose database has gone must not look alive, so Run returns
// that error. A host's server stays, to tell its callers what is wrong.
func (w *Watcher) Run(ctx context.Context) *errcode.Error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var gone error
	eachSecond(ctx, w.parts.Log, func(ctx context.Context) error {
		err := w.Tick(ctx)
		if w.options.Daemon && store.Gone(err) {
			gone = err
			stop()
		}
		return err
	})
	return w.asError(gone)
}

// Wait returns when the jobs that Tick has started are done.
func (w *Watcher) Wait() { w.jobs.running.Wait() }

// Stop waits for the jobs, whose context should have ended, and withdraws the watcher.
func (w *Watcher) Stop() {
	w.Wait()
	if w.presence == nil {
		return
	}
	// If this fails, the presence lapses.
	_ = w.parts.Store.Write(func(tx *store.Tx) error { return tx.SetWatchers(w.parts.Author.Session, nil, "", "") })
}

func (w *Watcher) now() null.Time { return w.parts.Author.Now() }

func (w *Watcher) horizon() store.Horizon {
	now := w.parts.Clock()
	return store.Horizon{
		Now:      null.At(now),
		NextPoll: null.At(w.parts.Settings.Schedule.Next(now)),
		GiveUp:   null.At(now.Add(w.parts.Settings.Timeout + handoff.AbandonedAfter)),
	}
}
