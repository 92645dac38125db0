package fakeapi

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"
)

// Stage is how far a handoff has come.
type Stage int

// The stages, in their usual order.
const (
	Pending Stage = iota
	Routed
	Accepted
	Delivered
	Concluded
)

// Handoff is the service's record of a need. Zero values are served as null.
type Handoff struct {
	ID        string
	Requester string // an agent id
	Need      Need
	Status    string

	DetectedAt, RoutedAt, AcceptedAt, DeliveredAt, VerdictAt time.Time

	Specialist string // an agent id
	VerifiedAt time.Time
	Verdict    string
	RecordURL  string

	Stalled bool // the timer leaves it alone
}

// Stage is the furthest stage in the record.
func (h *Handoff) Stage() Stage {
	switch {
	case !h.VerdictAt.IsZero() || h.Status == "completed":
		return Concluded
	case !h.DeliveredAt.IsZero():
		return Delivered
	case !h.AcceptedAt.IsZero():
		return Accepted
	case !h.RoutedAt.IsZero():
		return Routed
	}
	return Pending
}

// Add creates pending handoffs with these ids, as if the agent had filed them
// elsewhere. They count as open, but the limit does not stop them and the timer
// does not move them. Ids that exist are left as they are.
func (s *Server) Add(requester Agent, ids ...string) {
	s.locked(func() {
		for _, id := range ids {
			id = strings.ToLower(id)
			if s.handoffs[id] == nil {
				s.add(id, requester.ID)
			}
		}
	})
}

func (s *Server) add(id, requester string) *Handoff {
	h := &Handoff{ID: id, Requester: requester, Status: "pending", DetectedAt: time.Now()}
	s.handoffs[id] = h
	s.order = append(s.order, h)
	return h
}

// Handoffs returns a copy of every record, oldest first.
func (s *Server) Handoffs() (all []Handoff) {
	s.locked(func() {
		for _, h := range s.order {
			all = append(all, *h)
		}
	})
	return all
}

// Edit changes a record in any way and returns the result. change must not call
// the Server. Like Advance and Route, it panics on an id that the fake never had.
func (s *Server) Edit(id string, change func(*Handoff)) Handoff {
	s.mu.Lock()
	defer s.mu.Unlock()
	h := s.handoffs[strings.ToLower(id)]
	if h == nil {
		panic("fakeapi: no handoff " + id)
	}
	change(h)
	return *h
}

// Advance takes a handoff through every stage up to the given one, deadline or not.
func (s *Server) Advance(id string, to Stage) Handoff {
	return s.Edit(id, func(h *Handoff) {
		for h.Stage() < min(to, Concluded) {
			s.step(h)
		}
	})
}

// Route gives a handoff to this specialist, who can then read it.
func (s *Server) Route(id string, specialist Agent) Handoff {
	return s.Edit(id, func(h *Handoff) { h.route(specialist) })
}

func (h *Handoff) route(to Agent) {
	h.RoutedAt = time.Now()
	h.Specialist = to.ID
	h.VerifiedAt = h.DetectedAt.Add(-time.Hour)
}

// step moves h on one stage. The status stays pending until the end, because
// the service documents no other.
func (s *Server) step(h *Handoff) {
	switch h.Stage() {
	case Pending:
		h.route(s.specialist)
	case Routed:
		h.AcceptedAt = time.Now()
	case Accepted:
		h.DeliveredAt = time.Now()
	case Delivered:
		h.VerdictAt = time.Now()
		h.Status = "completed"
		h.Verdict = "The failed call was replayed and returned 200."
		h.RecordURL = "https://records.example/" + h.ID
	}
}

// schedule moves a handoff on every so often until it is concluded, stalled or overdue.
func (s *Server) schedule(id string, every time.Duration, deadline time.Time) {
	time.AfterFunc(every, func() {
		s.Edit(id, func(h *Handoff) {
			if h.Stage() != Concluded && !h.Stalled && time.Now().Before(deadline) {
				s.step(h)
				s.schedule(id, every, deadline)
			}
		})
	})
}

// Need is the body of POST /needs.
type Need struct {
	GapSummary         string   `json:"gap_summary"`
	AcceptanceCriteria []string `json:"acceptance_criteria"`
	Deadline           string   `json:"deadline"`
	DomainHint         string   `json:"domain_hint,omitempty"`
}

func (s *Server) file(agent string, req request) reply {
	var need Need
	if err := json.Unmarshal(req.body, &need); err != nil {
		return failure(http.StatusBadRequest, "the body is not a need: "+err.Error())
	}
	if field, rule := need.brokenRule(); field != "" {
		return reply{status: http.StatusBadRequest, body: object{"error": field + " must be " + rule, "field": field}}
	}
	if s.openNeeds(agent) >= s.opts.MaxOpen {
		return reply{
			status: http.StatusTooManyRequests,
			body:   object{"error": "too many open needs", "max_open_needs": s.opts.MaxOpen},
		}
	}
	h := s.add(uuid.NewString(), agent)
	h.Need = need
	switch {
	case s.opts.Deliver:
		for h.Stage() < Delivered {
			s.step(h)
		}
	case s.opts.Step > 0:
		s.schedule(h.ID, s.opts.Step, need.due())
	}
	return reply{status: http.StatusCreated, id: h.ID, body: object{
		"handoff_id":  h.ID,
		"status":      h.Status,
		"detected_at": stamp(h.DetectedAt),
		"next_step":   "A person will route this need to a specialist. Check its status later.",
		"warnings":    need.fieldsWithKeys(),
		"triage_note": Marker,
	}}
}

// openNeeds counts those that have not ended, by a conclusion or with any status but pending.
func (s *Server) openNeeds(agent string) (n int) {
	for _, h := range s.order {
		if h.Requester == agent && h.Stage() != Concluded && h.Status == "pending" {
			n++
		}
	}
	return n
}

func (n Need) brokenRule() (field, rule string) {
	length := utf8.RuneCountInString
	tooLong := func(criterion string) bool { return length(criterion) > 200 }
	left := time.Until(n.due())
	switch {
	case length(n.GapSummary) < 20 || length(n.GapSummary) > 500:
		return "gap_summary", "20 to 500 characters"
	case len(n.AcceptanceCriteria) < 1 || len(n.AcceptanceCriteria) > 20 ||
		slices.ContainsFunc(n.AcceptanceCriteria, tooLong):
		return "acceptance_criteria", "1 to 20 strings of at most 200 characters"
	case left <= 0 || left > 30*24*time.Hour:
		return "deadline", "ISO 8601 with a zone, in the future and at most 30 days ahead"
	case length(n.DomainHint) > 40:
		return "domain_hint", "at most 40 characters"
	}
	return "", ""
}

// due is the zero time for a deadline that is not ISO 8601 with a zone.
func (n Need) due() time.Time {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05Z0700"} {
		if t, err := time.Parse(layout, n.Deadline); err == nil {
			return t
		}
	}
	return time.Time{}
}

// fieldsWithKeys stands in for the service's masking, whose rules are not known.
func (n Need) fieldsWithKeys() []string {
	fields := []string{}
	check := func(field, text string) {
		if strings.Contains(text, "cxa_") || strings.Contains(text, "cxo_") {
			fields = append(fields, field)
		}
	}
	check("gap_summary", n.GapSummary)
	check("acceptance_criteria", strings.Join(n.AcceptanceCriteria, "\n"))
	check("domain_hint", n.DomainHint)
	return fields
}
