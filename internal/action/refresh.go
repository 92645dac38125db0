package action

import (
	"context"

	"handoffd/internal/account"
	"handoffd/internal/connex"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/store"
)

// A poll is one request about a handoff, with what came of it. Callers and the
// watcher refresh a handoff in the same two steps: ask, then apply.
type poll struct {
	cred    account.Credential
	asked   null.Time
	record  handoff.Record
	failure *connex.Error
}

// ask makes the request. It fails only if ctx ends, which says nothing about the service.
func (c *call) ask(ctx context.Context, cred account.Credential, id string) (poll, error) {
	p := poll{cred: cred, asked: c.now()}
	if p.record, p.failure = c.client.Handoff(ctx, cred.Identity, id); p.failure != nil {
		return p, ctx.Err()
	}
	return p, nil
}

// apply stores a poll of the handoff with that number, and returns the handoff as it then is.
func (c *call) apply(tx *store.Tx, num int64, p poll) (*handoff.Handoff, error) {
	if err := account.RecordAnswer(tx, c.author(), p.cred, handoff.FormatRef(num), p.failure); err != nil {
		return nil, err
	}
	h, err := tx.Handoff(num)
	if err != nil || h == nil {
		return nil, err
	}
	return h, c.author().Edit(tx, h, func(now null.Time) []handoff.Change {
		if p.failure != nil {
			return h.PollFailed(errcode.FailureOf(p.failure, errcode.FromService(p.failure).Code), p.asked, now, c.settings.Schedule)
		}
		return h.Polled(p.record, p.asked, now, c.settings.Schedule)
	})
}

// fresh reports whether h may be served without asking the service.
func (c *call) fresh(h *handoff.Handoff, now null.Time) bool {
	return !h.Denied() && h.CheckedAt.Within(c.settings.MaxAge, now)
}
