package e2e

import (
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
