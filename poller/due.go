package poller

import (
	"time"

	"handoffd/internal/account"
	"handoffd/internal/config"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/store"
)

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
