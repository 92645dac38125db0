package action

import (
	"context"

	"handoffd/internal/account"
	"handoffd/internal/errcode"
	"handoffd/internal/ledger"
	"handoffd/store"
)

// A Feed follows the log as any process adds to it.
type Feed = ledger.Feed

// An Entry is an event of a Feed.
type Entry = ledger.Entry

// Changes returns a feed of the changes that the caller may see, from now on.
func (e *Engine) Changes(ctx context.Context, caller Caller) (*Feed, error) {
	return e.follow(ctx, caller, "list_handoffs", nil)
}

// Follow returns a feed of the events that get_audit_log would select for the caller, from now on.
func (e *Engine) Follow(ctx context.Context, caller Caller, filter EventFilter) (*Feed, error) {
	return e.follow(ctx, caller, "get_audit_log", &filter)
}

// follow gives a feed to a caller who could read the same, unattended, with the named capability.
func (e *Engine) follow(ctx context.Context, caller Caller, like string, filter *EventFilter) (*Feed, error) {
	c := e.newCall(ctx, Request{Caller: caller})
	c.capability = Lookup(like)
	if d := e.Decide(caller, c.capability); d.Access != Alone {
		d.Access = Never
		return nil, d.refusal()
	}
	if filter != nil {
		if problems := filter.check(c); problems != nil {
			return nil, errcode.Invalid(problems...)
		}
	}
	if err := c.identify(account.AllRoutes); err != nil {
		return nil, e.asError(err)
	}
	f := c.changeFeed()
	err := c.store.Read(func(tx *store.Tx) (err error) {
		if filter != nil {
			f.Filter, err = filter.resolve(c, tx)
			if err != nil {
				return err
			}
		}
		return f.Start(tx, 0)
	})
	if err != nil {
		return nil, e.asError(err)
	}
	return f, nil
}

// changeFeed returns a feed of the changes that the call may see. It has yet to be started.
func (c *call) changeFeed() *Feed {
	feed := &Feed{Store: c.store, Filter: store.EventFilter{Changes: true}}
	if c.scope != "" {
		feed.Fingerprint = c.own.Fingerprint()
	}
	return feed
}
