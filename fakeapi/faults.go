package fakeapi

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"
)

// Fault makes requests go wrong. A request first waits out Delay and Hold. Then
// it is cut, or gets the reply described by Status, Header, Body and Endless, or
// with none of those set gets its usual answer.
type Fault struct {
	// Which requests, as in Match.
	Route   Route
	ID, Key string
	Times   int // how many; 0 is until cleared

	// After lets the request take effect on arrival: the need is created, or the
	// record read, and only the reply suffers. Without it, a request that is cut,
	// given another reply or abandoned by its client has no effect.
	After bool

	Delay time.Duration
	Hold  bool // until the fault is cleared

	// Reset ends the stream with this code and no reply. It is for a request that is
	// the first on an HTTP/2 connection, as every filing is.
	Reset StreamError `json:"-"`

	Cut     bool // close the connection without a reply
	Status  int  // default 200
	Header  map[string]string
	Body    string // with After, "{id}" stands for the handoff's id
	Endless bool   // follow Body with spaces until the client hangs up
}

type injected struct {
	Fault
	hits    int
	cleared chan struct{}
}

// Inject adds a fault. A request meets the oldest one that matches and is not
// used up. release clears the fault and lets go of the requests that it holds.
func (s *Server) Inject(f Fault) (release func()) {
	in := &injected{Fault: f, cleared: make(chan struct{})}
	s.locked(func() { s.faults = append(s.faults, in) })
	return func() {
		s.locked(func() {
			if i := slices.Index(s.faults, in); i >= 0 {
				s.faults = slices.Delete(s.faults, i, i+1)
				close(in.cleared)
			}
		})
	}
}

// ClearFaults releases every fault.
func (s *Server) ClearFaults() {
	s.locked(func() {
		for _, f := range s.faults {
			close(f.cleared)
		}
		s.faults = nil
	})
}

func (s *Server) takeFault(req Match) *injected {
	for _, f := range s.faults {
		match := Match{Route: f.Route, ID: f.ID, Key: f.Key}
		usedUp := f.Times != 0 && f.hits >= f.Times
		if !usedUp && match.covers(req) {
			f.hits++
			return f
		}
	}
	return nil
}

// apply carries out the fault and reports whether it has replied.
func (f *injected) apply(ctx context.Context, w http.ResponseWriter, id string) bool {
	pause(ctx, f.Delay)
	if f.Hold {
		select {
		case <-f.cleared:
		case <-ctx.Done():
		}
	}
	if f.Reset != 0 {
		resetStream(ctx, f.Reset)
	}
	if f.Cut || ctx.Err() != nil {
		panic(http.ErrAbortHandler)
	}
	w.Header().Set("Content-Type", "application/json")
	for name, value := range f.Header {
		w.Header().Set(name, value)
	}
	if f.Status == 0 && f.Body == "" && !f.Endless {
		return false
	}
	body := strings.ReplaceAll(f.Body, "{id}", id)
	if body == "" && f.Status >= http.StatusBadRequest {
		body = `{"error":"injected fault"}`
	}
	w.WriteHeader(cmp.Or(f.Status, http.StatusOK))
	_, err := io.WriteString(w, body)
	filler := strings.Repeat(" ", 4096)
	for f.Endless && err == nil {
		_, err = io.WriteString(w, filler)
	}
	return true
}

func pause(ctx context.Context, d time.Duration) {
	if d > 0 {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
	}
}
