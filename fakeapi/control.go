package fakeapi

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"
)

// control is a route for a person with curl: no key, no counting and no faults.
type control func(*http.Request) reply

func (c control) ServeHTTP(w http.ResponseWriter, r *http.Request) { c(r).write(w) }

func done() reply { return reply{status: http.StatusOK, body: object{"ok": true}} }

func (s *Server) listHandoffs(*http.Request) reply {
	records := []record{}
	for _, h := range s.Handoffs() {
		records = append(records, h.served())
	}
	return reply{status: http.StatusOK, body: records}
}

func (s *Server) advanceHandoff(r *http.Request) reply { return s.editHandoff(r, s.step) }

func (s *Server) editHandoff(r *http.Request, change func(*Handoff)) reply {
	id := strings.ToLower(r.PathValue("id"))
	var known bool
	s.locked(func() { known = s.handoffs[id] != nil })
	if !known {
		return failure(http.StatusNotFound, "no such handoff; GET /control/handoffs lists them")
	}
	h := s.Edit(id, change)
	return reply{status: http.StatusOK, body: h.served()}
}

func (s *Server) proposeSample(r *http.Request) reply {
	id := strings.ToLower(r.PathValue("id"))
	var known bool
	s.locked(func() { known = slices.Contains(slices.Collect(maps.Values(s.keys)), id) })
	if !known {
		return failure(http.StatusNotFound, "no such agent")
	}
	s.SetProposals(Agent{ID: id}, SampleProposal())
	return done()
}

func (s *Server) injectFault(r *http.Request) reply {
	var in struct {
		Fault
		Delay string
	}
	dec := json.NewDecoder(r.Body)
	dec.DisallowUnknownFields()
	if err := dec.Decode(&in); err != nil {
		return failure(http.StatusBadRequest, "not a fault: "+err.Error())
	}
	delay, err := time.ParseDuration(cmp.Or(in.Delay, "0s"))
	if err != nil {
		return failure(http.StatusBadRequest, "not a fault: "+err.Error())
	}
	in.Fault.Delay = delay
	switch {
	case !slices.Contains([]Route{"", Needs, Handoffs, Matches}, in.Route):
		return failure(http.StatusBadRequest, "route must be needs, handoffs or matches")
	case in.Status != 0 && (in.Status < 200 || in.Status > 599):
		return failure(http.StatusBadRequest, "status must be 200 to 599")
	}
	s.Inject(in.Fault)
	return done()
}

func (s *Server) clearFaults(*http.Request) reply {
	s.ClearFaults()
	return done()
}

// A patch has new values for fields of a record. Null clears one, and so is read as empty.
type patch map[string]string

// patchHandoff plays what the usual stages never show, such as an unknown status or a verdict with no delivery.
func (s *Server) patchHandoff(r *http.Request) reply {
	var p patch
	if err := json.NewDecoder(r.Body).Decode(&p); err != nil {
		return failure(http.StatusBadRequest, "not an object of texts and nulls: "+err.Error())
	}
	if err := p.apply(&Handoff{}); err != nil { // a trial, so that a bad patch changes nothing
		return failure(http.StatusBadRequest, err.Error())
	}
	return s.editHandoff(r, func(h *Handoff) {
		_ = p.apply(h)
		h.Stalled = true
	})
}

func (p patch) apply(h *Handoff) error {
	texts := map[string]*string{"status": &h.Status, "verdict": &h.Verdict, "record_url": &h.RecordURL}
	times := map[string]*time.Time{
		"detected_at":  &h.DetectedAt,
		"routed_at":    &h.RoutedAt,
		"accepted_at":  &h.AcceptedAt,
		"delivered_at": &h.DeliveredAt,
		"verdict_at":   &h.VerdictAt,
	}
	for name, value := range p {
		switch {
		case texts[name] != nil:
			*texts[name] = value
		case times[name] == nil:
			return fmt.Errorf("%q is not status, verdict, record_url or a time of the timeline", name)
		case value == "":
			*times[name] = time.Time{}
		case value == "now":
			*times[name] = time.Now()
		default:
			if err := times[name].UnmarshalText([]byte(value)); err != nil {
				return fmt.Errorf(`%s must be "now", null or a time such as 2027-01-04T08:00:00Z`, name)
			}
		}
	}
	return nil
}
