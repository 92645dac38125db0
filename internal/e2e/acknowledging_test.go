package e2e

import (
	"fmt"
	"strings"
	"testing"

	"handoffd/fakeapi"
	"handoffd/internal/testkit/rig"
)

func TestAcknowledgingMarksOnlyWhatTheCallerWasShown(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := r.MCP()
	id := s.File(rig.Need(1))
	ack := aboutHandoff(id).With("acknowledged", true)
	advance := func(stage fakeapi.Stage) {
		r.API.Advance(id, stage)
		r.Run("poll").OK()
	}

	advance(fakeapi.Routed)
	s.Call("get_next_actions", nil).OK()
	advance(fakeapi.Accepted)
	r.Run("show", id).OK()
	r.MCP().Call("get_handoff", aboutHandoff(id)).OK()
	s.Call("update_handoff", ack).Has("unread", true).Has("changed", "[]").Has("unseen.events.#.kind", `["accepted"]`)
	s.Call("update_handoff", ack).Has("unread", false).Has("[unseen]", "[]")

	advance(fakeapi.Delivered)
	r.Run("list").OK()
	r.Run("update", id, "--ack", "--json").OK().Has("unread", false)

	advance(fakeapi.Concluded)
	r.Run("__complete", "show", "").OK()
	wantWords(t, r.Run("update", id, "--ack").OK().Stdout, "stays unread", "concluded", r.API.Handoffs()[0].Verdict)
	r.Run("update", id, "--ack", "--json").OK().Has("unread", false)
}

func TestEveryReadThatShowsNewsCountsForAcknowledging(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := r.MCP()
	id := s.File(rig.Need(1))
	h1 := aboutHandoff(id)
	reads := map[string]rig.Args{
		"get_next_actions":   {},
		"get_handoff":        h1,
		"get_handoff_status": h1,
		"list_handoffs":      {},
		"search_handoffs":    {"query": "h1"},
		"get_audit_log":      {},
		"wait_for_handoff":   h1.With("timeout_seconds", 0),
	}
	for tool, args := range reads {
		r.API.Edit(id, func(h *fakeapi.Handoff) { h.Status = "before_" + tool })
		r.Run("poll").OK()
		s.Call(tool, args).OK()
		if reply := s.Call("update_handoff", h1.With("acknowledged", true)).OK(); reply.Get("unread").Bool() {
			t.Errorf("after %s: %s", tool, reply.Text())
		}
	}
}

func TestWhatTheBudgetLeavesOutDoesNotCountAsShown(t *testing.T) {
	t.Parallel()
	r := rig.New(t).With(unwatched)
	s := r.MCP()
	var criteria []string
	for n := range 20 {
		criteria = append(criteria, fmt.Sprint(n, strings.Repeat(" word", 39)))
	}
	r.API.SetMaxOpen(1)
	id := s.File(rig.Need(7))
	for n := range 6 {
		s.Call("find_specialist", rig.Need(n).With("acceptance_criteria", criteria)).Fails("service_rejected")
	}
	r.API.Advance(id, fakeapi.Concluded)
	r.Run("poll").OK()

	listed := s.Call("get_next_actions", nil).Get("actions.#.ref").Raw
	if strings.Contains(listed, "h7") {
		t.Fatalf("the budget left nothing out of %s", listed)
	}
	for n := 2; n <= 7; n++ {
		ref := fmt.Sprint("h", n)
		acknowledged := s.Call("update_handoff", aboutHandoff(ref).With("acknowledged", true))
		acknowledged.Has("unread", !strings.Contains(listed, ref))
	}
}
