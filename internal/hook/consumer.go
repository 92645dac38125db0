// Package hook delivers news, to the user's on_event command and to the desktop.
//
// A Consumer gets each piece of news in the log's order. Its cursor is in the
// database, and a lease admits one process at a time. The cursor moves only after
// a delivery, in a transaction that renews the lease. So a crash or a suspended
// process can repeat a piece, but neither loses one nor takes the cursor back.
package hook

import (
	"context"
	"log/slog"
	"sync/atomic"

	"handoffd/internal/backoff"
	"handoffd/internal/null"
	"handoffd/store"
)

// maxCursorLag is the most events that a new process must read again for want of a saved cursor.
const maxCursorLag = 10_000

// A Process is what the consumers of one process share.
type Process struct {
	Store   *store.Store
	Session string // which holds the leases
	Now     func() null.Time
	Log     *slog.Logger
}

// A Consumer is one receiver of news.
type Consumer struct {
	Name string // of its cursor and its lease

	process Process
	receive func(context.Context, News) error
	// A durable consumer is retried until it succeeds, and gets what came while no process ran.
	durable bool

	seen    atomic.Int64 // this process knows of no news for it up to this seq
	started bool         // only Due touches it
}

// Desktop returns a consumer that gets only news from its first Due on, and is not retried.
func Desktop(p Process, show func(context.Context, News) error) *Consumer {
	return &Consumer{Name: "desktop", process: p, receive: show}
}

// Due reports whether Deliver may have work, now that the log ends at head. It is for one goroutine.
func (c *Consumer) Due(head int64) bool {
	if !c.durable && !c.started {
		c.seen.Store(head)
	}
	c.started = true
	return head > c.seen.Load()
}

// Deliver gives c its news, unless another process is doing so. With nothing to do, it only reads.
// A failure of the receiver is logged and kept in the cursor; the error is the database's.
func (c *Consumer) Deliver(ctx context.Context) error {
	held := lease{process: c.process, Lease: store.Lease{Job: c.Name, Holder: c.process.Session}}
	var next *delivery
	err := c.process.Store.Read(func(tx *store.Tx) error {
		free, err := tx.LeaseFree(held.Lease, c.process.Now())
		if err != nil {
			return err
		}
		if free {
			next, err = c.next(tx)
		}
		return err
	})
	if err != nil {
		return err
	}
	if next == nil {
		return nil
	}
	return held.during(func() error { return c.deliverAll(ctx, held.Lease) })
}

func (c *Consumer) deliverAll(ctx context.Context, held store.Lease) error {
	for ctx.Err() == nil {
		more, err := c.deliverNext(ctx, held)
		if err != nil {
			return err
		}
		if !more {
			break
		}
	}
	return nil
}

// deliverNext gives c one piece of news, and reports whether to go on to the next.
func (c *Consumer) deliverNext(ctx context.Context, held store.Lease) (more bool, err error) {
	var next *delivery
	err = c.process.Store.Read(func(tx *store.Tx) (err error) {
		next, err = c.next(tx)
		return err
	})
	if err != nil {
		return false, err
	}
	if next == nil {
		return false, nil
	}
	if next.news == nil {
		_, err := c.saveCursor(held, next.cursor)
		return false, err
	}

	failure := c.receive(ctx, *next.news)
	if failure != nil {
		if ctx.Err() != nil {
			return false, nil // cut short by our own shutdown, which is not its failure
		}
		c.process.Log.Warn(c.Name+" failed", "seq", next.news.Seq, "error", failure)
	}
	if failure != nil && c.durable {
		_, err := c.saveCursor(held, withFailure(next.cursor, failure, c.process.Now()))
		return false, err
	}
	return c.saveCursor(held, store.Cursor{Seq: next.news.Seq})
}

func withFailure(cursor store.Cursor, failure error, now null.Time) store.Cursor {
	cursor.RetryAt = now.Add(backoff.Delay(cursor.Failures))
	cursor.Failures++
	cursor.Error = null.Text(failure.Error())
	return cursor
}

// saveCursor saves nothing once the lease is lost: whoever took over may have moved the cursor further.
func (c *Consumer) saveCursor(held store.Lease, cursor store.Cursor) (saved bool, err error) {
	err = c.process.Store.Write(func(tx *store.Tx) (err error) {
		saved, err = tx.RenewLease(held, c.process.Now())
		if err != nil {
			return err
		}
		if !saved {
			return nil
		}
		return tx.SetCursor(c.Name, &cursor)
	})
	return saved, err
}

// A delivery is a consumer's next step.
type delivery struct {
	cursor store.Cursor
	news   *News // nil if there is only the cursor to save
}

// next returns c's next step, or nil if it has none for now.
func (c *Consumer) next(tx *store.Tx) (*delivery, error) {
	head, err := tx.Head()
	if err != nil {
		return nil, err
	}
	cursor, err := tx.Cursor(c.Name)
	if err != nil {
		return nil, err
	}
	if cursor == nil && c.durable { // a process started since has found it turned off
		c.seen.Store(head.Seq)
		return nil, nil
	}
	if cursor == nil {
		cursor = &store.Cursor{}
	}
	if backoff.Waiting(c.process.Now(), cursor.RetryAt) {
		return nil, nil
	}

	news, err := firstNews(tx, max(cursor.Seq, c.seen.Load()))
	if err != nil {
		return nil, err
	}
	if news != nil {
		if err := news.addHandoff(tx, c.process.Now()); err != nil {
			return nil, err
		}
		return &delivery{cursor: *cursor, news: news}, nil
	}
	c.seen.Store(head.Seq)
	if c.durable && head.Seq-cursor.Seq > maxCursorLag {
		return &delivery{cursor: store.Cursor{Seq: head.Seq}}, nil
	}
	return nil, nil
}
