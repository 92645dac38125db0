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
	if s.open[agent] >= s.opts.MaxOpen {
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
