package poller

import (
	"context"
	"errors"
	"maps"
	"slices"

	"handoffd/internal/account"
	"handoffd/internal/errcode"
	"handoffd/internal/null"
	"handoffd/store"
)

// A Pass is what PollAll did.
type Pass struct {
	Polled   int64    `json:"polled"`
	Failed   int64    `json:"failed"`
	Problems []string `json:"problems"`
}

// PollAll makes one pass over all open handoffs, whatever the schedule, and does all
// else that is due. It is for a watcher that is not run, and is called once.
func (w *Watcher) PollAll(ctx context.Context) (Pass, *errcode.Error) {
	err := w.pollEveryAccount(ctx)
	w.Wait()
	if err != nil {
		return w.pass(), w.asError(err)
	}
	err = w.finishPass(ctx)
	if ctx.Err() != nil {
		return w.pass(), w.asError(ctx.Err())
	}
	return w.pass(), w.asError(err)
}

func (w *Watcher) asError(err error) *errcode.Error {
	return errcode.From(err, w.Masker, w.Log)
}

// pollEveryAccount starts the polls, with each account's best key.
func (w *Watcher) pollEveryAccount(ctx context.Context) error {
	if err := w.HookStarter.Start(); err != nil {
		return err
	}
	creds, leftOut := w.Keys.All(ctx, w.author, account.HandoffRoute)
	if len(creds) == 0 {
		return leftOut
	}
	if leftOut != nil {
		w.Log.Warn("not polling", "reason", leftOut)
	}
	start := w.Now()
	for _, cred := range creds {
		if w.pollers[cred.Account] != nil {
			continue
		}
		if err := w.Store.Write(func(tx *store.Tx) error { return tx.PollAll(cred.Account, start) }); err != nil {
			return err
		}
		poller := w.pollerFor(cred.Account)
		w.jobs.running.Go(func() {
			if err := poller.pollDue(ctx, cred, func() null.Time { return start }); err != nil {
				poller.lastProblem.Store(new(err.Error()))
			}
		})
	}
	return nil
}

// pass adds up the polls so far.
func (w *Watcher) pass() Pass {
	pass := Pass{Problems: []string{}}
	for _, accountID := range slices.Sorted(maps.Keys(w.pollers)) {
		poller := w.pollers[accountID]
		pass.Polled += poller.polled.Load()
		pass.Failed += poller.failed.Load()
		if problem := poller.lastProblem.Load(); problem != nil {
			pass.Problems = append(pass.Problems, "account "+w.Store.AccountName(accountID)+": "+*problem)
		}
	}
	return pass
}

// finishPass does, and waits for, what Tick would start besides polls. No failure keeps the rest from being tried.
func (w *Watcher) finishPass(ctx context.Context) error {
	due, err := w.findDueWork()
	if err != nil {
		return err
	}
	var failures []error
	for _, a := range due.accounts {
		failures = append(failures, w.handleAllAlarms(a))
		w.startApproved(ctx, a)
	}
	w.Wait()
	for _, consumer := range w.consumers {
		failures = append(failures, consumer.Deliver(ctx))
	}
	return errors.Join(failures...)
}

func (w *Watcher) handleAllAlarms(a *watchedAccount) error {
	more := a.work.Alarms
	for more {
		err := w.Store.Write(func(tx *store.Tx) (err error) {
			more, err = w.handleAlarms(tx, a.id, false)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
