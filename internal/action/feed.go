package action

import (
	"cmp"
	"context"
	"time"

	"handoffd/internal/account"
	"handoffd/internal/audit"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/poller"
	"handoffd/store"
)

// feedTick is how often a feed looks at the log's head. Other processes
// have no way to wake this one.
const feedTick = 100 * time.Millisecond

// A Feed follows the log as any process adds to it.
type Feed struct {
	Store  *store.Store
	Filter store.EventFilter // After is how far it has read
	// Fingerprint, if set, confines the feed to the account of that key, even after a merge.
	Fingerprint string
}

// Start puts the feed after a seq, or at the head if that is 0.
func (f *Feed) Start(tx *store.Tx, after int64) error {
	head, err := tx.Head()
	f.Filter.After = head.Seq
	if after > 0 {
		f.Filter.After = min(after, head.Seq)
	}
	return err
}

// Next waits for more events.
func (f *Feed) Next(ctx context.Context) (events []audit.Event, err error) {
	for {
		err = f.Store.Read(func(tx *store.Tx) (err error) {
			events, err = f.read(tx)
			return err
		})
		if err != nil || events != nil {
			return events, err
		}
		if err := poller.Sleep(ctx, feedTick); err != nil {
			return nil, err
		}
	}
}

func (f *Feed) read(tx *store.Tx) ([]audit.Event, error) {
	head, err := tx.Head()
	if err != nil || head.Seq <= f.Filter.After {
		return nil, err
	}
	if f.Fingerprint != "" {
		key, err := tx.Key(f.Fingerprint)
		if key.Account == "" {
			return nil, err
		}
		f.Filter.Account = key.Account
	}
	events, more, err := tx.EventBatch(f.Filter)
	if err != nil {
		return nil, err
	}
	f.Filter.After = head.Seq
	if more {
		f.Filter.After = events[len(events)-1].Seq
	}
	return events, nil
}

// IDOf returns the service's id of the handoff with that ref, if it is known.
func (f *Feed) IDOf(ref null.Text) (id null.Text) {
	_ = f.Store.Read(func(tx *store.Tx) error { // Next reports a failing database
		h, err := tx.HandoffByRef(ref)
		id = cmp.Or(h, &handoff.Handoff{}).ID
		return err
	})
	return id
}

// Changes is the filter for a feed of every change.
var Changes = store.EventFilter{Changes: true}

// Follow returns a feed of the selected events that the caller may see. It is
// for a caller who could read the same, unattended, with the named capability.
func (p *Path) Follow(ctx context.Context, caller Caller, like string, filter store.EventFilter) (*Feed, error) {
	c := p.newJob(ctx, Request{Caller: caller})
	c.capability = p.Lookup(like)
	if d := p.Decide(caller, c.capability); d.Access != Alone {
		d.Access = Never
		return nil, d.refusal()
	}
	if err := c.identify(account.AllRoutes); err != nil {
		return nil, c.AsError(err)
	}
	feed := c.Feed(filter)
	if err := c.Store.Read(func(tx *store.Tx) error { return feed.Start(tx, filter.After) }); err != nil {
		return nil, c.AsError(err)
	}
	return feed, nil
}

// Feed returns a feed of the events that the call may see. It has yet to be started.
func (c *Job) Feed(filter store.EventFilter) *Feed {
	feed := &Feed{Store: c.Store, Filter: filter}
	if c.Own.Account != "" {
		feed.Fingerprint = c.Own.Fingerprint()
	}
	return feed
}
