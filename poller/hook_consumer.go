package poller

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"

	"handoffd/internal/audit"
	"handoffd/internal/awake"
	"handoffd/internal/null"
	"handoffd/store"
)

// This file delivers news, to the user's on_event command and to the desktop.

// A Piece is one piece of news for a consumer.
type Piece struct {
	Deliver func(context.Context) error
	// Record notes how the delivery went. After a success, it must move the consumer's cursor past the piece.
	Record func(tx *store.Tx, failure error) error
}

// Pass delivers the piece that next finds, if there is one and no other process has the job, and reports whether
// it did. Hooks, the desktop and idle conversations all get their news this way. With nothing to do, it only reads.
//
// A lease admits one process at a time, and the cursor moves only after the delivery, while the lease still
// holds. So a crash or a suspended process can repeat a piece, but neither loses one nor takes the cursor back.
func (p *Parts) Pass(ctx context.Context, job string, next func(*store.Tx) (*Piece, error)) (passed bool, err error) {
	lease := store.Lease{Job: job, Holder: p.Session}
	var piece *Piece
	find := func(tx *store.Tx) error {
		piece = nil
		free, err := tx.LeaseFree(lease, p.Now())
		if free {
			piece, err = next(tx)
		}
		return err
	}
	if err := p.Store.Read(find); err != nil || piece == nil {
		return false, err
	}
	err = p.Store.Write(func(tx *store.Tx) error {
		if err := find(tx); err != nil || piece == nil {
			return err
		}
		return tx.TakeLease(lease, p.Now())
	})
	if err != nil || piece == nil {
		return false, err
	}

	renewing, stop := context.WithCancel(ctx)
	var renewer sync.WaitGroup
	renewer.Go(func() { p.keepRenewing(renewing, lease) })
	failure := piece.Deliver(ctx)
	stop()
	renewer.Wait()

	err = p.Store.Write(func(tx *store.Tx) error {
		held, err := tx.EndLease(lease)
		if !held || failure != nil && ctx.Err() != nil { // being cut short by our own shutdown is no failure
			return err
		}
		passed = failure == nil
		return piece.Record(tx, failure)
	})
	return passed, err
}

func (p *Parts) keepRenewing(ctx context.Context, lease store.Lease) {
	for awake.Sleep(ctx, store.LeaseLife/4) == nil {
		// After a failure there is time for more tries, and a lost lease only repeats work.
		_ = p.Store.Write(func(tx *store.Tx) error { return tx.RenewLease(lease, p.Now()) })
	}
}

// A Consumer gets each piece of news for its audience, in the log's order.
type Consumer struct {
	Name string // of its cursor and its lease

	process  *Parts
	audience audit.Audience
	receive  func(context.Context, News) error
	// A durable consumer is retried until it succeeds, and gets what came while no process ran.
	durable bool
	seen    atomic.Int64 // this process knows of no news for it up to this seq
	started bool         // only Due touches it
}

// Due reports whether Deliver may have work, now that the log ends at head. It is for one goroutine.
func (c *Consumer) Due(head int64) bool {
	if !c.durable && !c.started {
		c.seen.Store(head)
	}
	c.started = true
	return head > c.seen.Load()
}

// Deliver gives c its news. A failure of the receiver is logged and kept in the cursor; the error is the database's.
func (c *Consumer) Deliver(ctx context.Context) error {
	for ctx.Err() == nil {
		if passed, err := c.process.Pass(ctx, c.Name, c.next); !passed {
			return err
		}
	}
	return nil
}

// next returns c's next piece, or nil if it has none for now.
func (c *Consumer) next(tx *store.Tx) (*Piece, error) {
	head, err := tx.Head()
	if err != nil {
		return nil, err
	}
	cursor, err := tx.Cursor(c.Name)
	turnedOff := cursor == nil && c.durable // by a process that was started since
	cursor = cmp.Or(cursor, &store.Cursor{})
	if err != nil || turnedOff || backingOff(c.process.Now(), cursor.RetryAt) {
		return nil, err
	}
	news, err := firstNews(tx, c.audience, max(cursor.Seq, c.seen.Load()))
	if news == nil {
		if err == nil {
			c.seen.Store(head.Seq)
		}
		return nil, err
	}
	return &Piece{
		Deliver: func(ctx context.Context) error { return c.receive(ctx, *news) },
		Record:  func(tx *store.Tx, failure error) error { return tx.SetCursor(c.Name, c.after(*cursor, news, failure)) },
	}, news.addHandoff(tx, c.process.Now())
}

// after returns the cursor that follows a delivery.
func (c *Consumer) after(cursor store.Cursor, news *News, failure error) *store.Cursor {
	if failure != nil {
		c.process.Log.Warn(c.Name+" failed", "seq", news.Seq, "error", failure)
	}
	if failure == nil || !c.durable {
		return &store.Cursor{Seq: news.Seq}
	}
	cursor.RetryAt = c.process.Now().Add(Backoff(cursor.Failures))
	cursor.Failures++
	cursor.Error = null.Text(failure.Error())
	return &cursor
}
