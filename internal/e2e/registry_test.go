package e2e

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/google/uuid"
	"github.com/tidwall/gjson"

	"handoffd/fakeapi"
	"handoffd/internal/action"
	"handoffd/internal/engine"
	"handoffd/internal/testkit/rig"
)

// toolSamples has calls that succeed for each tool, given what fileSamples leaves.
func toolSamples() map[string][]rig.Args {
	h1, h2 := aboutHandoff("h1"), aboutHandoff("h2")
	return map[string][]rig.Args{
		"get_next_actions": {{}},
		"find_specialist": {
			rig.Need(2), rig.Need(2).With("dry_run", true), rig.Need(9).Unjudged().With("dry_run", true), rig.Need(9),
		},
		"get_handoff_status":   {h1, h2.With("refresh", true)},
		"list_match_proposals": {{}},
		"list_handoffs":        {{}, {"limit": 1}, {"state": "draft"}},
		"search_handoffs":      {{"query": "returns"}, {"query": "?"}},
		"get_handoff":          {h1, h2, aboutHandoff("h3"), aboutHandoff("h4")},
		"update_handoff":       {h1.With("labels", []string{"a"}), h2},
		"archive_handoff":      {h1, h1.With("restore", true)},
		"get_related":          {h1, h2, aboutHandoff("h4")},
		"get_audit_log":        {{}, {"kind": "none"}},
		"get_permissions":      {{}},
		"wait_for_handoff":     {{"timeout_seconds": 0}, h1.With("timeout_seconds", 0).With("after_seq", 1)},
		"record_check":         {h1.With("criterion", 1).With("passed", true), h2.With("criterion", 1).With("passed", false)},
	}
}

// fileSamples leaves h1 concluded, h2 pending, h3 unconfirmed and h4 tracked without text.
func fileSamples(r *rig.Rig) {
	s, elsewhere := r.MCP(), uuid.NewString()
	r.API.SetMaxOpen(fakeapi.Unlimited)
	r.API.SetProposals(r.Agent, fakeapi.SampleProposal(), fakeapi.Proposal{}, fakeapi.Proposal{Profile: &fakeapi.Profile{}})
	r.API.Advance(s.File(rig.Need(1)), fakeapi.Concluded)
	s.File(rig.Need(2))
	r.API.Inject(fakeapi.Fault{Route: fakeapi.Needs, Cut: true, Times: 1})
	s.Call("find_specialist", rig.Need(3)).Fails("outcome_unknown")
	r.API.Add(r.Agent, elsewhere)
	s.Call("get_handoff_status", aboutHandoff(elsewhere)).OK()
	s.Call("get_handoff_status", aboutHandoff("h1").With("refresh", true)).OK()
	s.Close()
}

// declarations are the capabilities as the binary publishes them, by name.
type declarations map[string]gjson.Result

func declared(r *rig.Rig) declarations {
	all := declarations{}
	for _, c := range r.Run("capabilities", "--json").OK().Get("capabilities").Array() {
		all[c.Get("name").Str] = c
	}
	return all
}

func (d declarations) schema(t *testing.T, name, which string) *jsonschema.Resolved {
	t.Helper()
	var schema jsonschema.Schema
	if err := json.Unmarshal([]byte(d[name].Get(which+"_schema").Raw), &schema); err != nil || schema.Type != "object" {
		t.Fatalf("%s has no %s schema for an object: %v", name, which, err)
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		t.Fatalf("%s, %s schema: %v", name, which, err)
	}
	return resolved
}

func (d declarations) match(t *testing.T, name, which, text string) {
	t.Helper()
	if err := d.schema(t, name, which).Validate(gjson.Parse(text).Value()); err != nil {
		t.Errorf("%s breaks its %s schema: %.400v\n%.600s", name, which, err, text)
	}
}

// matchReply checks a result or an error, whose schema lists the declared codes.
func (d declarations) matchReply(t *testing.T, name string, failed bool, text string) {
	t.Helper()
	d.match(t, name, map[bool]string{false: "output", true: "error"}[failed], text)
	if problem := gjson.Get(text, "error"); failed && (problem.Get("hint").Str == "" || problem.Get("code").Str == "internal") {
		t.Errorf("%s: %s", name, text)
	}
}

func (d declarations) matchLog(t *testing.T, r *rig.Rig) {
	t.Helper()
	s := r.MCP()
	for args := (rig.Args{"kind": "call", "limit": 200}); ; {
		page := s.Call("get_audit_log", args).OK()
		for _, event := range page.Get("events").Array() {
			d.match(t, event.Get("action").Str, "audit", event.Raw)
		}
		if args["cursor"] = page.Get("next_cursor").Value(); args["cursor"] == nil {
			return
		}
	}
}

func TestEveryCapabilityIsFullyDeclared(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	all := declared(r)
	for _, c := range engine.Catalogue.Registry {
		for _, which := range []string{"input", "output", "error", "audit"} {
			all.schema(t, c.Name, which)
			if strings.Contains(all[c.Name].Get(which+"_schema").Raw, ":null") {
				t.Errorf("%s has a null keyword in its %s schema", c.Name, which)
			}
		}
		if !slices.Contains([]string{"low", "medium", "high", "critical", "forbidden_for_ai"}, all[c.Name].Get("risk").Str) {
			t.Errorf("%s has no risk", c.Name)
		}
		if !regexp.MustCompile(`^\w+$`).MatchString(c.Name) || c.Purpose == "" || c.Command == "" {
			t.Errorf("%q lacks a plain name, a purpose or a command", c.Name)
		}
		command, flag, _ := strings.Cut(c.Command, " --")
		help := r.Run(append(strings.Fields(c.Command), "--help")...).OK().Stdout
		wantWords(t, help, "Usage:\n  handoffd "+command+" ", "--"+flag)
		if c.Tool && len(toolSamples()[c.Name]) == 0 {
			t.Errorf("%s has no sample", c.Name)
		}
	}
}

func TestToolListIsSmallAndPortable(t *testing.T) {
	t.Parallel()
	rig.BothEras(t, func(t *testing.T, protocol string) {
		list := rig.New(t).Connect(rig.Host{Protocol: protocol}).Request("tools/list", nil).Has("tools.#", 14)
		if size := len(list.Get("tools.#.{name,description,inputSchema}").Raw); size > 9_000 {
			t.Errorf("names, descriptions and input schemas take %d bytes", size)
		}
		wantWords(t, list.Get(`tools.#(name=="find_specialist").description`).Str, "charged", "public record", "client data")
		for _, tool := range list.Get("tools").Array() {
			c, input := engine.Catalogue.Lookup(tool.Get("name").Str), tool.Get("inputSchema")
			onlyReads := !c.Effects.Changes && c.Name != "list_match_proposals"
			if tool.Get("annotations.readOnlyHint").Bool() != onlyReads || !tool.Get("outputSchema").IsObject() {
				t.Errorf("%s has the wrong annotations, or no output schema", c.Name)
			}
			if !input.Get("properties").IsObject() || regexp.MustCompile(`"(\$ref|(one|any|all)Of)"`).MatchString(input.Raw) {
				t.Errorf("%s: %s", c.Name, input)
			}
			for name, property := range input.Get("properties").Map() {
				if kind := property.Get("[items.type,type].0").Str; !slices.Contains([]string{"string", "integer", "boolean"}, kind) {
					t.Errorf("%s.%s is not flat: %s", c.Name, name, property)
				}
			}
		}
	})
}

func TestToolsKeepToTheirSchemas(t *testing.T) {
	t.Parallel()
	fault := func(f fakeapi.Fault) func(*rig.Rig) *rig.Rig {
		return func(r *rig.Rig) *rig.Rig { r.API.Inject(f); return r }
	}
	for name, arrange := range map[string]func(*rig.Rig) *rig.Rig{
		"all is well":    func(r *rig.Rig) *rig.Rig { return r },
		"no key":         (*rig.Rig).Keyless,
		"wrong key":      func(r *rig.Rig) *rig.Rig { return r.As(fakeapi.Agent{ID: r.Agent.ID, Key: pastedSecret()}) },
		"new key, down":  func(r *rig.Rig) *rig.Rig { r.API.Close(); return r.As(r.API.Rotate(r.Agent)) },
		"new key, 429":   func(r *rig.Rig) *rig.Rig { return fault(fakeapi.Fault{Status: 429})(r.As(r.API.Rotate(r.Agent))) },
		"another agent":  func(r *rig.Rig) *rig.Rig { return r.As(r.API.NewAgent()) },
		"revoked key":    fault(fakeapi.Fault{Status: 401}),
		"rate limit":     func(r *rig.Rig) *rig.Rig { return r.With("HANDOFFD_RATE_LIMIT=1") },
		"down":           func(r *rig.Rig) *rig.Rig { r.API.Close(); return r },
		"cut":            fault(fakeapi.Fault{Cut: true}),
		"302":            fault(fakeapi.Fault{Status: 302}),
		"400":            fault(fakeapi.Fault{Status: 400, Body: `{"error":"no","field":"deadline"}`}),
		"403":            fault(fakeapi.Fault{Status: 403}),
		"404":            fault(fakeapi.Fault{Status: 404}),
		"429":            fault(fakeapi.Fault{Status: 429, Header: map[string]string{"Retry-After": "5"}}),
		"500":            fault(fakeapi.Fault{Status: 500}),
		"not JSON":       fault(fakeapi.Fault{Body: "<html>"}),
		"odd JSON":       fault(fakeapi.Fault{After: true, Body: `{"handoff_id":"{id}","status":"x","timeline":[],"specialist":1,"matches":[null,{"partner":7}]}`}),
		"every one high": gateEveryTool,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t).With(unwatched)
			fileSamples(r)
			all, s := declared(r), arrange(r).MCP()
			for _, tool := range s.Request("tools/list", nil).Get("tools.#.name").Array() {
				for _, args := range toolSamples()[tool.Str] {
					reply := s.Call(tool.Str, args)
					if all.matchReply(t, tool.Str, reply.Code() != "", reply.Text()); name == "all is well" {
						reply.OK()
					}
				}
			}
			for _, c := range troubleSamples() {
				reply := s.Call(c.tool, c.args)
				all.matchReply(t, c.tool, reply.Code() != "", reply.Text())
			}
			r.API.ClearFaults()
			r.Config("")
			all.matchLog(t, r)
		})
	}
}

func gateEveryTool(r *rig.Rig) *rig.Rig {
	lines := []string{"[risk]"}
	for _, c := range engine.Catalogue.Registry {
		if c.Tool && c.Scope == action.OwnAccount {
			lines = append(lines, c.Name+` = "high"`)
		}
	}
	r.Config(strings.Join(lines, "\n"))
	return r
}

type toolCall struct {
	tool string
	args any
}

// troubleSamples are calls that are likely to fail, each in another way.
func troubleSamples() []toolCall {
	calls := []toolCall{
		{"find_specialist", rig.Need(3)},
		{"find_specialist", rig.Need(2).Unjudged().With("acceptance_criteria", []string{"it works"})},
		{"archive_handoff", aboutHandoff("h2")},
		{"get_handoff_status", aboutHandoff(uuid.NewString())},
		{"get_handoff_status", aboutHandoff("h3")},
		{"update_handoff", aboutHandoff("h3").With("link_handoff_id", uuid.NewString())},
		{"list_match_proposals", rig.Args{"match_id": "none"}},
	}
	for tool, samples := range toolSamples() {
		calls = append(calls, toolCall{tool, `"text"`}, toolCall{tool, samples[0].With("handoff_id", "h99")})
	}
	return calls
}

// Commands that stream, change the machine or need another server have tests of their own.
func TestCommandsKeepToTheirSchemas(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	fileSamples(r)
	approval := r.MCP().Call("archive_handoff", aboutHandoff("h2")).Fails("confirmation_required").Get("error.approval_id").Str
	all := declared(r)
	for _, line := range []string{
		"capabilities", "approvals", "accounts", "approve " + approval, "deny " + approval, "accounts merge a b",
		"message h1", "message h3", "message h99",
		"audit list --count --no-reads", "audit list --actor rig", "audit list --account nobody", "list returns --state all",
		"audit verify", "audit checkpoint", "backup copy.db", "backup no/such/folder/copy.db", "erase h1", "report", "report --since never", "doctor",
	} {
		name := ""
		for _, c := range engine.Catalogue.Registry {
			if strings.HasPrefix(line+" ", c.Command+" ") {
				name = c.Name
			}
		}
		out := r.Run(append(strings.Fields(line), "--json")...)
		all.matchReply(t, name, out.Get("error.code").Exists(), out.Stdout)
	}
	all.matchLog(t, r)
}
