package action

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"handoffd/internal/audit"
	"handoffd/internal/handoff"
	"handoffd/internal/hook"
	"handoffd/internal/null"
	"handoffd/internal/rawjson"
	"handoffd/store"
)

const (
	hookCursor    = "on_event"
	hookTimeLimit = 30 * time.Second
	cursorLag     = 10_000 // the most events that a new process must read again for want of a saved cursor
)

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
}

// A consumer gets each piece of news in order. Its cursor is in the database and
// a lease admits one process, so each piece comes at least once, crashes or not.
type consumer struct {
	name string
	take func(context.Context, News) error
	// durable consumers are retried until they succeed, and get what came while no process ran.
	durable bool

	seen         atomic.Int64 // this process knows of no news for it up to this seq
	started, due bool         // set by surveyNews
}

func (w *Watcher) newConsumers() (all []*consumer) {
	if len(w.settings.OnEvent) > 0 {
		all = append(all, &consumer{name: hookCursor, take: w.runHook, durable: true})
	}
	if w.Desktop != nil {
		all = append(all, &consumer{name: "desktop", take: w.Desktop})
	}
	return all
}

// startHook puts on_event's cursor at the log's head when the hook is first
// configured, and removes it when it no longer is, so that turning it on replays nothing.
func (e *Engine) startHook() error {
	if e.hookSet.Load() {
		return nil
	}
	var settled bool
	check := func(tx *store.Tx) error {
		cursor, err := tx.Cursor(hookCursor)
		settled = (cursor != nil) == (len(e.settings.OnEvent) > 0)
		return err
	}
	err := e.store.Peek(check)
	if err == nil && !settled {
		err = e.store.Write(func(tx *store.Tx) error {
			if err := check(tx); err != nil || settled {
				return err
			} else if len(e.settings.OnEvent) == 0 {
				return tx.SetCursor(hookCursor, nil)
			}
			head, err := tx.Head()
			return errors.Join(err, tx.SetCursor(hookCursor, &store.Cursor{Seq: head.Seq}))
		})
	}
	e.hookSet.Store(err == nil)
	return err
}

func (w *Watcher) surveyNews(tx *store.Tx) error {
	if len(w.consumers) == 0 {
		return nil
	}
	head, err := tx.Head()
	for _, c := range w.consumers {
		if !c.durable && !c.started {
			c.seen.Store(head.Seq)
		}
		c.started, c.due = err == nil, head.Seq > c.seen.Load()
	}
	return err
}

// deliver gives c its news, unless another process is doing so. With nothing to do, it only reads.
func (w *Watcher) deliver(ctx context.Context, c *consumer) error {
	lease := store.Lease{Job: c.name, Holder: w.session}
	var cursor *store.Cursor
	err := w.store.Read(func(tx *store.Tx) error {
		free, err := tx.LeaseFree(lease, w.now())
		if err != nil || !free {
			return err
		}
		cursor, _, err = w.nextNews(tx, c)
		return err
	})
	if err != nil || cursor == nil {
		return err
	}
	return w.underLease(lease, func() error {
		for ctx.Err() == nil {
			more, err := w.deliverNext(ctx, c, lease)
			if err != nil || !more {
				return err
			}
		}
		return nil
	})
}

// deliverNext gives c one piece of news, and reports whether to go on to the next.
func (w *Watcher) deliverNext(ctx context.Context, c *consumer, lease store.Lease) (more bool, err error) {
	var cursor *store.Cursor
	var news *News
	err = w.store.Read(func(tx *store.Tx) (err error) {
		cursor, news, err = w.nextNews(tx, c)
		return err
	})
	if err != nil || cursor == nil {
		return false, err
	}
	if news != nil {
		err := c.take(ctx, *news)
		if err != nil && ctx.Err() != nil {
			return false, nil // cut short by our own shutdown, which is not its failure
		}
		w.note(c, cursor, news, err)
	}
	var held bool
	err = w.store.Write(func(tx *store.Tx) (err error) {
		held, err = tx.RenewLease(lease, w.now())
		if err != nil || !held { // whoever took over may have moved the cursor further
			return err
		}
		return tx.SetCursor(c.name, cursor)
	})
	return held && news != nil && cursor.Failures == 0, err
}

func (w *Watcher) note(c *consumer, cursor *store.Cursor, news *News, err error) {
	if err != nil {
		w.log.Warn(c.name+" failed", "seq", news.Seq, "error", err)
	}
	if err == nil || !c.durable {
		*cursor = store.Cursor{Seq: news.Seq}
		return
	}
	cursor.RetryAt = w.now().Add(backoff(cursor.Failures))
	cursor.Failures, cursor.Error = cursor.Failures+1, null.Text(err.Error())
}

// nextNews returns c's cursor and next piece of news. With no news it returns a
// cursor only if that is worth saving.
func (w *Watcher) nextNews(tx *store.Tx, c *consumer) (*store.Cursor, *News, error) {
	head, err := tx.Head()
	if err != nil {
		return nil, nil, err
	}
	cursor, err := tx.Cursor(c.name)
	switch {
	case err != nil:
		return nil, nil, err
	case cursor == nil && c.durable: // a process started since has found it turned off
		c.seen.Store(head.Seq)
		return nil, nil, nil
	case cursor == nil:
		cursor = &store.Cursor{}
	case w.now().Within(lastRetry+time.Second, cursor.RetryAt):
		return nil, nil, nil
	}
	if news, err := firstNews(tx, max(cursor.Seq, c.seen.Load())); err != nil || news != nil {
		return cursor, news, err
	}
	if c.seen.Store(head.Seq); c.durable && head.Seq-cursor.Seq > cursorLag {
		return &store.Cursor{Seq: head.Seq}, nil, nil
	}
	return nil, nil, nil
}

// firstNews returns the first piece of news after a seq, or nil.
func firstNews(tx *store.Tx, after int64) (news *News, err error) {
	err = tx.EachEvent(store.EventFilter{After: after, Changes: true}, func(e *audit.Event) error {
		if !e.Kind.News() {
			return nil
		}
		news = &News{
			Seq: e.Seq, Hash: e.Hash, Kind: e.Kind, At: e.At, Ref: e.Ref, Account: e.Account,
			ApprovalID: null.Text(gjson.GetBytes(e.Detail, "approval_id").Str),
		}
		return errEnough
	})
	if news == nil {
		return nil, err
	}
	return news, news.describe(tx)
}

func (n *News) describe(tx *store.Tx) error {
	h, err := tx.Handoff(handoff.ParseRef(string(n.Ref)))
	if h != nil {
		n.HandoffID, n.Project, n.State, n.Summary, n.Deadline, n.Timeline = h.ID, h.Project, null.Text(h.State), h.Summary, h.Deadline, h.Timeline
	}
	return err
}

func (w *Watcher) runHook(ctx context.Context, n News) error {
	input, err := rawjson.Marshal(n)
	if err != nil {
		return err
	}
	var keys []string
	for _, id := range w.keys.Ring().All {
		keys = append(keys, id.Key)
	}
	output, err := hook.Run(ctx, w.settings.OnEvent, append(input, '\n'), keys, hookTimeLimit)
	if err != nil {
		// Its output may repeat the need's text, which must stay erasable, so only stderr gets it.
		w.log.Warn("on_event's output", "seq", n.Seq, "end", output.End(500, w.masker.Text))
	}
	return err
}
