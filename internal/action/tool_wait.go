package action

import (
	"context"
	"errors"
	"time"

	"handoffd/internal/audit"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/store"
)

const (
	defaultWait = 25
	longestWait = 50 // over MCP; hosts cut calls at about a minute
	maxWaiters  = 128
)

// WaitInput is the input of wait_for_handoff.
type WaitInput struct {
	ID       string `json:"handoff_id,omitempty" is:"lower" desc:"Ref or UUID. Default: any"`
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
	Changed bool     `json:"changed"`
	Events  []Moment `json:"events" desc:"What happened; the latest 40"`
	Handoff *Brief   `json:"handoff" desc:"The one waited for, or the last that changed"`
	Seq     int64    `json:"seq" desc:"Pass it as after_seq to wait again"`
}

func waitForHandoff() *Capability {
	return define(Capability{
		Name: "wait_for_handoff", Title: "Wait for news", Command: "wait", Tool: true,
		Purpose: "Return when a handoff has news or its approval is settled, or at the time-out. Routing takes hours or days, so do not loop on this.",
		Risk:    handoff.Low, Scope: OwnAccount, Effects: reads(false), Errors: []errcode.Code{errcode.NotFound, errcode.RateLimited},
	}, wait)
}

func wait(c *call, in *WaitInput) (Waited, error) {
	out := Waited{Events: []Moment{}}
	defer c.waiters.Add(-1)
	if c.waiters.Add(1) > maxWaiters {
		return out, errcode.New(errcode.RateLimited, "One wait without a handoff_id covers all handoffs.", "%d calls are waiting already", maxWaiters)
	}
	feed := &Feed{c, store.EventFilter{Changes: true}}
	err := c.store.Read(func(tx *store.Tx) error {
		if in.ID != "" {
			if _, err := c.find(tx, in.ID); err != nil {
				return err
			}
			feed.filter.Ref = c.ref
		}
		return feed.start(tx, in.AfterSeq)
	})
	if err != nil {
		return out, err
	}
	seconds := int64(defaultWait)
	if in.Timeout != nil {
		seconds = min(int64(*in.Timeout), 1<<31)
	}
	if err := c.await(feed, seconds, &out); err != nil {
		return out, err
	}
	ref := feed.filter.Ref
	if out.Seq, out.Changed = feed.filter.After, len(out.Events) > 0; out.Changed {
		out.Events = out.Events[max(0, len(out.Events)-historyLength):]
		ref = string(out.Events[len(out.Events)-1].Ref)
	}
	err = c.store.Peek(func(tx *store.Tx) error {
		h, err := tx.Handoff(handoff.ParseRef(ref))
		if h != nil {
			out.Handoff = new(c.brief(h))
		}
		return err
	})
	return out, err
}

// await reads the feed a second at a time, reporting progress, until something wakes the waiter.
func (c *call) await(feed *Feed, seconds int64, out *Waited) error {
	for start, done := time.Now(), int64(0); ; {
		ctx, cancel := context.WithDeadline(c.ctx, start.Add(time.Duration(min(done+1, seconds))*time.Second))
		entries, err := feed.Next(ctx)
		cancel()
		for _, e := range entries {
			if e.Kind.News() || e.Kind == audit.ApprovalDenied || (feed.filter.Ref != "" || e.Approval != "") && settles(e.Kind) {
				out.Events = append(out.Events, moment(&e.Event))
			}
		}
		if len(out.Events) > 0 || c.ctx.Err() != nil || err != nil && !errors.Is(err, context.DeadlineExceeded) {
			return errors.Join(err, c.ctx.Err())
		}
		if elapsed := int64(time.Since(start) / time.Second); elapsed >= seconds {
			return nil
		} else if elapsed > done {
			if done = elapsed; c.Progress != nil {
				c.Progress(done, seconds)
			}
		}
	}
}

// settles reports whether an event ends the wait for an action that was under way or awaited approval.
func settles(kind audit.Kind) bool {
	switch kind {
	case audit.NeedFiled, audit.NeedLinked, audit.NeedNotSent, audit.NeedRejected, audit.Archived, audit.Restored:
		return true
	}
	return false
}
