package e2e

import (
	"testing"

	"handoffd/fakeapi"
	"handoffd/internal/engine"
	"handoffd/internal/testkit/rig"
)

// policyAgrees fails unless get_permissions and the tool list both give a tool this access.
func policyAgrees(t *testing.T, s *rig.Session, tool, access string) {
	t.Helper()
	s.Call("get_permissions", nil).Has(`permissions.#(name=="`+tool+`").access`, access)
	if listed := s.Request("tools/list", nil).Get(`tools.#(name=="` + tool + `")`).Exists(); listed == (access == "never") {
		t.Errorf("%s has access %s, but listed is %v", tool, access, listed)
	}
}

func TestOneDecisionDrivesTheListTheCallAndThePermissions(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		risk, access, code string
		sent               int // by then, with a host that says yes
	}{
		{"low", "alone", "", 2},
		{"medium", "alone", "", 2},
		{"high", "with_approval", "confirmation_required", 1},
		{"critical", "with_approval", "confirmation_required", 0},
		{"forbidden_for_ai", "never", "policy_violation", 0},
	} {
		t.Run(c.risk, func(t *testing.T) {
			r := filingAt(t, c.risk)
			s := r.MCP()
			policyAgrees(t, s, "find_specialist", c.access)
			s.Call("find_specialist", rig.Need(1)).Fails(c.code)
			if out := r.Run(callAsCommand(engine.Catalogue.Lookup("find_specialist"), rig.Need(1))...); out.Get("error.code").Str != c.code {
				t.Errorf("with no terminal: %s", out.Stdout)
			}
			rowsAre(t, r, "SELECT DISTINCT risk, nullif(outcome, 'ok') FROM audit_events WHERE kind = 'call' AND action = 'find_specialist'", c.risk+"|"+c.code)
			r.Connect(hostSayingYes(rig.Stateless)).Call("find_specialist", rig.Need(2))
			needsSent(t, r, c.sent)
		})
	}
}

func TestARaisedReadIsGatedOnEveryPath(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Config("[risk]\nlist_handoffs = 'high'")
	s := r.MCP()
	s.File(rig.Need(1))
	id := s.Call("list_handoffs", nil).Fails("confirmation_required").Get("error.approval_id").Str
	if s.Read("handoffd://handoffs").Code() == "" {
		t.Error("the resource went round the gate")
	}
	s.Request("completion/complete", `{"ref":{"type":"ref/resource","uri":"handoffd://handoffs/{id}"},"argument":{"name":"id","value":""}}`).Has("completion.values.#", 0)
	approveAtTerminal(r, id).OK()
	s.Call("list_handoffs", nil).OK().Has("handoffs.#", 1)
	s.Call("list_handoffs", nil).Fails("confirmation_required")
}

func TestWhatAnAgentMayNeverDoIsRefusedAndLogged(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.MCP().File(rig.Need(1))
	s := r.Connect(rig.Host{Args: []string{"mcp", "--read-only"}})
	changes := map[string]rig.Args{
		"find_specialist": rig.Need(2), "update_handoff": {"handoff_id": "h1", "notes": "x"},
		"archive_handoff": {"handoff_id": "h1"}, "record_check": {"handoff_id": "h1", "criterion": 1, "passed": true},
	}
	for _, c := range engine.Catalogue.Registry {
		args, changing := changes[c.Name]
		if !changing && c.Risk != "forbidden_for_ai" {
			if c.Tool {
				policyAgrees(t, s, c.Name, "alone")
			}
			continue
		}
		if !changing { // valid arguments, since those are judged first
			args = rig.Args{}
			for _, name := range c.Input().Required {
				args[name] = "h1"
			}
			if c.Name == "erase" {
				args["handoff_id"] = "h1"
			}
		}
		if c.Tool {
			policyAgrees(t, s, c.Name, "never")
		}
		s.Call(c.Name, args).Fails("policy_violation")
		rowsAre(t, r, "SELECT action, outcome FROM audit_events ORDER BY seq DESC LIMIT 1", c.Name+"|policy_violation")
	}
	needsSent(t, r, 1)
	rowsAre(t, r, "SELECT DISTINCT kind FROM audit_events ORDER BY 1", "call", "need_filed", "need_sending")

	for _, config := range []string{"[risk]\napprove = 'low'", "audit = false"} {
		r.Config(config)
		r.Run("list").Exits(1)
	}
}

func TestRateLimitedCallsSendNothingAndAreLogged(t *testing.T) {
	t.Parallel()
	r := rig.New(t).With("HANDOFFD_RATE_LIMIT=1")
	s := r.MCP()
	s.File(rig.Need(1))
	s.Call("find_specialist", rig.Need(2)).Fails("rate_limited")
	s.Call("list_match_proposals", nil).Fails("rate_limited")
	s.Call("get_handoff_status", rig.Args{"handoff_id": "h1"}).OK()
	s.Call("list_handoffs", nil).OK().Has("handoffs.#", 1)
	if n := r.API.Count(fakeapi.Match{}); n != 1 {
		t.Errorf("%d requests", n)
	}
	rowsAre(t, r, "SELECT action FROM audit_events WHERE outcome = 'rate_limited' ORDER BY seq", "find_specialist", "list_match_proposals")
}

func TestPermissionsListOnlyWhatTheCallerCanCall(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := r.MCP()
	tools := s.Request("tools/list", nil).Get("tools.#.name").Array()
	permissions := s.Call("get_permissions", nil).Has("permissions.#", len(tools))
	for _, tool := range tools {
		permissions.Has(`permissions.#(name=="`+tool.Str+`").access`, "alone")
	}
	r.Run("permissions", "--json").OK().
		Has(`permissions.#(name=="get_message").access`, "alone").
		Has(`permissions.#(name=="approve").access`, "never")
}
