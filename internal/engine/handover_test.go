package engine_test

import (
	"context"
	"encoding/json"
	"io"
	"testing"

	"handoffd/internal/engine"
	"handoffd/internal/filing"
	"handoffd/internal/testkit/rig"
)

// strandJob files need 1 through a sender that takes the job and stays silent. The
// caller has committed by the time that the job is returned, and waits until it stops.
func (s *sim) strandJob() json.RawMessage {
	fromCaller, toSender := io.Pipe()
	fromSender, toCaller := io.Pipe()
	silent := func(context.Context, string) (*filing.Link, error) {
		return filing.NewLink(fromSender, toSender), nil
	}
	s.engine = engine.New(s.engine.Parts, silent)
	go s.call("find_specialist", rig.Need(1))

	link := filing.NewLink(fromCaller, toCaller)
	var job, ended json.RawMessage
	for _, message := range []*json.RawMessage{&job, &ended} {
		if err := link.Receive(s.ctx, message); err != nil {
			s.t.Fatal(err)
		}
	}
	return job
}

// runSender runs a sender to its end. Its caller gives it the job, and then dies or is suspended.
func (s *sim) runSender(job json.RawMessage, callerDies bool) {
	fromCaller, toSender := io.Pipe()
	fromSender, toCaller := io.Pipe()
	_ = fromSender.Close()
	caller := filing.NewLink(fromSender, toSender)
	defer caller.Close()
	go func() {
		_ = caller.Send(job)
		if callerDies {
			caller.Close()
		}
	}()
	s.sender().Run(s.ctx, filing.NewLink(fromCaller, toCaller))
}

func TestSenderNeedsNoWordFromItsCallerAfterTheCommit(t *testing.T) {
	for name, callerDies := range map[string]bool{"dead": true, "suspended": false} {
		t.Run(name, func(t *testing.T) {
			s := newSim(t)
			s.runSender(s.strandJob(), callerDies)
			s.between("POSTs", len(s.API.Posts()), 1, 1)
			s.row("h1", "state, handoff_id", "pending|"+s.API.Handoffs()[0].ID)
		})
	}
}

func TestSenderSendsNothingForAnAttemptThatDidNotCommit(t *testing.T) {
	elsewhere := newSim(t)
	job := elsewhere.strandJob()

	s := newSim(t)
	s.has(s.call("list_handoffs", nil), "error", "")
	s.runSender(job, true)

	replaced := newSim(t) // where another attempt has the same ref and seq
	replaced.strandJob()
	replaced.runSender(job, true)
	replaced.row("h1", "state", "sending")

	s.between("POSTs", len(elsewhere.API.Posts()), 0, 0)
}

func TestSenderSendsNothingThatWasGivenUpForLost(t *testing.T) {
	s := newSim(t)
	job := s.strandJob()
	s.after(day)
	s.runSender(job, true)
	s.history("h1", "need_unconfirmed need_not_sent")
	s.between("POSTs", len(s.API.Posts()), 0, 0)
}
