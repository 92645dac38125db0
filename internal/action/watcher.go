package action

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"handoffd/internal/account"
	"handoffd/internal/audit"
	"handoffd/internal/config"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/store"
)

const (
	presenceEvery = 15 * time.Second // how often a watcher says that it is alive
	firstRetry    = 2 * time.Second  // of a job that failed; it doubles
	lastRetry     = 5 * time.Minute
	alarmsPerTick = 200 // so that the polls they ask for can keep up
)

// WatchOptions say what a Watcher looks after.
type WatchOptions struct {
	All     bool                              // every key that can be found, not only the process's own
	Daemon  bool                              // it is meant to outlive any host
	Desktop func(context.Context, News) error // shows news to a person; may be nil
}

// A Watcher does the work that falls due with time. Tick only reads unless
// something is due, and leaves whatever is slow to background jobs, of which no
// account's can hold up another's.
type Watcher struct {
	*Engine
	WatchOptions
	consumers []*consumer

	// Only Tick touches these.
	present   []store.Watcher
	presentAt null.Time
	unusable  map[string]string

	jobs  sync.WaitGroup
	mu    sync.Mutex
	busy  map[string]*attempt // by job
	lanes map[string]*lane    // by account
}

// Watcher returns a watcher, which does nothing until Tick is called. Make it before any call runs.
func (e *Engine) Watcher(o WatchOptions) *Watcher {
	e.watching.Store(true)
	e.narrate = o.Daemon
	w := &Watcher{Engine: e, WatchOptions: o, busy: map[string]*attempt{}, lanes: map[string]*lane{}, unusable: map[string]string{}}
	w.consumers = w.newConsumers()
	return w
}

func (w *Watcher) newCall(ctx context.Context) *call {
	return &call{Engine: w.Engine, ctx: ctx, Request: Request{Caller: Caller{Actor: "handoffd", Via: audit.ViaWatcher}}}
}

// A charge is an account in a watcher's care, and what is due for it.
type charge struct {
	account  string
	cred     account.Credential // its Account is empty if there is no key to poll with now
	work     store.Work
	approved []handoff.Approval
}

// A survey is what one look at the database showed.
type survey struct {
	now       null.Time
	charges   []charge
	strangers []config.Identity // keys with no account yet
}

// Tick starts whatever is due.
func (w *Watcher) Tick(ctx context.Context) error {
	if err := w.startHook(); err != nil {
		return err
	}
	s, err := w.survey()
	if err != nil {
		return err
	}
	for _, id := range s.strangers {
		w.job(ctx, "recognise the key in "+id.Source, func() error {
			_, err := w.keys.Credential(ctx, w.newCall(ctx).author(), id, account.HandoffRoute)
			return err
		})
	}
	for _, ch := range s.charges {
		if err := w.tend(ctx, ch); err != nil {
			return err
		}
	}
	for _, c := range w.consumers {
		if c.due {
			w.job(ctx, c.name, func() error { return w.deliver(ctx, c) })
		}
	}
	return w.showPresence(s)
}

func (w *Watcher) tend(ctx context.Context, ch charge) error {
	canPoll := ch.cred.Account != ""
	if ch.work.Alarms || ch.work.Pace {
		if err := w.store.Write(func(tx *store.Tx) error {
			if err := tx.SetPace(ch.account, w.horizon()); err != nil {
				return err
			}
			_, err := w.ringAlarms(ctx, tx, ch.account, true)
			return err
		}); err != nil {
			return err
		}
	}
	if canPoll && (ch.work.Polls || ch.work.Alarms) {
		w.job(ctx, "poll account "+ch.account, func() error { return w.lane(ch.account).drain(ctx, ch.cred, w.now) })
	}
	w.startApproved(ctx, ch)
	return nil
}

// startApproved starts a job for each action that a person has approved for the account.
func (w *Watcher) startApproved(ctx context.Context, ch charge) {
	for _, a := range ch.approved {
		w.job(ctx, "carry out "+a.ID, func() error {
			if _, failure := w.carryOut(ctx, w.newCall(ctx).Caller, ch.cred, &a); failure != nil {
				return failure
			}
			return nil
		})
	}
}

func (w *Watcher) horizon() store.Horizon {
	now := w.clock()
	return store.Horizon{Now: null.At(now), NextPoll: null.At(w.settings.Schedule.Next(now)), GiveUp: null.At(now.Add(w.settings.Timeout + handoff.AbandonedAfter))}
}

// ringAlarms handles a batch of the account's due alarms, and reports whether there may be more.
func (w *Watcher) ringAlarms(ctx context.Context, tx *store.Tx, accountID string, pollFirst bool) (more bool, err error) {
	c := w.newCall(ctx)
	due, err := tx.Alarms(accountID, w.now(), alarmsPerTick)
	for i := range due {
		if h := &due[i]; err == nil {
			err = c.author().Edit(tx, h, func(now null.Time) []handoff.Change { return h.Ring(now, pollFirst) })
		}
	}
	return len(due) == alarmsPerTick, err
}

// identities reads the keys again, so that a login or a new identity file takes effect.
func (w *Watcher) identities() []config.Identity {
	ring := w.keys.Reload()
	ids := ring.All
	if !w.All || len(ids) == 0 {
		ids = []config.Identity{ring.Own}
	}
	return slices.DeleteFunc(slices.Clone(ids), func(id config.Identity) bool {
		if id.Err != nil && w.unusable[id.Source] != id.Err.Error() {
			w.unusable[id.Source] = id.Err.Error()
			w.log.Warn("not watching", "reason", id.Err)
		}
		return id.Err != nil
	})
}

func (w *Watcher) survey() (s survey, err error) {
	ids := w.identities()
	horizon := w.horizon()
	s.now = horizon.Now
	err = w.store.Peek(func(tx *store.Tx) error {
		if s.charges, s.strangers, err = w.charges(tx, ids, s.now); err != nil {
			return err
		}
		approved, err := tx.Approvals("", handoff.Granted, s.now, maxPage)
		if err != nil {
			return err
		}
		for i := range s.charges {
			ch := &s.charges[i]
			if ch.work, err = tx.Work(ch.account, horizon); err != nil {
				return err
			}
			for _, a := range approved {
				if a.Account == ch.cred.Account && !ch.cred.Refused() && w.mayCarryOut(&a) {
					ch.approved = append(ch.approved, a)
				}
			}
		}
		return w.surveyNews(tx)
	})
	return s, err
}

// mayCarryOut leaves a fresh approval to the process in which it was given, which can tell the person the result.
func (w *Watcher) mayCarryOut(a *handoff.Approval) bool {
	c := Lookup(a.Action)
	return c != nil && c.Effects.Changes && w.Decide(Caller{Via: audit.ViaWatcher}, c).Access != Never && !a.DecidedAt.Within(time.Second/2, w.now())
}

// charges pairs each account with its best key. With All, the accounts without
// one are included too: their deadlines still pass.
func (w *Watcher) charges(tx *store.Tx, ids []config.Identity, now null.Time) (charges []charge, strangers []config.Identity, err error) {
	at := func(accountID string) *charge {
		i := slices.IndexFunc(charges, func(ch charge) bool { return ch.account == accountID })
		if i < 0 {
			i, charges = len(charges), append(charges, charge{account: accountID})
		}
		return &charges[i]
	}
	for _, id := range ids {
		key, err := tx.Key(id.Fingerprint())
		if err != nil {
			return nil, nil, err
		} else if key.Account == "" {
			strangers = append(strangers, id)
			continue
		}
		paused := now.Within(account.KeyPause+time.Second, key.PausedUntil)
		if ch := at(key.Account); !paused && (ch.cred.Account == "" || ch.cred.Refused()) {
			ch.cred = account.Credential{id, key}
		}
	}
	if !w.All {
		return charges, strangers, nil
	}
	accounts, err := tx.Accounts("")
	for _, a := range accounts {
		at(a.ID)
	}
	return charges, strangers, err
}

// An attempt is a job that is running, or whose last run failed.
type attempt struct {
	running  bool
	failures int
	retryAt  null.Time
}

func backoff(failures int) time.Duration { return min(firstRetry<<min(failures, 10), lastRetry) }

// job runs fn in the background, unless it is running or backing off.
func (w *Watcher) job(ctx context.Context, name string, fn func() error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	a := cmp.Or(w.busy[name], &attempt{})
	if a.running || w.now().Within(lastRetry+time.Second, a.retryAt) {
		return
	}
	w.busy[name], a.running = a, true
	w.jobs.Go(func() {
		err := fn()
		w.mu.Lock()
		defer w.mu.Unlock()
		if a.running = false; err == nil || ctx.Err() != nil {
			delete(w.busy, name)
			return
		}
		if _, storage := errors.AsType[*store.Error](err); !storage { // the next tick that works can try again
			a.retryAt = w.now().Add(backoff(a.failures))
		}
		if a.failures++; a.failures == 1 {
			w.log.Warn("cannot "+name, "error", err)
		}
	})
}

func (w *Watcher) showPresence(s survey) error {
	var present []store.Watcher
	for _, ch := range s.charges {
		if ch.cred.Account != "" {
			present = append(present, store.Watcher{Account: ch.account, Daemon: w.Daemon})
		}
	}
	if slices.Equal(present, w.present) && (present == nil || w.presentAt.Within(presenceEvery, s.now)) {
		return nil
	}
	err := w.store.Write(func(tx *store.Tx) error {
		return tx.SetWatchers(w.session, present, s.now, s.now.Add(-account.PresenceLife))
	})
	if err == nil {
		if w.Daemon && !slices.Equal(present, w.present) {
			w.log.Info("watching", "accounts", len(present))
		}
		w.present, w.presentAt = present, s.now
	}
	return err
}

// Wait returns when the jobs that Tick has started are done.
func (w *Watcher) Wait() { w.jobs.Wait() }

// Stop waits for the jobs, whose context should have ended, and withdraws the watcher.
func (w *Watcher) Stop() {
	w.Wait()
	if w.present != nil {
		_ = w.store.Write(func(tx *store.Tx) error { return tx.SetWatchers(w.session, nil, "", "") }) // or else it lapses
	}
}
