// Package tracking has the capabilities that follow a handoff once it exists: reading it, adding to it and waiting
// for it.
package tracking

import (
	"cmp"
	"slices"

	"handoffd/internal/config"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/store"
)

// A Concern is a handoff, an approval, or both, that needs attention.
type Concern struct {
	Attention handoff.Attention
	Handoff   *handoff.Handoff // nil for an approval that concerns none
	Standing  handoff.Standing
	Approvals []handoff.Approval // they are open, or whoever asked has yet to take in how they ended
	Elsewhere bool               // the handoff is another project's
}

// Agenda returns the concerns of one account or of all: those of the caller's project first, and then the most urgent.
func Agenda(tx *store.Tx, account string, here config.Place, now null.Time) ([]*Concern, error) {
	concerns, err := gather(tx, account, now)
	if err != nil {
		return nil, err
	}
	for _, c := range concerns {
		if err := c.rank(tx, here, now); err != nil {
			return nil, err
		}
	}
	concerns = slices.DeleteFunc(concerns, func(c *Concern) bool { return c.Attention == handoff.NoAttention })
	slices.SortStableFunc(concerns, (*Concern).compare)
	return concerns, nil
}

// gather pairs the live handoffs with the unheard approvals.
func gather(tx *store.Tx, account string, now null.Time) ([]*Concern, error) {
	live, err := tx.Live(account, now)
	if err != nil {
		return nil, err
	}
	var concerns []*Concern
	byRef := map[null.Text]*Concern{}
	for _, h := range live {
		c := &Concern{Handoff: &h}
		byRef[null.Text(h.Ref())] = c
		concerns = append(concerns, c)
	}
	approvals, err := tx.Unheard(account, now)
	if err != nil {
		return nil, err
	}
	for _, a := range approvals {
		c := byRef[a.Ref]
		if c == nil || a.Ref == "" {
			c = &Concern{}
			c.Handoff, err = tx.HandoffByRef(a.Ref)
			if err != nil {
				return nil, err
			}
			byRef[a.Ref] = c
			concerns = append(concerns, c)
		}
		if a.OpenAt(now) || c.Handoff == nil || c.Handoff.Unread {
			c.Approvals = append(c.Approvals, a)
		}
	}
	return concerns, nil
}

func (c *Concern) rank(tx *store.Tx, here config.Place, now null.Time) (err error) {
	if c.Handoff != nil {
		c.Standing, err = tx.Standing(c.Handoff, now)
		c.Attention = c.Standing.Attention
		c.Elsewhere = here.IsOther(c.Handoff.Project)
	}
	for _, a := range c.Approvals {
		reason := handoff.IsUnread
		if a.StateAt(now) == handoff.Requested {
			reason = handoff.AwaitsApproval
		}
		c.Attention = min(cmp.Or(c.Attention, reason), reason)
	}
	return err
}

func (c *Concern) compare(other *Concern) int {
	switch {
	case c.Elsewhere && !other.Elsewhere:
		return 1
	case other.Elsewhere && !c.Elsewhere:
		return -1
	}
	return cmp.Or(cmp.Compare(c.Attention, other.Attention), cmp.Compare(c.deadline(), other.deadline()))
}

func (c *Concern) deadline() null.Time {
	if c.Handoff == nil || c.Handoff.Deadline == "" {
		return "~" // after every time
	}
	return c.Handoff.Deadline
}
