package tell

import (
	"context"
	"slices"
	"time"

	"handoffd/internal/awake"
	"handoffd/internal/null"
	"handoffd/store"
)

const (
	// tick is how often a waker looks at the log's head. Other processes have no way to signal it.
	tick = 400 * time.Millisecond
	// startPause lets the conversation's brief go first, which may wait 1.5 s for the service.
	startPause = time.Second
)

// A Waker passes news on to one conversation.
type Waker struct {
	Store   *store.Store
	Session string // which holds the leases
	Now     func() null.Time
	Project string
	// Account returns the conversation's account, or "" while it has none. It is asked once there is a database.
	Account func(*store.Tx) (string, error)
	// Say puts a line before the agent. It must return well within store.LeaseLife.
	Say func(ctx context.Context, line string) error

	audience Audience
	head     int64  // the end of the log when pending was read
	pending  []News // untold
}

// Run goes on until ctx ends or Say fails, and returns why.
// It waits out a missing key or database, and creates neither.
func (w *Waker) Run(ctx context.Context) error {
	if err := awake.Sleep(ctx, startPause); err != nil {
		return err
	}
	for {
		if err := awake.Sleep(ctx, tick); err != nil {
			return err
		}
		for _, news := range w.due() {
			if err := w.tell(ctx, news); err != nil {
				return err
			}
		}
	}
}

// due returns the news that was untold at the last tick too. That leaves a call which is about to
// answer with it, such as wait_for_handoff, the time to do so.
func (w *Waker) due() []News {
	if !w.Store.Exists() {
		return nil
	}
	before := w.pending
	if err := w.Store.Read(w.readPending); err != nil {
		return nil // the watcher reports a failing database
	}
	return slices.DeleteFunc(slices.Clone(w.pending), func(n News) bool { return !slices.Contains(before, n) })
}

func (w *Waker) readPending(tx *store.Tx) error {
	head, err := tx.Head()
	if err != nil {
		return err
	}
	account, err := w.Account(tx)
	if err != nil || account == "" {
		return err
	}
	audience := Audience{Account: account, Project: w.Project}
	if head.Seq == w.head && audience == w.audience && len(w.pending) == 0 {
		return nil
	}
	pending, err := audience.untold(tx, w.Now())
	if err != nil {
		return err
	}
	w.audience = audience
	w.head = head.Seq
	w.pending = pending
	return nil
}

// tell says the news, unless another conversation has it. Only Say's failure is an error.
func (w *Waker) tell(ctx context.Context, news News) error {
	lease := store.Lease{Job: news.job(), Holder: w.Session}
	var claimed bool
	err := w.Store.Write(func(tx *store.Tx) (err error) {
		claimed, err = w.claim(tx, news, lease)
		return err
	})
	if err != nil || !claimed {
		return nil // if it is still untold, the next tick tries again
	}
	failure := w.Say(ctx, news.Line())
	// If this is not saved, the lease lapses, and at worst the news is told again.
	_ = w.Store.Write(func(tx *store.Tx) error {
		if err := tx.EndLease(lease); err != nil || failure != nil {
			return err
		}
		return news.markTold(tx)
	})
	return failure
}

func (w *Waker) claim(tx *store.Tx, news News, lease store.Lease) (bool, error) {
	current, err := w.audience.untoldOfRef(tx, news.Ref, w.Now())
	if err != nil || current == nil || *current != news {
		return false, err
	}
	return tx.TakeLease(lease, w.Now())
}
