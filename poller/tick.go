package poller

import (
	"context"
	"slices"
	"time"

	"handoffd/internal/account"
	"handoffd/internal/audit"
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
