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
//   - No transaction is open during a request (see Poll). A change commits together with
//     its events, and the reply to an older request never undoes a newer one.
//   - With nothing due, a tick only reads, apart from saying now and then that the watcher is alive.
//
// What a reply or a deadline means for a handoff is decided in package handoff.
package poller

import (
	"context"
	"crypto/rand"
	"log/slog"
	"strings"
	"time"

	"handoffd/internal/account"
	"handoffd/internal/audit"
	"handoffd/internal/config"
	"handoffd/internal/connex"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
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

// Parts are what one process works with. The watcher and the path share them.
type Parts struct {
	Settings    *config.Settings
	Store       *store.Store
	Client      *connex.Client
	Masker      *mask.Masker // is taught each key that the process finds
	Keys        *account.Keys
	Log         *slog.Logger
	Narrator    *slog.Logger // if set, it is told each change that the process records, as in a daemon
	Clock       func() time.Time
	Session     string // names the process in events and leases
	HookStarter *HookStarter
}

// NewParts wires a process. It touches neither the disk nor the network.
func NewParts(settings *config.Settings, version string, masker *mask.Masker, log *slog.Logger) *Parts {
	db := store.New(settings.Database())
	client := connex.New(settings.Timeout, version, masker)
	return &Parts{
		Settings:    settings,
		Store:       db,
		Client:      client,
		Masker:      masker,
		Keys:        account.NewKeys(settings, db, client, masker),
		Log:         log,
		Clock:       time.Now,
		Session:     strings.ToLower(rand.Text()[:12]),
		HookStarter: &HookStarter{Store: db, Configured: len(settings.OnEvent) > 0},
	}
}

// Now returns the time by the process's clock.
func (p *Parts) Now() null.Time { return null.At(p.Clock()) }

// Close releases the database and the connections. Calls and watchers must have ended.
func (p *Parts) Close() error {
	p.Client.Close()
	return p.Store.Close()
}

// Actor is the watcher's name in the log.
const Actor = "handoffd"

// Options say what a Watcher looks after.
type Options struct {
	All     bool                              // every key that can be found, not only the process's own
	Daemon  bool                              // it is meant to outlive any host
	Desktop func(context.Context, News) error // shows news to a person; may be nil
}

// A Watcher is one process's share of the watching. Its methods are for one goroutine.
type Watcher struct {
	*Parts
	executor Executor
	author   ledger.Author
	options  Options

	consumers  []*Consumer
	jobs       *jobs
	pollers    map[string]*accountPoller // by account
	warnings   map[string]string         // the last about each source of an unusable key
	presence   []store.Watcher           // as last stored
	presenceAt null.Time
}

// New returns a watcher, which does nothing until it is run. Make it before any call runs.
func New(parts *Parts, executor Executor, options Options) *Watcher {
	parts.Keys.Watch(options.All)
	if options.Daemon {
		parts.Narrator = parts.Log
	}
	w := &Watcher{
		Parts:    parts,
		executor: executor,
		author: ledger.Author{
			Actor:    Actor,
			Via:      audit.ViaWatcher,
			Session:  parts.Session,
			Now:      parts.Now,
			Narrator: parts.Narrator,
		},
		options:  options,
		jobs:     newJobs(parts.Now, parts.Log),
		pollers:  map[string]*accountPoller{},
		warnings: map[string]string{},
	}
	if len(parts.Settings.OnEvent) > 0 {
		w.consumers = append(w.consumers, onEventConsumer(parts))
	}
	if options.Desktop != nil { // it gets only news from now on, and is not retried
		w.consumers = append(
			w.consumers,
			&Consumer{Name: "desktop", process: parts, audience: audit.Desktop, receive: options.Desktop},
		)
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
	eachSecond(ctx, w.Log, func(ctx context.Context) error {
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
	_ = w.Store.Write(func(tx *store.Tx) error { return tx.SetWatchers(w.Session, nil, "", "") })
}

func (w *Watcher) horizon() store.Horizon {
	now := w.Clock()
	return store.Horizon{
		Now:      null.At(now),
		NextPoll: null.At(w.Settings.Schedule.Next(now)),
		GiveUp:   null.At(now.Add(w.Settings.Timeout + handoff.AbandonedAfter)),
	}
}

// firstTick lets a host's handshake have the processor first.
const firstTick = 50 * time.Millisecond

// eachSecond calls tick shortly after it starts and then each second, until ctx ends.
// Ticks fall on the whole second, as a schedule's times do. A failure is logged
// when it starts and when it ends.
func eachSecond(ctx context.Context, log *slog.Logger, tick func(context.Context) error) {
	timer := time.NewTimer(firstTick)
	defer timer.Stop()
	var failure string
	for {
		select {
		case <-ctx.Done():
			return
		case <-timer.C:
		}
		err := tick(ctx)
		switch {
		case err != nil && err.Error() != failure && ctx.Err() == nil:
			failure = err.Error()
			log.Error("cannot watch; trying again each second", "error", err)
		case err == nil && failure != "":
			failure = ""
			log.Info("watching again")
		}
		nextSecond := time.Now().Truncate(time.Second).Add(time.Second)
		timer.Reset(time.Until(nextSecond))
	}
}
