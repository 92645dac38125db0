package poller

import (
	"context"
	"slices"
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
	alarmsPerTick = 200              // so that the polls they ask for can keep up
)

// Tick starts whatever is due, and waits for nothing slow.
func (w *Watcher) Tick(ctx context.Context) error {
	if err := w.HookStarter.Start(); err != nil {
		return err
	}
	due, err := w.findDueWork()
	if err != nil {
		return err
	}
	for _, id := range due.unenrolledKeys {
		w.jobs.start(ctx, "recognise the key in "+id.Source, func() error {
			_, err := w.Keys.Credential(ctx, w.author, id, account.HandoffRoute)
			return err
		})
	}
	for _, id := range due.refusedKeys {
		w.jobs.start(ctx, "use the key in "+id.Source, func() error {
			if _, failure := w.Keys.Try(ctx, w.author, id); failure != nil {
				return failure
			}
			return nil
		})
	}
	for _, a := range due.accounts {
		if err := w.startAccountWork(ctx, a); err != nil {
			return err
		}
	}
	for _, consumer := range due.consumers {
		w.jobs.start(ctx, consumer.Name, func() error { return consumer.Deliver(ctx) })
	}
	return w.recordPresence(due)
}

func (w *Watcher) startAccountWork(ctx context.Context, a *watchedAccount) error {
	if a.work.Alarms || a.work.Pace {
		err := w.Store.Write(func(tx *store.Tx) error {
			if err := tx.SetPace(a.id, w.horizon()); err != nil {
				return err
			}
			_, err := w.handleAlarms(tx, a.id, true)
			return err
		})
		if err != nil {
			return err
		}
	}
	if a.canPoll() && (a.work.Polls || a.work.Alarms) {
		poller := w.pollerFor(a.id)
		job := "poll account " + w.Store.AccountName(a.id)
		w.jobs.start(ctx, job, func() error { return poller.pollDue(ctx, a.cred, w.Now) })
	}
	w.startApproved(ctx, a)
	return nil
}

// startApproved starts a job for each action that a person has approved for the account.
func (w *Watcher) startApproved(ctx context.Context, a *watchedAccount) {
	for _, approval := range a.approved {
		w.jobs.start(ctx, "carry out "+approval.ID, func() error {
			return w.executor.CarryOut(ctx, a.cred, &approval)
		})
	}
}

// handleAlarms handles a batch of the account's due alarms, and reports whether there may be more.
// With pollFirst, a deadline asks for a poll before it is declared missed.
func (w *Watcher) handleAlarms(tx *store.Tx, accountID string, pollFirst bool) (more bool, err error) {
	if err := w.expireApprovals(tx, accountID); err != nil {
		return false, err
	}
	due, err := tx.Alarms(accountID, w.Now(), alarmsPerTick)
	if err != nil {
		return false, err
	}
	for i := range due {
		h := &due[i]
		err := w.author.Edit(tx, h, func(now null.Time) []handoff.Change {
			return h.HandleAlarm(now, pollFirst)
		})
		if err == nil && !h.Armed {
			err = w.author.AnnounceSilence(tx, h, w.Settings.Schedule)
		}
		if err != nil {
			return false, err
		}
	}
	return len(due) == alarmsPerTick, nil
}

// recordPresence tells other processes which accounts this one can poll.
func (w *Watcher) recordPresence(due *dueWork) error {
	var presence []store.Watcher
	for _, a := range due.accounts {
		if a.canPoll() {
			presence = append(presence, store.Watcher{Account: a.id, Daemon: w.options.Daemon})
		}
	}
	polled := len(presence)
	if w.options.Daemon { // under no account, so that a daemon that lacks a key can be told from no daemon
		presence = append(presence, store.Watcher{Daemon: true})
	}
	changed := !slices.Equal(presence, w.presence)
	needsRenewal := presence != nil && !w.presenceAt.Within(presenceEvery, due.now)
	if !changed && !needsRenewal {
		return nil
	}
	err := w.Store.Write(func(tx *store.Tx) error {
		return tx.SetWatchers(w.Session, presence, due.now, due.now.Add(-account.PresenceLife))
	})
	if err != nil {
		return err
	}
	if changed && w.options.Daemon {
		w.Log.Info("watching", "accounts", polled)
	}
	w.presence = presence
	w.presenceAt = due.now
	return nil
}

// lapsedApprovals returns the account's approvals that have expired, of which no event says so yet.
func lapsedApprovals(tx *store.Tx, accountID string, now null.Time) ([]handoff.Approval, error) {
	unheard, err := tx.Unheard(accountID, now)
	return slices.DeleteFunc(unheard, func(a handoff.Approval) bool { return a.State == a.StateAt(now) }), err
}

func (w *Watcher) expireApprovals(tx *store.Tx, accountID string) error {
	lapsed, err := lapsedApprovals(tx, accountID, w.Now())
	if err != nil {
		return err
	}
	for _, a := range lapsed {
		a.State = handoff.Expired
		if err := w.author.SaveApproval(tx, audit.ApprovalExpired, &a); err != nil {
			return err
		}
	}
	return nil
}

const (
	// approverHeadStart leaves a fresh approval to the process in which it was given,
	// which can tell the person the result.
	approverHeadStart = time.Second / 2
)

// dueWork is what one look at the database showed.
type dueWork struct {
	now            null.Time
	accounts       []*watchedAccount
	unenrolledKeys []config.Identity // keys with no account yet
	refusedKeys    []config.Identity // whose pause is over
	consumers      []*Consumer       // those that may have news
}

// A watchedAccount is an account in a watcher's care, and what is due for it.
type watchedAccount struct {
	id       string
	cred     account.Credential // zero if there is no key to poll with now
	work     store.Work
	approved []handoff.Approval
}

func (a *watchedAccount) canPoll() bool { return a.cred.Account != "" }

// account returns the account with that id, adding it if need be.
func (d *dueWork) account(id string) *watchedAccount {
	for _, a := range d.accounts {
		if a.id == id {
			return a
		}
	}
	added := &watchedAccount{id: id}
	d.accounts = append(d.accounts, added)
	return added
}

// findDueWork only reads.
func (w *Watcher) findDueWork() (*dueWork, error) {
	ids := w.usableIdentities()
	horizon := w.horizon()
	var due *dueWork
	err := w.Store.Peek(func(tx *store.Tx) error {
		due = &dueWork{now: horizon.Now}
		if err := w.findAccounts(tx, due, ids); err != nil {
			return err
		}
		for _, a := range due.accounts {
			work, err := tx.Work(a.id, horizon)
			if err != nil {
				return err
			}
			a.work = work
			lapsed, err := lapsedApprovals(tx, a.id, due.now)
			if err != nil {
				return err
			}
			a.work.Alarms = work.Alarms || len(lapsed) > 0
		}
		if err := w.findApproved(tx, due); err != nil {
			return err
		}
		return w.findConsumers(tx, due)
	})
	return due, err
}

// usableIdentities reads the keys again, so that a login or a new identity file takes effect.
func (w *Watcher) usableIdentities() []config.Identity {
	w.Keys.Reload()
	var usable []config.Identity
	for _, id := range w.Keys.Watched() {
		switch {
		case id.Err == nil:
			usable = append(usable, id)
		case id.Err.Error() != w.warnings[id.Source]:
			w.warnings[id.Source] = id.Err.Error()
			w.Log.Warn("not watching", "reason", id.Err)
		}
	}
	return usable
}

// findAccounts pairs each account with its best key. With Options.All, the
// accounts without one are included too: their deadlines still pass.
func (w *Watcher) findAccounts(tx *store.Tx, due *dueWork, ids []config.Identity) error {
	for _, id := range ids {
		key, err := tx.Key(id.Fingerprint())
		if err != nil {
			return err
		}
		if key.Account == "" {
			due.unenrolledKeys = append(due.unenrolledKeys, id)
			continue
		}
		a := due.account(key.Account)
		switch {
		case key.PausedUntil == "" && !a.canPoll():
			a.cred = account.Credential{Identity: id, Key: key}
		case key.PausedUntil != "" && !due.now.Within(account.KeyPause+time.Second, key.PausedUntil):
			due.refusedKeys = append(due.refusedKeys, id)
		}
	}
	if !w.options.All {
		return nil
	}
	accounts, err := tx.Accounts("")
	if err != nil {
		return err
	}
	for _, a := range accounts {
		due.account(a.ID)
	}
	return nil
}

func (w *Watcher) findApproved(tx *store.Tx, due *dueWork) error {
	granted, err := tx.OpenApprovals("", due.now)
	if err != nil {
		return err
	}
	for _, approval := range granted {
		if approval.DecidedAt.Within(approverHeadStart, w.Now()) || !w.executor.MayCarryOut(&approval) {
			continue
		}
		if approval.State != handoff.Granted || !approval.DueAt(due.now) {
			continue
		}
		// A host's server leaves it to a daemon, which outlasts the host.
		hasDaemon, err := account.HasDaemon(tx, approval.Account, due.now)
		if err != nil || hasDaemon && !w.options.All {
			continue
		}
		for _, a := range due.accounts {
			if a.id == approval.Account && a.canPoll() {
				a.approved = append(a.approved, approval)
			}
		}
	}
	return nil
}

func (w *Watcher) findConsumers(tx *store.Tx, due *dueWork) error {
	if len(w.consumers) == 0 {
		return nil
	}
	head, err := tx.Head()
	if err != nil {
		return err
	}
	for _, consumer := range w.consumers {
		if consumer.Due(head.Seq) {
			due.consumers = append(due.consumers, consumer)
		}
	}
	return nil
}
