package action

import (
	"cmp"
	"context"
	"net/http"
	"sync/atomic"
	"time"

	"handoffd/internal/account"
	"handoffd/internal/errcode"
	"handoffd/internal/null"
	"handoffd/store"
)

const (
	// PollsAtOnce bounds one watcher's requests for one account.
	PollsAtOnce = 32
	// leaseSlack is how long past its time-out a claim lasts, in case its process dies.
	leaseSlack = 6 * time.Second
)

// A lane is one account's share of a watcher's requests.
type lane struct {
	*Watcher
	slots   chan struct{}
	refused atomic.Bool // the key got a 401 during this drain

	polled, failed atomic.Int64
	lastFailure    atomic.Pointer[string]
}

func (w *Watcher) lane(accountID string) *lane {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.lanes[accountID] == nil {
		w.lanes[accountID] = &lane{Watcher: w, slots: make(chan struct{}, PollsAtOnce)}
	}
	return w.lanes[accountID]
}

// drain claims and starts polls until none is due. It claims only what it can
// start at once, and does not wait for the last replies, so a handoff that hangs
// holds up no other.
func (l *lane) drain(ctx context.Context, cred account.Credential, due func() null.Time) error {
	l.refused.Store(false)
	for trial := cred.Refused(); ; trial = false {
		most := PollsAtOnce
		if trial {
			most = 1 // enough to learn whether the key works again
		}
		free, err := l.takeSlots(ctx, most)
		var claims []store.Claim
		if err == nil && !l.refused.Load() {
			err = l.store.Log(func(tx *store.Tx) (err error) {
				now := l.now()
				claims, err = tx.Claim(cred.Account, due(), now, now.Add(l.settings.Timeout+leaseSlack), free)
				return err
			})
		}
		if err != nil {
			claims = nil
		}
		for range free - len(claims) {
			<-l.slots
		}
		for _, claim := range claims {
			if trial {
				l.poll(ctx, cred, claim)
			} else {
				l.jobs.Go(func() { l.poll(ctx, cred, claim) })
			}
		}
		if err != nil || len(claims) < free {
			return err
		}
	}
}

// takeSlots waits for one free slot, and takes up to most.
func (l *lane) takeSlots(ctx context.Context, most int) (int, error) {
	select {
	case l.slots <- struct{}{}:
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	for n := 1; ; n++ {
		if n == most || len(l.slots) == cap(l.slots) { // only drain adds to it
			return n, ctx.Err()
		}
		l.slots <- struct{}{}
	}
}

func (l *lane) poll(ctx context.Context, cred account.Credential, claim store.Claim) {
	c := l.newCall(ctx)
	p, cancelled := c.refresher().Ask(ctx, cred, claim.ID)
	if l.polled.Add(1); p.Failure != nil {
		l.failed.Add(1)
		l.lastFailure.Store(new(p.Failure.Error()))
		l.refused.CompareAndSwap(false, p.Failure.Status == http.StatusUnauthorized)
	}
	<-l.slots
	err := l.store.Write(func(tx *store.Tx) error {
		if cancelled != nil {
			return tx.Release(claim)
		}
		_, err := c.refresher().Apply(tx, claim.Num, p)
		return err
	})
	if err != nil && cancelled == nil {
		l.failed.Add(1)
		l.lastFailure.Store(new(err.Error()))
		l.log.Warn("cannot store a poll; it will be made again", "error", err)
	}
}

// A Pass is what PollAll did.
type Pass struct {
	Polled   int64    `json:"polled"`
	Failed   int64    `json:"failed"`
	Problems []string `json:"problems"`
}

// PollAll makes one pass over all open handoffs, whatever the schedule, and
// does all else that is due. It is for a process that does not call Tick.
func (w *Watcher) PollAll(ctx context.Context) (Pass, *errcode.Error) {
	pass := Pass{Problems: []string{}}
	err := w.startHook()
	creds, unusable := w.keys.All(ctx, w.newCall(ctx).author(), account.HandoffRoute)
	if err != nil || len(creds) == 0 {
		return pass, w.asError(cmp.Or(err, unusable))
	} else if unusable != nil {
		w.log.Warn("not polling", "reason", unusable)
	}
	start := w.now()
	for _, cred := range creds {
		if w.lanes[cred.Account] != nil {
			continue
		}
		if err := w.store.Write(func(tx *store.Tx) error { return tx.PollAll(cred.Account, start) }); err != nil {
			w.Wait()
			return pass, w.asError(err)
		}
		l := w.lane(cred.Account)
		w.jobs.Go(func() {
			if err := l.drain(ctx, cred, func() null.Time { return start }); err != nil {
				l.lastFailure.Store(new(err.Error()))
			}
		})
	}
	w.Wait()
	for accountID, l := range w.lanes {
		pass.Polled, pass.Failed = pass.Polled+l.polled.Load(), pass.Failed+l.failed.Load()
		if failure := l.lastFailure.Load(); failure != nil {
			pass.Problems = append(pass.Problems, "account "+accountID+": "+*failure)
		}
	}
	return pass, w.asError(cmp.Or(ctx.Err(), w.finishPass(ctx)))
}

// finishPass does, and waits for, what Tick would start besides polls.
func (w *Watcher) finishPass(ctx context.Context) error {
	s, err := w.survey()
	for _, ch := range s.charges {
		for more := ch.work.Alarms; more && err == nil; {
			err = w.store.Write(func(tx *store.Tx) (err error) { more, err = w.ringAlarms(ctx, tx, ch.account, false); return err })
		}
		w.startApproved(ctx, ch)
	}
	w.Wait()
	for _, c := range w.consumers {
		err = cmp.Or(err, w.deliver(ctx, c))
	}
	return err
}
