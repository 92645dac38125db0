package e2e

import (
	"strings"
	"testing"
	"time"

	"handoffd/fakeapi"
	"handoffd/internal/testkit/rig"
)

func TestSameNeedFromTwoProcessesMakesOnePost(t *testing.T) {
	t.Parallel()
	r, need := rig.New(t), rig.Need(1)
	r.API.Inject(fakeapi.Fault{Route: fakeapi.Needs, Delay: 300 * time.Millisecond})
	a, b := r.MCP(), r.MCP()
	calls := []*rig.Pending{a.Go("find_specialist", need), b.Go("find_specialist", need), a.Go("find_specialist", need)}
	duplicates := 0
	for _, call := range calls {
		if call.Wait().OK().Has("handoff_id", r.API.Handoffs()[0].ID).Get("tracking.duplicate").Bool() {
			duplicates++
		}
	}
	if wantPosts(t, r, 1); duplicates != 2 {
		t.Errorf("%d calls were marked as duplicates, want 2", duplicates)
	}
}

func TestSameNeedReturnsTheOpenOne(t *testing.T) {
	t.Parallel()
	r, need := rig.New(t), rig.Need(1)
	s := r.MCP()
	id, summary := s.File(need), need["gap_summary"].(string)
	for _, again := range []rig.Args{
		need.With("deadline", "7d"),
		need.With("gap_summary", " "+strings.ReplaceAll(strings.ToUpper(summary), " ", " \t ")+"\r\n"),
		need.With("allow_duplicate", true), // a doubled call
	} {
		s.Call("find_specialist", again).OK().Has("handoff_id", id).Has("tracking.duplicate", true).Has("tracking.deadline", need["deadline"])
	}
	wantPosts(t, r, 1)
	r.API.Advance(id, fakeapi.Concluded)
	r.Run("poll").OK()
	s.Call("find_specialist", need).OK().Has("tracking.ref", "h2").Has("tracking.duplicate", false)
}

func TestRepeatedNeedLosesNoNotes(t *testing.T) {
	t.Parallel()
	s := rig.New(t).MCP()
	for _, notes := range []string{"first thoughts", "second thoughts", "second thoughts"} {
		s.File(rig.Need(1).With("notes", notes))
	}
	s.Call("get_handoff", aboutHandoff("h1")).Has("notes", "first thoughts\n\nsecond thoughts")
}

func TestRepeatedNeedDoesNotHideARefusedKey(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := r.MCP()
	s.File(rig.Need(1))
	r.API.Revoke(r.Agent)
	s.Call("get_handoff_status", aboutHandoff("h1").With("refresh", true)).Fails("unauthorized")
	s.Call("find_specialist", rig.Need(1)).Fails("unauthorized")
	r.API.Grant(r.Agent)
	s.Call("find_specialist", rig.Need(1)).OK().Has("tracking.duplicate", true)
	wantPosts(t, r, 1)
}

func TestArchivedNeedStillCountsAsOpen(t *testing.T) {
	t.Parallel()
	r := rig.New(t).With(unwatched)
	s := r.MCP()
	s.File(rig.Need(1))
	approval := s.Call("archive_handoff", aboutHandoff("h1")).Fails("confirmation_required").Get("error.approval_id").Str
	r.Terminal("approve", approval).Answer("y/N", "y").Wait().OK()
	s.Call("find_specialist", rig.Need(1)).Fails("possible_duplicate").Has("error.ref", "h1").Has("error.state", "pending")
	r.Run("poll").OK()
	if n := r.API.Count(fakeapi.Match{}); n != 1 {
		t.Errorf("%d requests, want only the first filing", n)
	}
}
