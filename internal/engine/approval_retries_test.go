package engine_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"handoffd/internal/engine"
	"handoffd/internal/filing"
	"handoffd/internal/testkit/rig"
)

func TestAWatcherSendsOnceWhatNoSenderCouldStartFor(t *testing.T) {
	s := newSim(t)
	s.Config("monthly_limit = 0")
	working := s.another()
	broken := s.another()
	cannotStart := func(context.Context, string) (*filing.Link, error) {
		return nil, errors.New("the program has moved")
	}
	broken.engine = engine.New(broken.engine.Parts, cannotStart)

	id := broken.call("find_specialist", rig.Need(1)).Get("error.approval_id").Str
	approval := rig.Args{"approval_id": id}
	s.has(broken.person("approve", approval), "[state,outcome]", `["granted","retrying"]`)
	working.after(5 * time.Second)
	s.has(working.person("list_approvals", approval), "approvals.0.outcome", "retrying")
	working.pass(time.Minute, 10*time.Second)
	s.has(working.person("list_approvals", approval), "approvals.0.outcome", "filed")
	if posts := s.API.Posts(); len(posts) != 1 {
		t.Errorf("sent %q", posts)
	}
}
