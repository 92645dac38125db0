package engine_test

import (
	"testing"

	"handoffd/fakeapi"
	"handoffd/internal/action"
	"handoffd/internal/audit"
	"handoffd/internal/errcode"
	"handoffd/internal/testkit/rig"
)

// A real server's watcher asks about a new key by itself, which would hide a request made for the call.
func TestARefusalOverMCPPlacesNoKey(t *testing.T) {
	t.Parallel()
	old := newSim(t)
	old.file(1, "2d")
	rotated := old.API.Rotate(old.Agent)
	s := old.beside(old.As(rotated))
	s.has(s.call("erase", rig.Args{"handoff_id": "h1"}), "error.code", "policy_violation")
	s.has(s.call("find_specialist", rig.Args{"gap_summary": "short"}), "error.code", "invalid_input")
	unknown := action.Request{Caller: action.Caller{Via: audit.ViaMCP}, Name: "no_such_tool"}
	_ = s.engine.Refuse(s.ctx, unknown, &errcode.Error{Code: errcode.InvalidInput, Message: "no such tool"})
	s.between("requests with the new key", s.API.Count(fakeapi.Match{Key: rotated.Key}), 0, 0)
	s.between("refusals in the log", s.Int("SELECT count(*) FROM tool_calls WHERE outcome <> 'ok'"), 3, 3)
	s.has(s.call("get_handoff", rig.Args{"handoff_id": "h1"}), "error", "")
}
