package action

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"handoffd/internal/account"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/store"
)

const (
	nextPage = 10
	// catchUpTime bounds the wait for the service, since a host's start-up hook may be the caller.
	catchUpTime = 1500 * time.Millisecond
)

// NextInput is the input of get_next_actions.
type NextInput struct {
	Limit int `json:"limit,omitempty" range:"1,200" desc:"How many to show; default 10"`
}

// NextActions is the result of get_next_actions.
type NextActions struct {
	Actions []NextAction   `json:"actions" desc:"The most urgent first"`
	More    int            `json:"more" desc:"How many more handoffs or approvals need attention"`
	Unread  int            `json:"unread"`
	Watcher account.Health `json:"watcher"`
}

func getNextActions() *Capability {
	return define(Capability{
		Name:  "get_next_actions",
		Title: "Show what needs attention",
		Purpose: "Start here, with no arguments: every handoff that needs attention, most urgent first, " +
			"with its notes, whose turn it is and the call to make next.",
		Command: "next",
		Tool:    true,
		Risk:    handoff.Low,
		Scope:   OwnAccount,
		Effects: reads(true),
	}, runNext)
}

func runNext(c *call, in *NextInput) (NextActions, error) {
	limit := c.page(in.Limit, nextPage)
	out, behind, err := c.nextActions(limit)
	if err != nil {
		return out, err
	}
	if c.Local {
		return out, nil
	}
	polled := c.catchUp(behind)
	if polled {
		out, _, err = c.nextActions(limit)
	}
	return out, err
}

// A concern is a handoff, an approval, or both, that needs attention.
type concern struct {
	attention handoff.Attention
	handoff   *handoff.Handoff
	approval  *handoff.Approval
}

// nextActions reads the list, and returns those on it that the watcher has fallen behind with.
func (c *call) nextActions(limit int) (out NextActions, behind []*handoff.Handoff, err error) {
	out.Actions = []NextAction{}
	err = c.store.Read(func(tx *store.Tx) error {
		now := c.now()
		accounts, err := c.keys.Describe(tx, c.scope, c.now())
		if err != nil {
			return err
		}
		concerns, err := c.concerns(tx, accounts, limit, now)
		if err != nil {
			return err
		}
		for _, concern := range concerns {
			action, err := c.advise(tx, concern, now)
			if err != nil {
				return err
			}
			out.Actions = append(out.Actions, action)
			if concern.handoff != nil && c.isBehind(concern.handoff, now) {
				behind = append(behind, concern.handoff)
			}
		}
		total, err := tx.UncountedApprovals(c.scope, now)
		for _, a := range accounts {
			total += a.Attention
			out.Unread += a.Unread
		}
		out.More = max(0, total-len(out.Actions))
		out.Watcher = c.health(accounts)
		return err
	})
	return out, behind, err
}

func (c *call) concerns(tx *store.Tx, accounts []account.Info, limit int, now null.Time) ([]concern, error) {
	approvals, err := tx.Approvals(c.scope, handoff.Requested, now, limit)
	if err != nil {
		return nil, err
	}
	var all []concern
	seen := map[int64]bool{}
	for i, a := range approvals {
		h, err := tx.Handoff(handoff.ParseRef(string(a.Ref)))
		switch {
		case err != nil:
			return nil, err
		case h == nil:
			all = append(all, concern{attention: handoff.AwaitsApproval, approval: &approvals[i]})
		case !seen[h.Num]:
			seen[h.Num] = true
			attention := min(cmp.Or(h.AttentionAt(now), handoff.AwaitsApproval), handoff.AwaitsApproval)
			all = append(all, concern{attention: attention, handoff: h, approval: &approvals[i]})
		}
	}
	for _, a := range accounts {
		// The stored attention is out of date if nothing has watched: a handoff stored as unread or
		// waiting may be overdue by now. So those with the earliest deadlines in each group are read too.
		for _, from := range []handoff.Attention{handoff.IsUnconfirmed, handoff.IsUnread, handoff.IsWaiting} {
			handoffs, err := tx.Urgent(a.ID, from, limit)
			if err != nil {
				return nil, err
			}
			for i := range handoffs {
				if h := &handoffs[i]; !seen[h.Num] {
					seen[h.Num] = true
					all = append(all, concern{attention: h.AttentionAt(now), handoff: h})
				}
			}
			if len(handoffs) < limit {
				break
			}
		}
	}
	slices.SortStableFunc(all, func(a, b concern) int {
		return cmp.Or(cmp.Compare(a.attention, b.attention), cmp.Compare(a.deadline(), b.deadline()))
	})
	return all[:min(len(all), limit)], nil
}

func (c concern) deadline() null.Time {
	if c.handoff == nil || c.handoff.Deadline == "" {
		return "~" // after every time
	}
	return c.handoff.Deadline
}

// isBehind reports whether h is due for a poll, or polled on the schedule but too old to serve.
func (c *call) isBehind(h *handoff.Handoff, now null.Time) bool {
	return h.PollAt != "" && (h.PollAt <= now || h.OnSchedule && h.Failures == 0 && !c.fresh(h, now))
}

// catchUp refreshes the handoffs as far as time allows, and reports whether it tried any.
// It is what lets the first call after hours without a watcher see a delivery.
func (c *call) catchUp(handoffs []*handoff.Handoff) (tried bool) {
	if len(handoffs) == 0 {
		return false
	}
	ctx, cancel := context.WithTimeout(c.ctx, catchUpTime)
	defer cancel()
	creds, _ := c.credentials()
	var polls sync.WaitGroup
	for _, h := range handoffs {
		i := slices.IndexFunc(creds, func(cred account.Credential) bool {
			return cred.Account == h.Account && !cred.Refused()
		})
		if i < 0 || c.takeRateToken() != nil {
			continue
		}
		tried = true
		polls.Go(func() {
			if p, err := c.refresher().Ask(ctx, creds[i], string(h.ID)); err == nil {
				// If this fails, so will the call's own event.
				_ = c.store.Write(func(tx *store.Tx) error {
					_, err := c.refresher().Apply(tx, h.Num, p)
					return err
				})
			}
		})
	}
	polls.Wait()
	return tried
}
