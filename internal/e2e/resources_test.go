package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"handoffd/fakeapi"
	"handoffd/internal/testkit/rig"
)

func TestResourcesReadLocalStateOnly(t *testing.T) {
	t.Parallel()
	rig.BothEras(t, func(t *testing.T, protocol string) {
		r := rig.New(t).With(unwatched, "HANDOFFD_MAX_AGE=0s")
		s := r.Connect(rig.Host{Protocol: protocol})
		id, match := s.File(rig.Need(1)), r.API.SetProposals(r.Agent, fakeapi.SampleProposal())[0].ID
		s.Read("handoffd://proposals").Has("proposals", "[]").Has("checked_at", nil)
		s.Call("list_match_proposals", nil).OK()
		s.Request("resources/list", nil).Has("resources.#", 4)
		s.Request("resources/templates/list", nil).Has("resourceTemplates.#", 4)
		for _, c := range [][3]string{
			{"next-actions", "actions.0.handoff_id", id},
			{"handoffs", "handoffs.0.handoff_id", id},
			{"handoffs/H1", "handoff_id", id},
			{"handoffs/" + id + "/timeline", "history.#.kind", `["need_sending","need_filed"]`},
			{"proposals", "proposals.0.match_id", match},
			{"proposals/" + match, "proposals.0.match_id", match},
			{"capabilities", `capabilities.#(name=="find_specialist").risk`, "medium"},
		} {
			read := s.Read("handoffd://"+c[0]).OK().Has(c[1], c[2])
			if read.Raw("result.contents.0.mimeType").Str != "application/json" || read.Raw("result.cacheScope").Str == "public" {
				t.Errorf("%s: %.300s", c[0], read)
			}
		}
		notFound := map[string]string{rig.Handshake: "-32002", rig.Stateless: "-32602"}[protocol]
		for _, missing := range []string{"handoffs/h2", "handoffs/h1/notes", "proposals/" + id, "handoffs/"} {
			s.Read("handoffd://" + missing).Fails(notFound)
		}
		for _, c := range [][3]string{{"handoffs/{id}", "H", "h1"}, {"handoffs/{id}/timeline", id[:4], id}, {"proposals/{id}", "", match}} {
			s.Request("completion/complete", rig.Args{
				"ref": rig.Args{"type": "ref/resource", "uri": "handoffd://" + c[0]}, "argument": rig.Args{"name": "id", "value": c[1]},
			}).Has("completion.values", `["`+c[2]+`"]`)
		}
		if n := r.API.Count(fakeapi.Match{}); n != 2 {
			t.Errorf("%d requests, want only the two tools'", n)
		}
	})
}

func TestAnotherProcessWakesSubscribersAndWaiters(t *testing.T) {
	t.Parallel()
	rig.BothEras(t, func(t *testing.T, protocol string) {
		r := rig.New(t).With(unwatched)
		s := r.Connect(rig.Host{Protocol: protocol})
		id := s.File(rig.Need(1))
		s.File(rig.Need(2))
		quiet := s.Call("wait_for_handoff", rig.Args{"timeout_seconds": 0}).Has("changed", false)
		uris := []string{"handoffd://handoffs/H1", "handoffd://handoffs/" + id + "/timeline", "handoffd://handoffs", "handoffd://next-actions", "handoffd://proposals"}
		for _, uri := range append(uris, "handoffd://handoffs/h2") {
			s.Subscribe(uri)
		}
		other := s.Go("wait_for_handoff", aboutHandoff("h2").With("timeout_seconds", 1))
		waiting := s.Go("wait_for_handoff", aboutHandoff(id).With("after_seq", quiet.Get("seq").Int()))

		r.API.Advance(id, fakeapi.Routed)
		r.API.SetProposals(r.Agent, fakeapi.SampleProposal())
		r.Run("poll").OK()
		r.Run("proposals", "--refresh").OK()
		waiting.Wait().Has("changed", true).Has("handoff.state", "routed").Has("handoff.unread", true)
		other.Wait().Has("changed", false)
		missed := s.Call("wait_for_handoff", rig.Args{"after_seq": quiet.Get("seq").Int()}).Has("events.#.kind", `["routed"]`)
		s.Call("wait_for_handoff", rig.Args{"after_seq": missed.Get("seq").Int(), "timeout_seconds": 0}).Has("changed", false)
		updated := func(uri string) bool {
			return slices.ContainsFunc(s.Notifications("notifications/resources/updated"), func(n gjson.Result) bool { return n.Get("uri").Str == uri })
		}
		for _, uri := range uris {
			rig.Eventually(t, "an update of "+uri, func() bool { return updated(uri) })
		}
		if updated("handoffd://handoffs/h2") {
			t.Error("h2 was said to have changed")
		}
	})
}

func TestPromptsNameTheirToolsAndThePerson(t *testing.T) {
	t.Parallel()
	rig.BothEras(t, func(t *testing.T, protocol string) {
		s := rig.New(t).Connect(rig.Host{Protocol: protocol})
		s.Request("prompts/list", nil).Has("prompts.#", 3)
		for name, tools := range map[string][]string{
			"escalate_blocker": {"search_handoffs", "dry_run", "find_specialist"},
			"resume_handoffs":  {"get_next_actions", "update_handoff"},
			"verify_delivery":  {"get_handoff", "record_check"},
		} {
			wantWords(t, s.Request("prompts/get", rig.Args{"name": name}).OK().Get("messages.0.content.text").Str, append(tools, "person")...)
		}
	})
}

func TestCapabilitiesAreASmallIndexAndEachIsOneReadAway(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	all := declared(r)
	s := r.MCP()
	index := s.Read("handoffd://capabilities").OK()
	if text := index.Text(); len(text) > 10_000 || strings.Contains(text, "_schema") {
		t.Errorf("the index takes %d bytes: %.300s", len(text), text)
	}
	for _, tool := range s.Request("tools/list", nil).Get("tools.#.name").Array() {
		index.Has(`capabilities.#(name=="`+tool.Str+`").risk`, all[tool.Str].Get("risk"))
	}
	for _, name := range index.Get("capabilities.#.name").Array() {
		one := s.Read("handoffd://capabilities/"+name.Str).OK().Has("capabilities.#", 1)
		for _, schema := range []string{"input_schema", "output_schema", "error_schema", "audit_schema"} {
			one.Has("capabilities.0."+schema, all[name.Str].Get(schema+"|@ugly").Raw)
		}
	}
	s.Read("handoffd://capabilities/nothing").Fails("-32002")
}
