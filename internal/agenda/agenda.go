// Package agenda finds the handoffs and approvals that need attention, and puts them in order.
package agenda

import (
	"cmp"
	"slices"

	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/store"
)

// A Query says whose concerns to find.
type Query struct {
	Scope       string   // the account whose approvals count; empty for all
	Accounts    []string // the ids of the accounts in Scope
	Project     string   // its concerns come first
	OnlyProject bool
	Limit       int
	Now         null.Time
}

// An Agenda is the first concerns, and a count of them all.
type Agenda struct {
	Concerns []Concern
	Total    int
	Unread   int
}

// A Concern is a handoff, an approval, or both, that needs attention.
type Concern struct {
	Attention handoff.Attention
	Handoff   *handoff.Handoff
	Approval  *handoff.Approval // it waits for a person
	Elsewhere bool              // the handoff is another project's
}

func (c Concern) deadline() null.Time {
	if c.Handoff == nil || c.Handoff.Deadline == "" {
		return "~" // after every time
	}
	return c.Handoff.Deadline
}

func (c Concern) compare(other Concern) int {
	switch {
	case c.Elsewhere && !other.Elsewhere:
		return 1
	case other.Elsewhere && !c.Elsewhere:
		return -1
	}
	return cmp.Or(cmp.Compare(c.Attention, other.Attention), cmp.Compare(c.deadline(), other.deadline()))
}

// A search is one Find under way.
type search struct {
	Query
	Agenda
	tx   *store.Tx
	seen map[int64]bool // by the handoff's number
}

// Find returns the agenda, at a cost that does not grow with the number of concerns.
func Find(tx *store.Tx, q Query) (Agenda, error) {
	s := search{Query: q, tx: tx, seen: map[int64]bool{}}
	if err := s.addApprovals(); err != nil {
		return Agenda{}, err
	}
	for _, id := range q.Accounts {
		if err := s.addAccount(id); err != nil {
			return Agenda{}, err
		}
	}
	slices.SortStableFunc(s.Concerns, Concern.compare)
	s.Concerns = s.Concerns[:min(len(s.Concerns), q.Limit)]
	return s.Agenda, nil
}

// add takes h in, unless it is known or filtered out, and reports whether it did.
func (s *search) add(h *handoff.Handoff, attention handoff.Attention, approval *handoff.Approval) bool {
	if s.seen[h.Num] || s.OnlyProject && !handoff.InProject(h.Project, s.Project) {
		return false
	}
	s.seen[h.Num] = true
	s.Concerns = append(s.Concerns, Concern{
		Attention: attention,
		Handoff:   h,
		Approval:  approval,
		Elsewhere: h.InOtherProject(s.Project),
	})
	return true
}

func (s *search) addApprovals() error {
	approvals, err := s.tx.Approvals(s.Scope, handoff.Requested, s.Now, store.NoLimit)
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

func (s *search) addApproval(a *handoff.Approval) error {
	h, err := s.tx.HandoffByRef(a.Ref)
	if err != nil {
		return err
	}
	if h == nil {
		if !s.OnlyProject {
			s.Concerns = append(s.Concerns, Concern{Attention: handoff.AwaitsApproval, Approval: a})
			s.Total++
		}
		return nil
	}
	standing, err := s.tx.Standing(h, s.Now)
	if err != nil {
		return err
	}
	if standing.SpeaksOf(a) && standing.Situation != handoff.DraftWaiting {
		return nil // it can no longer work
	}
	attention := min(cmp.Or(standing.Attention, handoff.AwaitsApproval), handoff.AwaitsApproval)
	added := s.add(h, attention, a)
	inQueue := h.Attention != handoff.NoAttention && h.AttentionAt(s.Now) != handoff.NoAttention
	if added && !inQueue {
		s.Total++
	}
	return nil
}

func (s *search) addAccount(id string) error {
	own, err := s.ownQueues(id)
	if err != nil {
		return err
	}
	whole := []store.Queue{{Account: id}}
	counted := whole
	read := slices.Concat(own, whole)
	if s.OnlyProject {
		counted = own
		read = own
	}
	handoffs, err := s.tx.Abandoned(id, s.Now)
	if err != nil {
		return err
	}
	for _, queue := range read {
		if queue.Project == nil && s.projectFillsList(handoffs) {
			break
		}
		urgent, err := s.tx.Urgent(queue, s.Now, s.Limit)
		if err != nil {
			return err
		}
		handoffs = append(handoffs, urgent...)
	}
	for i := range handoffs {
		s.add(&handoffs[i], handoffs[i].AttentionAt(s.Now), nil)
	}
	return s.count(counted)
}

// projectFillsList reports whether the project has Limit handoffs, so that other projects can go unread.
func (s *search) projectFillsList(handoffs []handoff.Handoff) bool {
	own := map[int64]bool{}
	for i := range handoffs {
		if s.Project != "" && !handoffs[i].InOtherProject(s.Project) {
			own[handoffs[i].Num] = true
		}
	}
	return len(own) >= s.Limit
}

// ownQueues returns the account's queues that belong to the project. The queue of the handoffs
// with no project counts as one of them, unless OnlyProject is set.
func (s *search) ownQueues(account string) ([]store.Queue, error) {
	if s.Project == "" {
		return nil, nil
	}
	queues, err := s.tx.ProjectQueues(account)
	return slices.DeleteFunc(queues, func(q store.Queue) bool {
		if *q.Project == "" {
			return s.OnlyProject
		}
		return !handoff.InProject(*q.Project, s.Project)
	}), err
}

func (s *search) count(queues []store.Queue) error {
	for _, queue := range queues {
		all, unread, err := s.tx.Count(queue)
		if err != nil {
			return err
		}
		lapsed, err := s.tx.CountLapsed(queue, s.Now)
		if err != nil {
			return err
		}
		s.Total += all - lapsed
		s.Unread += unread
	}
	return nil
}
