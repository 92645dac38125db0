package ledger

import (
	"context"
	"time"

	"handoffd/internal/audit"
	"handoffd/internal/awake"
	"handoffd/internal/null"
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

// An Entry is an event, with the service's id of its handoff.
type Entry struct {
	audit.Event
	HandoffID null.Text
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

// Next waits for more entries.
func (f *Feed) Next(ctx context.Context) (entries []Entry, err error) {
	for {
		err = f.Store.Read(func(tx *store.Tx) (err error) {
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
	if err != nil || head.Seq <= f.Filter.After {
		return nil, err
	}
	if f.Fingerprint != "" {
		key, err := tx.Key(f.Fingerprint)
		if err != nil || key.Account == "" {
			return nil, err
		}
		f.Filter.Account = key.Account
	}
	events, more, err := tx.EventBatch(f.Filter)
	if err != nil {
		return nil, err
	}
	for _, event := range events {
		h, err := tx.HandoffByRef(event.Ref)
		if err != nil {
			return nil, err
		}
		entry := Entry{Event: event}
		if h != nil {
			entry.HandoffID = h.ID
		}
		entries = append(entries, entry)
	}
	f.Filter.After = head.Seq
	if more {
		f.Filter.After = events[len(events)-1].Seq
	}
	return entries, nil
}
