package poller

import (
	"context"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"handoffd/internal/account"
	"handoffd/internal/null"
	"handoffd/store"
)

const (
	// PollsAtOnce bounds one watcher's requests for one account.
	PollsAtOnce = 32
	// claimSlack is how long past its time-out a claim lasts, in case its process dies.
	claimSlack = 6 * time.Second
)

// An accountPoller makes one account's polls. Only one pollDue runs at a time.
type accountPoller struct {
	store     *store.Store
	refresher Refresher
	log       *slog.Logger
	claimLife time.Duration
	running   *sync.WaitGroup

	slots   chan struct{} // holds a token for each request in flight
	refused atomic.Bool   // the key got a 401 during this pollDue

	polled      atomic.Int64
	failed      atomic.Int64
	lastProblem atomic.Pointer[string]
}

func (w *Watcher) pollerFor(accountID string) *accountPoller {
	if w.pollers[accountID] == nil {
		w.pollers[accountID] = &accountPoller{
			store:     w.parts.Store,
			refresher: Refresher{Client: w.parts.Client, Schedule: w.parts.Settings.Schedule, Author: w.parts.Author},
			log:       w.parts.Log,
			claimLife: w.parts.Settings.Timeout + claimSlack,
			running:   &w.jobs.running,
			slots:     make(chan struct{}, PollsAtOnce),
		}
	}
	return w.pollers[accountID]
}

// pollDue claims and starts polls until none is due by dueBy. It claims only what it can start
// at once, and does not wait for the last replies, so a handoff that hangs holds up no other.
func (p *accountPoller) pollDue(ctx context.Context, cred account.Credential, dueBy func() null.Time) error {
	p.refused.Store(false)
	if cred.Refused() { // one poll is enough to learn whether the key works again
		claims, _, err := p.claim(ctx, cred.Account, dueBy, 1)
		if err != nil {
			return err
		}
		if len(claims) == 0 {
			return nil
		}
		p.poll(ctx, cred, claims[0])
	}
	for {
		claims, more, err := p.claim(ctx, cred.Account, dueBy, PollsAtOnce)
		if err != nil {
			return err
		}
		for _, claim := range claims {
			p.running.Go(func() { p.poll(ctx, cred, claim) })
		}
		if !more {
			return nil
		}
	}
}

// claim takes up to limit due polls, with a slot for each, and reports whether more may be due.
func (p *accountPoller) claim(
	ctx context.Context, accountID string, dueBy func() null.Time, limit int,
) (claims []store.Claim, more bool, err error) {
	slots := p.takeSlots(ctx, limit)
	defer func() { p.freeSlots(slots - len(claims)) }()
	if err := ctx.Err(); err != nil {
		return nil, false, err
	}
	if p.refused.Load() {
		return nil, false, nil
	}
	err = p.store.Log(func(tx *store.Tx) (err error) {
		now := p.refresher.Author.Now()
		claims, err = tx.Claim(accountID, dueBy(), now, now.Add(p.claimLife), slots)
		return err
	})
	if err != nil {
		return nil, false, err
	}
	return claims, len(claims) == slots, nil
}

// takeSlots waits for one free slot, and takes up to limit. It takes none only if ctx ends.
func (p *accountPoller) takeSlots(ctx context.Context, limit int) int {
	select {
	case p.slots <- struct{}{}:
	case <-ctx.Done():
		return 0
	}
	for taken := 1; taken < limit; taken++ {
		select {
		case p.slots <- struct{}{}:
		default:
			return taken
		}
	}
	return limit
}

func (p *accountPoller) freeSlots(n int) {
	for range n {
		<-p.slots
	}
}

// poll makes and stores a claimed poll. Its slot is free as soon as the reply has come.
func (p *accountPoller) poll(ctx context.Context, cred account.Credential, claim store.Claim) {
	poll, cancelled := p.refresher.Ask(ctx, cred, claim.ID)
	p.polled.Add(1)
	if poll.Failure != nil {
		p.countFailure(poll.Failure)
		if poll.Failure.Status == http.StatusUnauthorized {
			p.refused.Store(true)
		}
	}
	p.freeSlots(1)

	if cancelled != nil {
		_ = p.store.Write(func(tx *store.Tx) error { return tx.Release(claim) }) // or else it lapses
		return
	}
	err := p.store.Write(func(tx *store.Tx) error {
		_, err := p.refresher.Apply(tx, claim.Num, poll)
		return err
	})
	if err != nil {
		p.countFailure(err)
		p.log.Warn("cannot store a poll; it will be made again", "error", err)
	}
}

func (p *accountPoller) countFailure(err error) {
	p.failed.Add(1)
	p.lastProblem.Store(new(err.Error()))
}
