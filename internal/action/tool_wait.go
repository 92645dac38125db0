package action

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"handoffd/internal/audit"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/store"
)

const (
	defaultWait = 25 // seconds
	longestWait = 50 // seconds over MCP, since hosts cut calls at about a minute
	maxWaiters  = 128
)

// WaitInput is the input of wait_for_handoff.
type WaitInput struct {
	ID       string `json:"handoff_id,omitempty" is:"lower" desc:"Ref or UUID. Default: any handoff"`
	Timeout  *int   `json:"timeout_seconds,omitempty" range:"0," desc:"Default 25, at most 50"`
	AfterSeq int64  `json:"after_seq,omitempty" range:"0," desc:"The last wait's seq, so that nothing in between is missed"`
}

func (in *WaitInput) check(c *call) []errcode.Problem {
	problems := checkID("handoff_id", &in.ID)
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

func waitForHandoff() *Capability {
	return define(Capability{
		Name:  "wait_for_handoff",
		Title: "Wait for news",
		Purpose: "Return when a handoff has news or its approval is settled, or at the time-out. " +
			"Routing takes hours or days, so do not loop on this.",
		Command: "wait",
		Tool:    true,
		Risk:    handoff.Low,
		Scope:   OwnAccount,
		Effects: reads(false),
		Errors:  []errcode.Code{errcode.NotFound, errcode.RateLimited},
	}, runWait)
}

func runWait(c *call, in *WaitInput) (Waited, error) {
	waiting := c.waiters.Add(1)
	defer c.waiters.Add(-1)
	if waiting > maxWaiters {
		const hint = "One wait without a handoff_id covers all handoffs."
		return Waited{}, errcode.New(errcode.RateLimited, hint, "%d calls are waiting already", maxWaiters)
	}
	feed := c.changeFeed()
	err := c.store.Read(func(tx *store.Tx) error {
		if in.ID != "" {
			h, err := c.find(tx, in.ID)
			if err != nil {
				return err
			}
			feed.Filter.Ref = h.Ref()
		}
		return feed.Start(tx, in.AfterSeq)
	})
	if err != nil {
		return Waited{}, err
	}
	events, err := c.awaitEvents(feed, in.seconds())
	if err != nil {
		return Waited{}, err
	}
	out := Waited{
		Changed: len(events) > 0,
		Events:  events[max(0, len(events)-historyLength):],
		Seq:     feed.Filter.After,
	}
	ref := feed.Filter.Ref
	if out.Changed {
		ref = string(events[len(events)-1].Ref)
	}
	err = c.store.Peek(func(tx *store.Tx) error {
		for _, m := range out.Events {
			if err := c.noteEventShown(tx, &audit.Event{Seq: m.Seq, Kind: m.Kind, Ref: m.Ref}); err != nil {
				return err
			}
		}
		if err := c.describeApprovals(tx, &out); err != nil {
			return err
		}
		h, err := tx.Handoff(handoff.ParseRef(ref))
		if h == nil {
			return err
		}
		brief, err := c.brief(tx, h)
		out.Handoff = &brief
		return err
	})
	out.NextStep = sentences(out.NextStep, out.nextStep())
	return out, err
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
		return sentences(w.Handoff.Standing.Advice(), timedOut)
	}
	return timedOut
}

func (in *WaitInput) seconds() int64 {
	if in.Timeout == nil {
		return defaultWait
	}
	return min(int64(*in.Timeout), math.MaxInt32) // more could overflow a Duration
}

// awaitEvents returns the first events that end the wait, or none at the time-out.
// It reads the feed a second at a time, so as to report progress.
func (c *call) awaitEvents(feed *Feed, timeout int64) ([]Moment, error) {
	start := time.Now()
	events := []Moment{}
	var waited int64 // whole seconds, like timeout
	for {
		nextSecond := start.Add(time.Duration(min(waited+1, timeout)) * time.Second)
		ctx, cancel := context.WithDeadline(c.ctx, nextSecond)
		entries, err := feed.Next(ctx)
		cancel()
		if c.ctx.Err() != nil {
			return nil, c.ctx.Err()
		}
		if err != nil && !errors.Is(err, context.DeadlineExceeded) {
			return nil, err
		}
		for _, e := range entries {
			// An approved filing is not settled until it has been sent.
			switch {
			case e.Kind == audit.NeedSending:
				events = slices.DeleteFunc(events, func(m Moment) bool { return m.Ref == e.Ref })
			case e.Kind.Reaches(audit.Agent), e.Kind.Reaches(audit.Waiter) && (feed.Filter.Ref != "" || e.Approval != ""):
				events = append(events, moment(&e.Event))
			}
		}
		elapsed := int64(time.Since(start) / time.Second)
		if len(events) > 0 || elapsed >= timeout {
			return events, nil
		}
		if elapsed > waited && c.Progress != nil {
			c.Progress(elapsed, timeout)
		}
		waited = elapsed
	}
}

// describeApprovals says what became of the approvals that have ended a wait.
func (c *call) describeApprovals(tx *store.Tx, out *Waited) error {
	unheard, err := tx.Unheard(c.scope, c.now())
	if err != nil {
		return err
	}
	for _, a := range unheard {
		ended := !a.OpenAt(c.now()) && slices.ContainsFunc(out.Events, func(m Moment) bool { return m.Ref == a.Ref })
		if !ended || a.Action == handoff.FilingAction { // a draft's standing has the words
			continue
		}
		fate := a.FateAt(handoff.FateFacts{}, c.now())
		out.NextStep = sentences(out.NextStep, "The request for "+a.Action+": "+fate.Note, fate.ForAgent)
	}
	return nil
}
