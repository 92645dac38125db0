package engine

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"handoffd/internal/action"
	"handoffd/internal/audit"
	"handoffd/internal/config"
	"handoffd/internal/handoff"
	"handoffd/internal/tracking"
	"handoffd/poller"
	"handoffd/store"
)

const (
	// tick is how often a waker looks at the log's head. Other processes have no way to signal it.
	tick = 400 * time.Millisecond
	// startPause lets the conversation's brief go first, which may wait 1.5 s for the service.
	startPause = time.Second
	// headStart is the ticks for which news is left to a conversation in the worktree that filed.
	headStart = 6
)

// Wakes reports whether the caller's idle conversation is to be woken.
func (e *Engine) Wakes(caller action.Caller) bool { return e.Settings.Wake && e.mayBeTold(caller) }

// Wake gives say a line each time that it becomes the caller's turn, until ctx ends or say fails, and returns why.
// Each piece goes to one conversation however many are open, and one that could not be passed on is left for the next.
// It waits out a missing key or database, and creates neither.
func (e *Engine) Wake(ctx context.Context, caller action.Caller, say func(context.Context, string) error) error {
	w := &waker{Engine: e, say: say}
	err := poller.Sleep(ctx, startPause)
	for err == nil {
		_ = e.asAudience(e.Store.Read, caller, w.readPending) // the watcher reports a failing database
		for _, news := range w.due() {
			if err := w.tell(ctx, news); err != nil {
				return err
			}
		}
		err = poller.Sleep(ctx, tick)
	}
	return err
}

// A waker passes news on to one conversation.
type waker struct {
	*Engine
	say      func(ctx context.Context, line string) error
	audience poller.Audience
	head     int64        // the end of the log when pending was read
	pending  map[News]int // untold, for so many ticks
}

func (w *waker) readPending(tx *store.Tx, audience poller.Audience) error {
	head, err := tx.Head()
	if err != nil || head.Seq == w.head && len(w.pending) == 0 {
		return err
	}
	w.audience = audience
	untold, err := w.untold(tx)
	if err != nil {
		return err
	}
	pending := map[News]int{}
	for _, news := range untold {
		pending[news] = w.pending[news] + 1
	}
	w.head = head.Seq
	w.pending = pending
	return nil
}

// due returns the news that was untold at the last tick too. That leaves a call which is about to
// answer with it, such as wait_for_handoff, the time to do so.
func (w *waker) due() (due []News) {
	for news, ticks := range w.pending {
		if ticks > 1 && news.FiledHere || ticks > 1+headStart {
			due = append(due, news)
		}
	}
	slices.SortFunc(due, func(a, b News) int { return cmp.Compare(a.Seq, b.Seq) })
	return due
}

// tell says the news, unless another conversation has it. Only a failure to say it is an error:
// after one of the database, the next tick tries again.
func (w *waker) tell(ctx context.Context, news News) (failure error) {
	piece := &poller.Piece{
		Deliver: func(ctx context.Context) error {
			failure = w.say(ctx, news.Line())
			return failure
		},
		Record: func(tx *store.Tx, failure error) error {
			if failure != nil {
				return nil
			}
			return w.audience.MarkTold(tx, news.Ref, news.Seq)
		},
	}
	_, _ = w.Pass(ctx, "tell "+news.Ref, func(tx *store.Tx) (*poller.Piece, error) {
		untold, err := w.untold(tx)
		if !slices.Contains(untold, news) {
			return nil, err
		}
		return piece, nil
	})
	return failure
}

// untold returns the news that the audience has yet to hear, of the handoffs on which it is the agent's turn.
func (w *waker) untold(tx *store.Tx) (all []News, err error) {
	concerns, err := tracking.Agenda(tx, w.audience.Account, config.Place{}, w.Now())
	for _, c := range concerns {
		h := c.Handoff
		if c.Standing.Turn != handoff.AgentsTurn || !h.Unread || !w.audience.Includes(h) {
			continue
		}
		seq, err := lastUntold(tx, h.Ref())
		if err != nil {
			return nil, err
		}
		filedHere := string(cmp.Or(h.Checkout, h.Project)) == w.audience.Checkout
		if seq != 0 {
			all = append(all, News{Ref: h.Ref(), Seq: seq, State: h.State, FiledHere: filedHere})
		}
	}
	return all, err
}

// News is an event that made it the agent's turn on a handoff.
type News struct {
	Ref       string
	Seq       int64
	State     handoff.State
	FiledHere bool // in the audience's own worktree
}

// Line words the news. Codex shows it as the user's own message, so it holds nothing that anyone else wrote.
func (n News) Line() string {
	what := "has news"
	if n.State == handoff.Delivered || n.State == handoff.Concluded {
		what = "is " + string(n.State)
	}
	return "handoffd: " + n.Ref + " " + what + ", and it is your turn. Call get_next_actions."
}

// lastUntold returns the seq of a handoff's latest event to wake for, or 0 if that was told or is being dealt with.
func lastUntold(tx *store.Tx, ref string) (seq int64, err error) {
	after, err := tx.Shown(ref, poller.Told)
	if err != nil {
		return 0, err
	}
	err = tx.EachEvent(store.EventFilter{Ref: ref, Changes: true, After: after}, func(e *audit.Event) error {
		switch {
		case e.Kind.Reaches(audit.Sleeper), bringsResult(e):
			seq = e.Seq
		case e.Kind == audit.Acknowledged, e.Kind == audit.CheckRecorded:
			seq = 0
		}
		return nil
	})
	return seq, err
}

// bringsResult reports whether e has a delivery or a verdict that came after its stage was announced.
func bringsResult(e *audit.Event) bool {
	set := gjson.GetBytes(e.Detail, "set")
	return e.Kind == audit.RecordChanged && set.Get("delivered_at").Str+set.Get("verdict").Str != ""
}
