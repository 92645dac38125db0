package action

import (
	"context"
	"time"

	"handoffd/internal/account"
	"handoffd/internal/audit"
	"handoffd/internal/awake"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/store"
)

// feedTick is how often a feed looks at the log's head. Other processes
// have no way to wake this one.
const feedTick = 100 * time.Millisecond

// A Feed follows the log as any process adds to it.
type Feed struct {
	call   *call
	filter store.EventFilter // After is how far it has read
}

// An Entry is an event, with the service's id of its handoff.
type Entry struct {
	audit.Event
	HandoffID null.Text
}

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
	f := &Feed{call: c, filter: store.EventFilter{Changes: true}}
	err := c.store.Read(func(tx *store.Tx) (err error) {
		if filter != nil {
			f.filter, err = filter.resolve(c, tx)
			if err != nil {
				return err
			}
		}
		return f.start(tx, 0)
	})
	if err != nil {
		return nil, e.asError(err)
	}
	return f, nil
}

// start puts the feed after a seq, or at the head if that is 0.
func (f *Feed) start(tx *store.Tx, after int64) error {
	head, err := tx.Head()
	f.filter.After = head.Seq
	if after > 0 {
		f.filter.After = min(after, head.Seq)
	}
	return err
}

// Next waits for more entries.
func (f *Feed) Next(ctx context.Context) (entries []Entry, err error) {
	for {
		err = f.call.store.Read(func(tx *store.Tx) (err error) {
			entries, err = f.read(tx)
			return err
		})
		if err != nil || entries != nil {
			return entries, err
		}
		if err := awake.Sleep(ctx, feedTick); err != nil {
			return nil, err
		}
	}
}

func (f *Feed) read(tx *store.Tx) (entries []Entry, err error) {
	head, err := tx.Head()
	if err != nil || head.Seq <= f.filter.After {
		return nil, err
	}
	if f.call.scope != "" { // the account may have been merged since
		key, err := tx.Key(f.call.own.Fingerprint())
		if err != nil || key.Account == "" {
			return nil, err
		}
		f.filter.Account = key.Account
	}
	events, more, err := tx.EventBatch(f.filter)
	if err != nil {
		return nil, err
	}
	for _, event := range events {
		h, err := tx.Handoff(handoff.ParseRef(string(event.Ref)))
		if err != nil {
			return nil, err
		}
		entry := Entry{Event: event}
		if h != nil {
			entry.HandoffID = h.ID
		}
		entries = append(entries, entry)
	}
	f.filter.After = head.Seq
	if more {
		f.filter.After = events[len(events)-1].Seq
	}
	return entries, nil
}
