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
	err = by.Edit(tx, h, func(now null.Time) []handoff.Change {
		if p.Failure == nil {
			return repeats.WithoutRepeatedNews(h.Polled(p.Record, p.Asked, now, p.schedule))
		}
		failure := errcode.FailureOf(p.Failure, errcode.FromService(p.Failure).Code)
		return h.PollFailed(failure, p.Asked, now, p.schedule)
	})
	if err != nil || !differs {
		return h, err
	}
	if neverConcluded && h.State == handoff.Concluded {
		return h, by.AnnounceFreeSlot(tx, h.Account)
	}
	return h, by.AnnounceTurn(tx, h) // its checks may have come before we saw the delivery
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
