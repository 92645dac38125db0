package action

import (
	"errors"

	"handoffd/internal/account"
	"handoffd/internal/audit"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/poller"
	"handoffd/store"
)

// refresher polls in the call's name.
func (c *call) refresher() poller.Refresher {
	return poller.Refresher{Client: c.client, Schedule: c.settings.Schedule, Author: c.author()}
}

// fresh reports whether h may be served without asking the service.
func (c *call) fresh(h *handoff.Handoff, now null.Time) bool {
	return !h.Denied() && h.CheckedAt.Within(c.settings.MaxAge, now)
}

// errStale ends the attempt to answer from local state alone.
var errStale = errors.New("not fresh")

// answerLocally reads the caller's key again and runs answer, which logs the call unless it fails.
// With refresh it only reads, since the service is then about to be asked.
func (c *call) answerLocally(refresh bool, answer func(*store.Tx) error) error {
	withKey := func(tx *store.Tx) error {
		if err := c.recheckKey(tx); err != nil {
			return err
		}
		return answer(tx)
	}
	if refresh {
		return c.store.Peek(withKey)
	}
	return c.commit(withKey)
}

// poll asks the service about one id, within the rate limit.
func (c *call) poll(cred account.Credential, id string) (poller.Poll, error) {
	if err := c.takeRateToken(); err != nil {
		return poller.Poll{}, err
	}
	return c.refresher().Ask(c.ctx, cred, id)
}

// pollWithEachKey tries the caller's keys in turn. It returns the poll that succeeds, or else the first.
func (c *call) pollWithEachKey(id string) (poller.Poll, error) {
	creds, err := c.credentials()
	if len(creds) == 0 {
		return poller.Poll{}, err
	}
	var failed []poller.Poll
	for _, cred := range creds {
		poll, err := c.poll(cred, id)
		if err != nil {
			return poll, err
		}
		if poll.Failure == nil {
			return poll, nil
		}
		failed = append(failed, poll)
	}
	return failed[0], nil
}

// adopt stores h with the id and record of a successful poll.
func (c *call) adopt(tx *store.Tx, h *handoff.Handoff, origin handoff.Origin, kind audit.Kind, p poller.Poll) error {
	return c.author().Edit(tx, h, func(now null.Time) []handoff.Change {
		h.Origin = origin
		changes := h.Adopt(kind, p.Record)
		return append(changes, h.Polled(h.Record, p.Asked, now, c.settings.Schedule)...)
	})
}
