package e2e

import (
	"fmt"
	"strings"
	"testing"

	"handoffd/fakeapi"
	"handoffd/internal/action"
	"handoffd/internal/engine"
	"handoffd/internal/testkit/rig"
)

// tenancyProbes are the calls with which an account tries to learn of another's
// h1, whose UUID is id. Every capability that an agent can reach needs some.
func tenancyProbes(id string, need rig.Args) map[string][]rig.Args {
	about := func(extra rig.Args) []rig.Args {
		return []rig.Args{extra.With("handoff_id", "h1"), extra.With("handoff_id", id), extra.With("handoff_id", "h3")}
	}
	dryRun := need.Unjudged().With("dry_run", true)
	return map[string][]rig.Args{
		"get_next_actions":     {{}},
		"find_specialist":      {dryRun, dryRun.With("domain_hint", "reworded"), distinctFrom(dryRun, "h3")},
		"get_handoff_status":   about(rig.Args{}),
		"list_match_proposals": {{}},
		"list_handoffs":        {{}, {"label": "private"}, {"project": "/src"}, {"state": "draft"}, {"archived": true}, {"state": "all", "query": "private"}, {"account": "environment"}},
		"search_handoffs":      {{"query": "private"}, {"query": need["gap_summary"]}},
		"get_handoff":          about(rig.Args{}),
		"update_handoff":       append(about(rig.Args{"notes": "mine"}), rig.Args{"handoff_id": "h3", "link_handoff_id": id}),
		"archive_handoff":      about(rig.Args{"restore": true}),
		"get_message":          about(rig.Args{}),
		"record_message":       about(rig.Args{}),
		"get_related":          about(rig.Args{}),
		"get_audit_log":        append(about(rig.Args{}), rig.Args{"limit": 200}, rig.Args{"kind": "need_sending"}, rig.Args{"action": "update_handoff"}, rig.Args{"count": true}, rig.Args{"account": "environment"}),
		"get_permissions":      {{}},
		"wait_for_handoff":     append(about(rig.Args{"timeout_seconds": 0}), rig.Args{"timeout_seconds": 0, "after_seq": 1}),
		"record_check":         about(rig.Args{"criterion": 1, "passed": true}),
		"list_capabilities":    {{}},
	}
}

func TestNoCapabilityShowsAnotherAccount(t *testing.T) {
	t.Parallel()
	const secret = "theirsalone"
	r := rig.New(t)
	need := rig.Need(1)
	theirs := r.Connect(rig.Host{Name: secret})
	id := theirs.File(need.With("notes", "private "+secret).With("project", "/src/"+secret))
	theirs.Call("update_handoff", rig.Args{"handoff_id": "h1", "labels": []string{"private", secret}}).OK()
	r.API.Advance(id, fakeapi.Delivered)
	r.API.Edit(id, func(h *fakeapi.Handoff) { h.Verdict = secret })
	theirs.Call("get_handoff_status", rig.Args{"handoff_id": id, "refresh": true}).OK()
	second := theirs.File(rig.Need(2).With("notes", secret))
	approval := theirs.Call("archive_handoff", rig.Args{"handoff_id": "h2"}).Get("error.approval_id").Str
	match := r.API.SetProposals(r.Agent, fakeapi.Proposal{Angle: secret})[0].ID
	theirs.Call("list_match_proposals", nil).OK()
	private := []string{secret, second, approval, r.Agent.ID, r.Text("SELECT id FROM accounts"), `"ref":"h1"`, `"ref":"h2"`}

	me := r.As(r.API.NewAgent())
	mine := me.MCP()
	mine.Subscribe("handoffd://handoffs/h2")
	mine.Subscribe("handoffd://handoffs/h3")
	mine.Call("find_specialist", need.With("dry_run", true)).OK().Has("dry_run.outcome", "confirmation_required")
	own := mine.Call("find_specialist", reworded(need)).OK().Has("tracking.ref", "h3").Has("tracking.unread", 0).Get("handoff_id").Str
	check := func(what any, text string) {
		t.Helper()
		for _, p := range private {
			if strings.Contains(text, p) {
				t.Errorf("%v shows %s: %s", what, p, text)
			}
		}
	}

	probes := tenancyProbes(id, need)
	for _, c := range engine.Catalogue.Registry {
		if c.Risk != "forbidden_for_ai" && probes[c.Name] == nil {
			t.Errorf("%s has no probe", c.Name)
		}
		for _, args := range probes[c.Name] {
			out := me.Run(callAsCommand(c, args)...)
			if check(c.Command, out.Stdout+out.Stderr); out.Exit == 2 {
				t.Errorf("%s %v: %s", c.Command, args, out.Stderr)
			}
			if !c.Tool {
				continue
			}
			got := mine.Call(c.Name, args)
			check(c.Name, got.Text())
			if args["handoff_id"] == "h1" {
				if none := mine.Call(c.Name, args.With("handoff_id", "h9")); strings.ReplaceAll(none.Text(), "h9", "h1") != got.Fails("not_found").Text() {
					t.Errorf("%s tells another's handoff from none:\n%s\n%s", c.Name, got, none)
				}
			}
		}
	}

	listed := append(mine.Request("resources/list", nil).Get("resources.#.uri").Array(), mine.Request("resources/templates/list", nil).Get("resourceTemplates.#.uriTemplate").Array()...)
	for _, uri := range listed {
		for _, value := range []string{"h1", id, match, "h3"} {
			check(uri, mine.Read(strings.Replace(uri.Str, "{id}", value, 1)).Text())
		}
		values := mine.Request("completion/complete", rig.Args{"ref": rig.Args{"type": "ref/resource", "uri": uri.Str}, "argument": rig.Args{"name": "id", "value": ""}}).Get("completion.values").Raw
		if values != "[]" && values != `["h3"]` {
			t.Errorf("%s completes to %s", uri, values)
		}
	}
	if out := me.Run("__complete", "show", "").Stdout; strings.Contains(out, "h1\t") || !strings.Contains(out, "h3\t") {
		t.Errorf("the shell completes to %s", out)
	}

	const updated = "notifications/resources/updated"
	r.API.Advance(second, fakeapi.Routed)
	theirs.Call("get_handoff_status", rig.Args{"handoff_id": second, "refresh": true}).OK()
	mine.Subscribe("handoffd://handoffs/" + own + "/timeline")
	mine.Call("update_handoff", rig.Args{"handoff_id": "h3", "notes": "last"}).OK()
	rig.Eventually(t, "my own update", func() bool { return strings.Contains(fmt.Sprint(mine.Notifications(updated)), "/timeline") })
	if all := fmt.Sprint(mine.Notifications(updated)); strings.Contains(all, "handoffs/h2") {
		t.Errorf("notified of %s", all)
	}
	theirs.Call("get_handoff", rig.Args{"handoff_id": "h1"}).Has("notes", "private "+secret).Has("checks.#", 0)
	check("the same need", mine.Call("find_specialist", need).Fails("confirmation_required").Text())
	check("its draft", mine.Call("get_handoff", aboutHandoff("h4")).OK().Text()+mine.Call("get_next_actions", nil).OK().Text())
	me.Terminal("show", "h1").Wait().OK() // a person sees all
}

// callAsCommand spells a call as a command line.
func callAsCommand(c *action.Capability, args rig.Args) []string {
	line := append(strings.Fields(c.Command), "--json")
	for name, value := range args {
		if list, ok := value.([]string); ok {
			value = list[0]
		}
		if name == "handoff_id" || name == "query" {
			line = append(line, fmt.Sprint(value))
		} else {
			line = append(line, fmt.Sprintf("--%s=%v", name, value))
		}
	}
	return line
}
