package fakeapi

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// Match selects requests. An empty field matches any.
type Match struct {
	Route Route
	ID    string // the handoff or agent id in the path
	Key   string
}

func (m Match) covers(req Match) bool {
	return (m.Route == "" || m.Route == req.Route) &&
		(m.ID == "" || strings.EqualFold(m.ID, req.ID)) &&
		(m.Key == "" || m.Key == req.Key)
}

type waiter struct {
	Match
	missing int
	arrived chan struct{}
}

// record keeps only a count of reads, so that memory stays flat under load.
func (s *Server) record(req request) {
	s.counts[req.Match]++
	if req.Route == Needs {
		s.posts = append(s.posts, string(req.body))
	}
	for w := range s.waiters {
		if w.covers(req.Match) {
			w.missing--
			if w.missing == 0 {
				close(w.arrived)
			}
		}
	}
}

// Count says how many matching requests have arrived, whatever became of them.
func (s *Server) Count(m Match) (n int) {
	s.locked(func() { n = s.count(m) })
	return n
}

func (s *Server) count(m Match) (total int) {
	for req, n := range s.counts {
		if m.covers(req) {
			total += n
		}
	}
	return total
}

// Posts returns the body of every POST /needs in order, whatever became of it.
func (s *Server) Posts() (bodies []string) {
	s.locked(func() { bodies = slices.Clone(s.posts) })
	return bodies
}

// Wait returns once Count(m) is at least n. The last request may not have been answered yet.
func (s *Server) Wait(ctx context.Context, m Match, n int) error {
	w := &waiter{Match: m, arrived: make(chan struct{})}
	s.locked(func() {
		s.waiters[w] = struct{}{}
		w.missing = n - s.count(m)
		if w.missing <= 0 {
			close(w.arrived)
		}
	})
	defer s.locked(func() { delete(s.waiters, w) })
	select {
	case <-w.arrived:
		return nil
	case <-ctx.Done():
		return fmt.Errorf("%d of %d requests arrived: %w", s.Count(m), n, ctx.Err())
	}
}
