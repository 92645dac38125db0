package fakeapi

import (
	"encoding/json"
	"fmt"
	"net/http"
	"time"
)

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
