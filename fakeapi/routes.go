package fakeapi

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"
)

// Route names one of the service's routes.
type Route string

// The service's routes.
const (
	Needs    Route = "needs"    // POST /needs
	Handoffs Route = "handoffs" // GET /handoffs/{id}
	Matches  Route = "matches"  // GET /agents/{id}/matches
)

type object = map[string]any

type request struct {
	Match
	body []byte
}

type reply struct {
	status int
	body   any
	id     string // of the handoff created or read
}

func failure(status int, why string) reply { return reply{status: status, body: object{"error": why}} }

func (r reply) write(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(r.status)
	_ = json.NewEncoder(w).Encode(r.body)
}

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST /api/v1/needs", s.serve(Needs, s.file))
	mux.Handle("GET /api/v1/handoffs/{id}", s.serve(Handoffs, s.status))
	mux.Handle("GET /api/v1/agents/{id}/matches", s.serve(Matches, s.matches))
	mux.Handle("GET /control/handoffs", control(s.listHandoffs))
	mux.Handle("POST /control/handoffs/{id}/advance", control(s.advanceHandoff))
	mux.Handle("PATCH /control/handoffs/{id}", control(s.patchHandoff))
	mux.Handle("POST /control/agents/{id}/propose", control(s.proposeSample))
	mux.Handle("POST /control/faults", control(s.injectFault))
	mux.Handle("DELETE /control/faults", control(s.clearFaults))
	mux.Handle("/", control(func(*http.Request) reply { return failure(http.StatusNotFound, "no such route") }))
	return mux
}

// serve wraps a route in counting, latency, faults and the check of the key.
// handle runs with the lock held.
func (s *Server) serve(route Route, handle func(agent string, req request) reply) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, 1<<20))
		if err != nil {
			failure(http.StatusBadRequest, err.Error()).write(w)
			return
		}
		req := request{Match: Match{Route: route, ID: strings.ToLower(r.PathValue("id"))}, body: body}
		if key, ok := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer "); ok {
			req.Key = key
		}
		answer := func() reply {
			if agent, ok := s.keys[req.Key]; ok {
				return handle(agent, req)
			}
			return failure(http.StatusUnauthorized, "invalid agent key")
		}

		var rep reply
		s.mu.Lock()
		s.record(req)
		fault := s.takeFault(req.Match)
		latency := s.opts.Latency
		if fault == nil || fault.After {
			rep = answer()
		}
		s.mu.Unlock()

		pause(r.Context(), latency)
		if fault != nil {
			replied := fault.apply(r.Context(), w, rep.id)
			if replied {
				return
			}
			if !fault.After {
				s.locked(func() { rep = answer() })
			}
		}
		rep.write(w)
	}
}

func (s *Server) status(agent string, req request) reply {
	h := s.handoffs[req.ID]
	if h == nil || (agent != h.Requester && agent != h.Specialist) {
		return failure(http.StatusNotFound, "handoff not found")
	}
	return reply{status: http.StatusOK, id: h.ID, body: h.served()}
}

// record is a struct, unlike the other replies, because benchmarks lean on it.
type record struct {
	ID       string `json:"handoff_id"`
	Status   string `json:"status"`
	Timeline struct {
		DetectedAt  *string `json:"detected_at"`
		RoutedAt    *string `json:"routed_at"`
		AcceptedAt  *string `json:"accepted_at"`
		DeliveredAt *string `json:"delivered_at"`
		VerdictAt   *string `json:"verdict_at"`
		ReviewedBy  string  `json:"reviewed_by"`
	} `json:"timeline"`
	Specialist  any     `json:"specialist"`
	Verdict     *string `json:"verdict"`
	RecordURL   *string `json:"record_url"`
	Description string  `json:"description"`
}

func (h *Handoff) served() record {
	r := record{ID: h.ID, Status: h.Status, Verdict: text(h.Verdict), RecordURL: text(h.RecordURL), Description: Marker}
	t := &r.Timeline
	t.DetectedAt = stamp(h.DetectedAt)
	t.RoutedAt = stamp(h.RoutedAt)
	t.AcceptedAt = stamp(h.AcceptedAt)
	t.DeliveredAt = stamp(h.DeliveredAt)
	t.VerdictAt = stamp(h.VerdictAt)
	t.ReviewedBy = Marker
	if h.Specialist != "" {
		r.Specialist = object{"id": h.Specialist, "verified_at": stamp(h.VerifiedAt), "contact": Marker}
	}
	return r
}

// text is null for the empty string.
func text(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}

// stamp is null for the zero time.
func stamp(t time.Time) *string {
	if t.IsZero() {
		return nil
	}
	return text(t.UTC().Format("2006-01-02T15:04:05.000Z"))
}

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

// record keeps only a count of reads, so that memory stays flat under load.
func (s *Server) record(req request) {
	s.counts[req.Match]++
	if req.Route == Needs {
		s.posts = append(s.posts, string(req.body))
	}
}

// Count says how many matching requests have arrived, whatever became of them.
func (s *Server) Count(m Match) (total int) {
	s.mu.Lock()
	defer s.mu.Unlock()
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
	for s.Count(m) < n {
		if ctx.Err() != nil {
			return fmt.Errorf("%d of %d requests arrived: %w", s.Count(m), n, ctx.Err())
		}
		pause(ctx, time.Millisecond)
	}
	return nil
}
