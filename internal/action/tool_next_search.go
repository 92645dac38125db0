package action

import (
	"cmp"
	"slices"

	"handoffd/internal/account"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/store"
)

// noLimit is SQLite's LIMIT for all rows.
const noLimit = -1

// A concern is a handoff, an approval, or both, that needs attention.
type concern struct {
	attention handoff.Attention
	handoff   *handoff.Handoff
	approval  *handoff.Approval // it waits for a person
	elsewhere bool              // the handoff is another project's
}

func (c concern) deadline() null.Time {
	if c.handoff == nil || c.handoff.Deadline == "" {
		return "~" // after every time
	}
	return c.handoff.Deadline
}

func (c concern) compare(other concern) int {
	switch {
	case c.elsewhere && !other.elsewhere:
		return 1
	case other.elsewhere && !c.elsewhere:
		return -1
	}
	return cmp.Or(cmp.Compare(c.attention, other.attention), cmp.Compare(c.deadline(), other.deadline()))
}

// A concernSearch finds the first concerns and counts them all, at a cost that does not grow with their number.
type concernSearch struct {
	tx          *store.Tx
	now         null.Time
	limit       int
	project     string // its concerns come first
	onlyProject bool

	found  []concern
	total  int
	unread int
	seen   map[int64]bool // by the handoff's number
}

func (s *concernSearch) run(scope string, accounts []account.Info) error {
	s.seen = map[int64]bool{}
	if err := s.addApprovals(scope); err != nil {
		return err
	}
	for _, a := range accounts {
		if err := s.addAccount(a.ID); err != nil {
			return err
		}
	}
	slices.SortStableFunc(s.found, concern.compare)
	s.found = s.found[:min(len(s.found), s.limit)]
	return nil
}

// add takes h in, unless it is known or filtered out, and reports whether it did.
func (s *concernSearch) add(h *handoff.Handoff, attention handoff.Attention, approval *handoff.Approval) bool {
	if s.seen[h.Num] || s.onlyProject && !handoff.InProject(h.Project, s.project) {
		return false
	}
	s.seen[h.Num] = true
	s.found = append(s.found, concern{
		attention: attention,
		handoff:   h,
		approval:  approval,
		elsewhere: h.InOtherProject(s.project),
	})
	return true
}

func (s *concernSearch) addApprovals(scope string) error {
	approvals, err := s.tx.Approvals(scope, handoff.Requested, s.now, noLimit)
	if err != nil {
		return err
	}
	for i := range approvals {
		if err := s.addApproval(&approvals[i]); err != nil {
			return err
		}
	}
	return nil
}

func (s *concernSearch) addApproval(a *handoff.Approval) error {
	h, err := s.tx.Handoff(handoff.ParseRef(string(a.Ref)))
	if err != nil {
		return err
	}
	if h == nil {
		if !s.onlyProject {
			s.found = append(s.found, concern{attention: handoff.AwaitsApproval, approval: a})
			s.total++
		}
		return nil
	}
	standing, err := s.tx.Standing(h, s.now)
	if err != nil {
		return err
	}
	if asksToFile(a, standing) && standing.Situation != handoff.DraftWaiting {
		return nil // it can no longer work
	}
	attention := min(cmp.Or(standing.Attention, handoff.AwaitsApproval), handoff.AwaitsApproval)
	added := s.add(h, attention, a)
	inQueue := h.Attention != handoff.NoAttention && h.AttentionAt(s.now) != handoff.NoAttention
	if added && !inQueue {
		s.total++
	}
	return nil
}

// asksToFile reports whether a is the approval that the standing of a draft already speaks of.
func asksToFile(a *handoff.Approval, standing handoff.Standing) bool {
	return standing.Approval != nil && standing.Approval.ID == a.ID
}

func (s *concernSearch) addAccount(id string) error {
	own, err := s.ownQueues(id)
	if err != nil {
		return err
	}
	whole := []store.Queue{{Account: id}}
	counted := whole
	read := slices.Concat(own, whole)
	if s.onlyProject {
		counted = own
		read = own
	}
	handoffs, err := s.tx.Abandoned(id, s.now)
	if err != nil {
		return err
	}
	for _, queue := range read {
		if queue.Project == nil && s.hasEnoughOfItsOwn(handoffs) {
			break
		}
		urgent, err := s.tx.Urgent(queue, s.now, s.limit)
		if err != nil {
			return err
		}
		handoffs = append(handoffs, urgent...)
	}
	for i := range handoffs {
		s.add(&handoffs[i], handoffs[i].AttentionAt(s.now), nil)
	}
	return s.count(counted)
}

// hasEnoughOfItsOwn reports whether the project fills the list, so that no other need be read.
func (s *concernSearch) hasEnoughOfItsOwn(handoffs []handoff.Handoff) bool {
	own := map[int64]bool{}
	for i := range handoffs {
		if s.project != "" && !handoffs[i].InOtherProject(s.project) {
			own[handoffs[i].Num] = true
		}
	}
	return len(own) >= s.limit
}

// ownQueues returns the account's queues that belong to the project. Without a filter, so does that with none.
func (s *concernSearch) ownQueues(account string) ([]store.Queue, error) {
	if s.project == "" {
		return nil, nil
	}
	queues, err := s.tx.ProjectQueues(account)
	return slices.DeleteFunc(queues, func(q store.Queue) bool {
		if *q.Project == "" {
			return s.onlyProject
		}
		return !handoff.InProject(*q.Project, s.project)
	}), err
}

func (s *concernSearch) count(queues []store.Queue) error {
	for _, queue := range queues {
		all, unread, err := s.tx.Count(queue)
		if err != nil {
			return err
		}
		lapsed, err := s.tx.CountLapsed(queue, s.now)
		if err != nil {
			return err
		}
		s.total += all - lapsed
		s.unread += unread
	}
	return nil
}
