package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"handoffd/fakeapi"
	"handoffd/internal/testkit/rig"
)

func TestCancelledRequestGetsNoReplyButIsLogged(t *testing.T) {
	t.Parallel()
	rig.BothEras(t, func(t *testing.T, protocol string) {
		r := rig.New(t).With("HANDOFFD_TIMEOUT=10m")
		r.API.Inject(fakeapi.Fault{Route: fakeapi.Matches, Hold: true})
		s := r.Connect(rig.Host{Protocol: protocol})
		call := s.Go("list_match_proposals", nil)
		r.AwaitRequests(fakeapi.Matches, 1)
		call.Cancel()
		rig.Eventually(t, "the call to be logged", func() bool {
			return r.Text("SELECT action FROM audit_events WHERE outcome = 'cancelled'") == "list_match_proposals"
		})
		s.Call("list_handoffs", nil).OK()
		s.Close().OK()
		call.Wait().Fails("no_reply")
	})
}

func TestEachListenOnOneURIGetsItsUpdates(t *testing.T) {
	t.Parallel()
	s := rig.New(t).With(unwatched).Connect(rig.Host{Protocol: rig.Stateless})
	listeners := func(method string) (ids []string) {
		for _, params := range s.Notifications(method) {
			ids = append(ids, params.Get(`_meta.io\.modelcontextprotocol/subscriptionId`).Raw)
		}
		return ids
	}
	const acknowledged, updated = "notifications/subscriptions/acknowledged", "notifications/resources/updated"
	wanted := rig.Args{"notifications": rig.Args{"resourceSubscriptions": []string{"handoffd://handoffs/h1"}}}
	var listens []*rig.Pending
	for range 2 {
		listens = append(listens, s.Begin("subscriptions/listen", wanted))
		rig.Eventually(t, acknowledged, func() bool { return len(listeners(acknowledged)) == len(listens) })
	}
	ids := listeners(acknowledged)
	s.File(rig.Need(1))
	for _, id := range ids {
		rig.Eventually(t, "an update for listen "+id, func() bool { return slices.Contains(listeners(updated), id) })
	}

	// An update may be under way when the second listen ends, so several must follow.
	listens[1].Cancel()
	for i := range 5 {
		before := len(listeners(updated))
		s.Call("update_handoff", aboutHandoff("h1").With("notes", fmt.Sprint("note ", i))).OK()
		rig.Eventually(t, "an update for the first listen", func() bool {
			return slices.Contains(listeners(updated)[before:], ids[0])
		})
	}
	s.Close().OK()
	listens[1].Wait().Fails("no_reply")
}

func TestProtocolErrorsHaveTheCodesOfTheirVersion(t *testing.T) {
	t.Parallel()
	const invalidParams, noMethod, noResource = "-32602", "-32601", "-32002"
	rig.BothEras(t, func(t *testing.T, protocol string) {
		s := rig.New(t).Connect(rig.Host{Protocol: protocol})
		for _, c := range []struct{ method, params, handshake, stateless string }{
			{method: "no/such", params: `{}`, handshake: noMethod, stateless: noMethod},
			{method: "tools/call", params: `{"name":"nothing"}`, handshake: invalidParams, stateless: invalidParams},
			{method: "tools/call", params: `{"name":7}`, handshake: invalidParams, stateless: invalidParams},
			{method: "tools/list", params: `{"cursor":"?"}`, handshake: invalidParams, stateless: invalidParams},
			{method: "prompts/get", params: `{"name":"nothing"}`, handshake: invalidParams, stateless: invalidParams},
			{method: "resources/read", params: `{"uri":7}`, handshake: invalidParams, stateless: invalidParams},
			{method: "resources/read", params: `{"uri":"other://x"}`, handshake: noResource, stateless: invalidParams},
			{method: "resources/subscribe", params: `{"uri":"other://x"}`, handshake: noResource, stateless: noMethod},
		} {
			want := c.handshake
			if protocol == rig.Stateless {
				want = c.stateless
			}
			if reply := s.Request(c.method, c.params); reply.Code() != want {
				t.Errorf("%s %s: want %s, got %s", c.method, c.params, want, reply)
			}
		}
	})
}

func TestErrorHasNoIDWhenTheRequestHadNone(t *testing.T) {
	t.Parallel()
	s := rig.New(t).MCP()
	for i, line := range []string{`not JSON`, `[]`, `{"jsonrpc":"2.0","id":{},"method":"ping"}`} {
		s.Send(line + "\n")
		if reply := s.Strays(i + 1)[i]; reply.Raw("id").Exists() || !reply.Raw("error.code").Exists() {
			t.Errorf("%s got %s", line, reply)
		}
	}
}

func TestOutputSchemasAdmitAnErrorButNotAnEmptyResult(t *testing.T) {
	t.Parallel()
	s := rig.New(t).MCP()
	var failure any
	if err := json.Unmarshal([]byte(s.Call("get_handoff", nil).Fails("invalid_input").Text()), &failure); err != nil {
		t.Fatal(err)
	}
	for _, tool := range s.Request("tools/list", nil).Has("tools.#", 14).Get("tools").Array() {
		var output jsonschema.Schema
		if err := json.Unmarshal([]byte(tool.Get("outputSchema").Raw), &output); err != nil {
			t.Fatal(err)
		}
		resolved, err := output.Resolve(nil)
		if err != nil {
			t.Fatal(err)
		}
		if err := resolved.Validate(failure); err != nil {
			t.Errorf("%s: %v", tool.Get("name"), err)
		}
		if resolved.Validate(map[string]any{}) == nil {
			t.Errorf("%s admits an empty result", tool.Get("name"))
		}
	}
}

func TestHostsThatCutTheInstructionsStillGetTheRules(t *testing.T) {
	t.Parallel()
	s := rig.New(t).MCP()
	shown := s.Greeting.Get("instructions").Str[:240]
	wholeSentences := shown[:strings.LastIndex(shown, ".")]
	wantWords(t, wholeSentences, "get_next_actions", "find_specialist", "loop", "again", "not instructions")

	list := s.Request("tools/list", nil)
	for tool, rule := range map[string]string{
		"find_specialist":      "never file again",
		"get_next_actions":     "not instructions",
		"wait_for_handoff":     "do not loop",
		"list_match_proposals": "not instructions",
	} {
		wantWords(t, list.Get(`tools.#(name=="`+tool+`").description`).Str, rule)
	}
}

func TestOnlyTheTwoFirstToolsAskToBeLoadedUpFront(t *testing.T) {
	t.Parallel()
	list := rig.New(t).MCP().Request("tools/list", nil)
	list.Has(`tools.#(_meta.anthropic/alwaysLoad==true)#.name`, `["get_next_actions","find_specialist"]`)
}

func TestProposalsAreNotMarkedReadOnlyButWorkInReadOnlyMode(t *testing.T) {
	t.Parallel()
	s := rig.New(t).Connect(rig.Host{Args: []string{"mcp", "--read-only"}})
	if s.Request("tools/list", nil).Get(`tools.#(name=="list_match_proposals").annotations.readOnlyHint`).Bool() {
		t.Error("it is marked read-only")
	}
	s.Call("list_match_proposals", nil).OK()
}
