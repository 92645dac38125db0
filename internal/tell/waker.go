package tell

import (
	"cmp"
	"context"
	"slices"
	"time"

	"handoffd/internal/awake"
	"handoffd/internal/null"
	"handoffd/internal/project"
	"handoffd/store"
)

const (
	// tick is how often a waker looks at the log's head. Other processes have no way to signal it.
	tick = 400 * time.Millisecond
	// startPause lets the conversation's brief go first, which may wait 1.5 s for the service.
	startPause = time.Second
	// headStart is the ticks for which news is left to a conversation in the worktree that filed.
	headStart = 6
)

// A Waker passes news on to one conversation.
type Waker struct {
	Store   *store.Store
	Session string // which holds the leases
	Now     func() null.Time
	Place   project.Place
	// Account returns the conversation's account, or "" while it has none. It is asked once there is a database.
	Account func(*store.Tx) (string, error)
	// Say puts a line before the agent. It must return well within store.LeaseLife.
	Say func(ctx context.Context, line string) error

	audience Audience
	head     int64        // the end of the log when pending was read
	pending  map[News]int // untold, for so many ticks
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
	if err := w.Store.Read(w.readPending); err != nil {
		return nil // the watcher reports a failing database
	}
	var due []News
	for news, ticks := range w.pending {
		if ticks > 1 && news.FiledHere || ticks > 1+headStart {
			due = append(due, news)
		}
	}
	slices.SortFunc(due, func(a, b News) int { return cmp.Compare(a.Seq, b.Seq) })
	return due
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
	audience := Audience{Account: account, Place: w.Place}
	if head.Seq == w.head && audience == w.audience && len(w.pending) == 0 {
		return nil
	}
	untold, err := audience.untold(tx, w.Now())
	if err != nil {
		return err
	}
	w.audience = audience
	w.head = head.Seq
	pending := map[News]int{}
	for _, news := range untold {
		pending[news] = w.pending[news] + 1
	}
	w.pending = pending
	return nil
}

// tell says the news, unless another conversation has it. Only Say's failure is an error.
func (w *Waker) tell(ctx context.Context, news News) error {
	lease := store.Lease{Job: news.job(), Holder: w.Session}
	var claimed bool
	err := w.Store.Write(func(tx *store.Tx) (err error) {
		untold, err := w.audience.untold(tx, w.Now())
		if err != nil || !slices.Contains(untold, news) {
			return err
		}
		claimed, err = tx.TakeLease(lease, w.Now())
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
		return w.audience.MarkTold(tx, news.Ref, news.Seq)
	})
	return failure
}
