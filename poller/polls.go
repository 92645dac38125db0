package poller

import (
	"context"
	"net/http"
	"sync/atomic"
	"time"

	"handoffd/internal/account"
	"handoffd/internal/audit"
	"handoffd/internal/connex"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/ledger"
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
	*Watcher

	slots   chan struct{} // holds a token for each request in flight
	refused atomic.Bool   // the key got a 401 during this pollDue

	polled      atomic.Int64
	failed      atomic.Int64
	lastProblem atomic.Pointer[string]
}

func (w *Watcher) pollerFor(accountID string) *accountPoller {
	if w.pollers[accountID] == nil {
		w.pollers[accountID] = &accountPoller{
			Watcher: w,
			slots:   make(chan struct{}, PollsAtOnce),
		}
	}
	return w.pollers[accountID]
}

// pollDue claims and starts polls until none is due by dueBy. It claims only what it can start
// at once, and does not wait for the last replies, so a handoff that hangs holds up no other.
func (p *accountPoller) pollDue(ctx context.Context, cred account.Credential, dueBy func() null.Time) error {
	p.refused.Store(false)
	for {
		claims, more, err := p.claim(ctx, cred.Account, dueBy, PollsAtOnce)
		if err != nil {
			return err
		}
		for _, claim := range claims {
			p.jobs.running.Go(func() { p.poll(ctx, cred, claim) })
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
	err = p.Store.Log(func(tx *store.Tx) (err error) {
		now := p.Now()
		claims, err = tx.Claim(accountID, dueBy(), now, now.Add(p.Settings.Timeout+claimSlack), slots)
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
	poll, cancelled := p.Ask(ctx, cred, claim.ID)
	p.polled.Add(1)
	if poll.Failure != nil {
		p.countFailure(poll.Failure)
		if poll.Failure.Status == http.StatusUnauthorized {
			p.refused.Store(true)
		}
	}
	p.freeSlots(1)

	if cancelled != nil {
		_ = p.Store.Write(func(tx *store.Tx) error { return tx.Release(claim) }) // or else it lapses
		return
	}
	err := p.Store.Write(func(tx *store.Tx) error {
		_, err := poll.Apply(tx, p.author, claim.Num)
		return err
	})
	if err != nil {
		p.countFailure(err)
		p.Log.Warn("cannot store a poll; it will be made again", "error", err)
	}
}

func (p *accountPoller) countFailure(err error) {
	p.failed.Add(1)
	p.lastProblem.Store(new(err.Error()))
}

// A Poll is one request about a handoff, with what came of it.
type Poll struct {
	Cred    account.Credential
	Asked   null.Time
	Record  handoff.Record // set unless Failure is
	Failure *connex.Error

	schedule handoff.Schedule
}

// Apply stores a poll of the handoff with that number. It returns the handoff
// as it then is, or nil if there is none.
func (p Poll) Apply(tx *store.Tx, by ledger.Author, num int64) (*handoff.Handoff, error) {
	if err := account.RecordAnswer(tx, by, p.Cred.Identity, handoff.FormatRef(num), p.Failure); err != nil {
		return nil, err
	}
	h, err := tx.Handoff(num)
	if err != nil {
		return nil, err
	}
	if h == nil {
		return nil, nil
	}
	if h.ID == "" { // its link was undone during the request
		return h, nil
	}
	neverConcluded := h.ConcludedAt == ""
	var repeats handoff.Repeats
	if p.Failure == nil && p.Record != h.Record {
		err := tx.EachEvent(store.EventFilter{Ref: h.Ref(), Changes: true}, func(e *audit.Event) error {
			repeats.Read(e)
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	err = by.Announcing(tx, h, func() error {
		return by.Edit(tx, h, func(now null.Time) []handoff.Change {
			if p.Failure == nil {
				return repeats.WithoutRepeatedNews(h.Polled(p.Record, p.Asked, now, p.schedule))
			}
			failure := errcode.FailureOf(p.Failure, errcode.FromService(p.Failure).Code)
			return h.PollFailed(failure, p.Asked, now, p.schedule)
		})
	})
	if err == nil && neverConcluded && h.State == handoff.Concluded {
		err = by.AnnounceFreeSlot(tx, h.Account)
	}
	if err != nil {
		return h, err
	}
	return h, by.AnnounceSilence(tx, h, p.schedule)
}

// Ask makes the request of a poll, for which no transaction may be open. It fails only
// if ctx ends, which says nothing about the service. Poll.Apply then stores what came of it.
func (p *Parts) Ask(ctx context.Context, cred account.Credential, id string) (Poll, error) {
	poll := Poll{Cred: cred, Asked: p.Now(), schedule: p.Settings.Schedule}
	poll.Record, poll.Failure = p.Client.Handoff(ctx, cred.Identity, id)
	if poll.Failure != nil {
		return poll, ctx.Err()
	}
	return poll, nil
}

// Adopt stores h with the id and record of a successful poll.
func (p Poll) Adopt(tx *store.Tx, by ledger.Author, h *handoff.Handoff, origin handoff.Origin) error {
	return by.Edit(tx, h, func(now null.Time) []handoff.Change {
		h.Origin = origin
		changes := h.Adopt(audit.Kind("need_"+origin), p.Record)
		return append(changes, h.Polled(h.Record, p.Asked, now, p.schedule)...)
	})
}
