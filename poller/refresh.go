package poller

import (
	"context"

	"handoffd/internal/account"
	"handoffd/internal/audit"
	"handoffd/internal/connex"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/ledger"
	"handoffd/internal/null"
	"handoffd/store"
)

// A Poll is one request about a handoff, with what came of it.
type Poll struct {
	Cred    account.Credential
	Asked   null.Time
	Record  handoff.Record // set unless Failure is
	Failure *connex.Error
}

// A Refresher brings a handoff up to date in two steps, so that no transaction
// is open during a request: Ask, then Apply. The watcher and callers both use it.
type Refresher struct {
	Client   *connex.Client
	Schedule handoff.Schedule
	Author   ledger.Author
}

// Ask makes the request. It fails only if ctx ends, which says nothing about the service.
func (r Refresher) Ask(ctx context.Context, cred account.Credential, id string) (Poll, error) {
	p := Poll{Cred: cred, Asked: r.Author.Now()}
	p.Record, p.Failure = r.Client.Handoff(ctx, cred.Identity, id)
	if p.Failure != nil {
		return p, ctx.Err()
	}
	return p, nil
}

// Apply stores a poll of the handoff with that number. It returns the handoff
// as it then is, or nil if there is none.
func (r Refresher) Apply(tx *store.Tx, num int64, p Poll) (*handoff.Handoff, error) {
	if err := account.RecordAnswer(tx, r.Author, p.Cred, handoff.FormatRef(num), p.Failure); err != nil {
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
	differs := p.Failure == nil && p.Record != h.Record
	var repeats handoff.Repeats
	if differs {
		err := tx.EachEvent(store.EventFilter{Ref: h.Ref(), Changes: true}, func(e *audit.Event) error {
			repeats.Read(e)
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	err = r.Author.Edit(tx, h, func(now null.Time) []handoff.Change {
		if p.Failure == nil {
			return repeats.WithoutRepeatedNews(h.Polled(p.Record, p.Asked, now, r.Schedule))
		}
		failure := errcode.FailureOf(p.Failure, errcode.FromService(p.Failure).Code)
		return h.PollFailed(failure, p.Asked, now, r.Schedule)
	})
	if err != nil || !differs {
		return h, err
	}
	if neverConcluded && h.State == handoff.Concluded {
		return h, r.Author.AnnounceFreeSlot(tx, h.Account)
	}
	return h, r.Author.AnnounceTurn(tx, h) // its checks may have come before we saw the delivery
}
