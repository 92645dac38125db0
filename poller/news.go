package poller

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"sync"
	"sync/atomic"

	"handoffd/internal/audit"
	"handoffd/internal/config"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/store"
)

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
	for Sleep(ctx, store.LeaseLife/4) == nil {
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

// News is what on_event gets on its standard input: an event, with its handoff as it is now.
type News struct {
	Seq        int64            `json:"seq"`
	Hash       string           `json:"hash"`
	Kind       audit.Kind       `json:"kind"`
	At         null.Time        `json:"at"`
	Ref        null.Text        `json:"ref"`
	HandoffID  null.Text        `json:"handoff_id"`
	Account    null.Text        `json:"account"`
	Project    null.Text        `json:"project"`
	State      null.Text        `json:"state"`
	Summary    null.Text        `json:"gap_summary"`
	Deadline   null.Time        `json:"deadline"`
	Timeline   handoff.Timeline `json:"timeline"`
	ApprovalID null.Text        `json:"approval_id"`

	// From the handoff's standing:
	Situation null.Text `json:"standing"`
	Turn      null.Text `json:"turn"`
	Headline  null.Text `json:"headline"`
	NextStep  null.Text `json:"next_step"` // worded for a person
}

// errFound ends a walk through the log early.
var errFound = errors.New("found")

// firstNews returns the first piece of news after a seq, without its handoff, or nil.
func firstNews(tx *store.Tx, audience audit.Audience, after int64) (*News, error) {
	var news *News
	err := tx.EachEvent(store.EventFilter{After: after, Changes: true}, func(e *audit.Event) error {
		if !e.Kind.Reaches(audience) {
			return nil
		}
		news = newsOf(e)
		return errFound
	})
	if !errors.Is(err, errFound) {
		return nil, err
	}
	return news, nil
}

// addHandoff fills in the handoff, if there is one, as it stands at now.
func (news *News) addHandoff(tx *store.Tx, now null.Time) error {
	h, err := tx.HandoffByRef(news.Ref)
	if err != nil || h == nil {
		return err
	}
	standing, err := tx.Standing(h, now)
	if err != nil {
		return err
	}
	news.HandoffID = h.ID
	news.Project = h.Project
	news.Summary = h.Summary
	news.Deadline = h.Deadline
	news.Timeline = h.Timeline
	news.State = null.Text(standing.State)
	news.Situation = null.Text(standing.Situation)
	news.Turn = null.Text(standing.Turn)
	news.Headline = null.Text(standing.Headline)
	news.NextStep = null.Text(standing.AtTerminal())
	return nil
}

func newsOf(e *audit.Event) *News {
	var detail struct {
		ApprovalID null.Text `json:"approval_id"`
	}
	_ = json.Unmarshal(e.Detail, &detail) // an erased event has no detail, and is news all the same
	return &News{
		Seq:        e.Seq,
		Hash:       e.Hash,
		Kind:       e.Kind,
		At:         e.At,
		Ref:        e.Ref,
		Account:    e.Account,
		ApprovalID: detail.ApprovalID,
	}
}

// An Audience is the conversations of one account in one place.
type Audience struct {
	Account string
	config.Place
}

// Told is the reader whose place in a handoff says how far any conversation of its project has been told.
const Told = "told"

// Includes gives a need with no project only to conversations with none.
func (a Audience) Includes(h *handoff.Handoff) bool {
	return h.Account == a.Account && (h.Project == "") == (a.Project == "") && !a.IsOther(h.Project)
}

// MarkTold records that a conversation knows of a handoff's changes up to seq, so that none is woken for them.
// A conversation of another project counts for nothing.
func (a Audience) MarkTold(tx *store.Tx, ref string, seq int64) error {
	h, err := tx.HandoffByRef(null.Text(ref))
	if h == nil || !h.Unread || !a.Includes(h) {
		return err
	}
	return tx.SetShown(ref, Told, seq)
}
