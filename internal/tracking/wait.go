package tracking

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"handoffd/internal/action"
	"handoffd/internal/audit"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/store"
)

const (
	defaultWait = 25 * time.Second
	longestWait = 50 // seconds over MCP, since hosts cut calls at about a minute
	maxWaiters  = 128
)

// WaitInput is the input of wait_for_handoff.
type WaitInput struct {
	ID       string `json:"handoff_id,omitempty" is:"lower" desc:"Ref or UUID. Default: any handoff"`
	Timeout  *int   `json:"timeout_seconds,omitempty" range:"0," desc:"Default 25, at most 50"`
	AfterSeq int64  `json:"after_seq,omitempty" range:"0," desc:"The last wait's seq, so that nothing is missed"`
}

// Check implements action.Checker.
func (in *WaitInput) Check(c *action.Env) []errcode.Problem {
	problems := action.CheckID("handoff_id", &in.ID)
	if c.Via == audit.ViaMCP && in.Timeout != nil && *in.Timeout > longestWait {
		return append(problems, errcode.Problem{Field: "timeout_seconds", Message: "must be at most 50"})
	}
	return problems
}

// Waited is the result of wait_for_handoff.
type Waited struct {
	Changed  bool     `json:"changed"`
	Events   []Moment `json:"events" desc:"The latest 40 events that ended the wait"`
	Handoff  *Brief   `json:"handoff" desc:"The handoff waited for, or the last that changed"`
	Seq      int64    `json:"seq" desc:"Pass it as after_seq to wait again"`
	NextStep string   `json:"next_step,omitempty"`
}

// WaitForHandoff is the capability wait_for_handoff.
var WaitForHandoff = action.Work(action.Capability{
	Name:  "wait_for_handoff",
	Title: "Wait for news",
	Purpose: "Return when a handoff has news or its approval is settled, or at the time-out. " +
		"Routing takes hours or days, so do not loop on this.",
	Command: "wait",
	Tool:    true,
	Risk:    handoff.Low,
	Scope:   action.OwnAccount,
}, runWait)

func runWait(c *action.Job, in *WaitInput) (out Waited, err error) {
	defer waiters.Add(-1)
	if waiters.Add(1) > maxWaiters {
		const hint = "One wait without a handoff_id covers all handoffs."
		return out, errcode.New(errcode.RateLimited, hint, "%d calls are waiting already", maxWaiters)
	}
	feed := c.Feed(store.EventFilter{Changes: true, Account: c.Scope})
	err = c.Store.Read(func(tx *store.Tx) error {
		if in.ID != "" {
			if _, err := c.Find(tx, in.ID); err != nil {
				return err
			}
			feed.Filter.Ref = c.Ref
		}
		return feed.Start(tx, in.AfterSeq)
	})
	if err != nil {
		return out, err
	}

	events, err := awaitEvents(c, feed, in.timeout())
	if err != nil {
		return out, err
	}
	out = Waited{Changed: len(events) > 0, Events: events[max(0, len(events)-historyLength):], Seq: feed.Filter.After}
	err = c.Store.Peek(func(tx *store.Tx) error { return out.describe(c.Env, tx) })
	return out, err
}

// describe adds the handoff, the next step and what became of any approval that has ended the wait.
func (w *Waited) describe(c *action.Env, tx *store.Tx) error {
	ref := null.Text(c.Ref)
	for _, m := range w.Events {
		ref = m.Ref
		if err := c.ShowEvent(tx, &audit.Event{Seq: m.Seq, Kind: m.Kind, Ref: m.Ref}); err != nil {
			return err
		}
	}
	h, err := tx.HandoffByRef(ref)
	if h != nil {
		w.Handoff = &Brief{}
		*w.Handoff, err = brief(c, tx, h)
	}
	w.NextStep = w.nextStep()
	unheard, unheardErr := tx.Unheard(c.Scope, c.Now())
	for _, a := range unheard {
		ended := !a.OpenAt(c.Now()) && slices.ContainsFunc(w.Events, func(m Moment) bool { return m.Ref == a.Ref })
		if ended && a.Action != handoff.FilingAction { // a draft's standing has the words
			w.NextStep = handoff.Sentences(fateForAgent(&a, c.Fate(&a, nil)), w.NextStep)
		}
	}
	return cmp.Or(err, unheardErr)
}

// nextStep keeps a caller whose wait timed out from waiting again.
func (w *Waited) nextStep() string {
	const timedOut = "Nothing has changed, and that can take hours or days. Do not wait again: turn to other work. " +
		"get_next_actions will show any news."
	switch {
	case w.Handoff == nil && w.Changed:
		return ""
	case w.Handoff == nil:
		return timedOut
	case w.Changed, w.Handoff.Turn == handoff.AgentsTurn, w.Handoff.Turn == handoff.NobodysTurn:
		return w.Handoff.Standing.Advice()
	case w.Handoff.Turn == handoff.PersonsTurn:
		return handoff.Sentences(w.Handoff.Standing.Advice(), timedOut)
	}
	return timedOut
}

func (in *WaitInput) timeout() time.Duration {
	if in.Timeout == nil {
		return defaultWait
	}
	return time.Duration(min(*in.Timeout, math.MaxInt32)) * time.Second // more could overflow
}

// awaitEvents returns the first events that end the wait, or none at the time-out.
func awaitEvents(c *action.Job, feed *action.Feed, timeout time.Duration) ([]Moment, error) {
	ctx, cancel := context.WithTimeout(c.Ctx, timeout)
	defer cancel()
	events := []Moment{}
	for len(events) == 0 {
		entries, err := feed.Next(ctx)
		if errors.Is(err, context.DeadlineExceeded) {
			return events, c.Ctx.Err()
		}
		if err != nil {
			return nil, err
		}
		for _, e := range entries {
			// An approved filing is not settled until it has been sent.
			switch {
			case e.Kind == audit.NeedSending:
				events = slices.DeleteFunc(events, func(m Moment) bool { return m.Ref == e.Ref })
			case e.Kind.Reaches(audit.Agent), e.Kind.Reaches(audit.Waiter) && (feed.Filter.Ref != "" || e.Approval != ""):
				events = append(events, moment(&e))
			}
		}
	}
	return events, nil
}

// waiters counts the process's calls of wait_for_handoff.
var waiters atomic.Int32
