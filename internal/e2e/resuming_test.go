package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"handoffd/fakeapi"
	"handoffd/internal/testkit/rig"
)

func TestNewProcessPicksUpADelivery(t *testing.T) {
	t.Parallel()
	r := rig.New(t).With("HANDOFFD_MAX_AGE=0s") // as if hours had passed
	first, need := r.MCP(), rig.Need(1).With("acceptance_criteria", []string{"it answers 200", "it is fast"})
	id := first.File(need.With("notes", "replay: make smoke"))
	first.Close().OK()
	r.API.Advance(id, fakeapi.Delivered)

	s := r.MCP()
	next := s.Call("get_next_actions", nil).Has("actions.0.handoff_id", id).Has("actions.0.reason", "delivered").Has("actions.0.turn", "agent").
		Has("actions.0.gap_summary", need["gap_summary"]).Has("actions.0.notes", "replay: make smoke").Has("actions.0.deadline", need["deadline"]).
		Has("actions.0.acceptance_criteria.1", "it is fast").Has("watcher.daemon", false).Has("unread", 1)
	wantWords(t, next.Get("actions.0.why").Str, "deliverable", "eplay", "record_check")
	for _, tool := range []string{"record_check", "record_check"} { // do just as it says
		call := s.Call("get_next_actions", nil).Has("actions.0.call.tool", tool).Get("actions.0.call")
		var args rig.Args
		_ = json.Unmarshal([]byte(call.Get("arguments").Raw), &args)
		for _, name := range call.Get("fill").Array() {
			args[name.Str] = rig.Args{"passed": true, "evidence": "200 OK"}[name.Str]
		}
		s.Call(tool, args).OK()
	}
	s.Call("update_handoff", aboutHandoff(id).With("acknowledged", true)).OK()
	s.Call("get_next_actions", nil).Has("unread", 0).Has("actions.0.turn", "person").Has("actions.#.call", "[]")
	s.Call("get_handoff", aboutHandoff(id)).Has("checks.#.criterion", "[1,2]").Has("checks.1.evidence", "200 OK")

	end := r.API.Advance(id, fakeapi.Concluded)
	s.Call("get_next_actions", nil).Has("actions.0.reason", "unread").Has("actions.0.verdict", end.Verdict)
	s.Call("update_handoff", aboutHandoff(id).With("acknowledged", true)).OK()
	s.Call("get_next_actions", nil).Has("actions", "[]").Has("more", 0)
}

func TestNextActionsComeMostUrgentFirst(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.API.SetMaxOpen(fakeapi.Unlimited)
	s := r.MCP()
	for n := range 12 {
		s.File(rig.Need(n))
	}
	s.File(rig.Need(13).With("deadline", "1h"))
	r.API.Advance(s.File(rig.Need(14).Regardless()), fakeapi.Routed)
	r.API.Advance(s.File(rig.Need(15).Regardless()), fakeapi.Delivered)
	r.API.Inject(fakeapi.Fault{Route: fakeapi.Needs, Cut: true})
	s.Call("find_specialist", rig.Need(16).Regardless()).Fails("outcome_unknown")
	s.Call("archive_handoff", aboutHandoff("h1")).Fails("confirmation_required")
	r.Run("poll").OK()
	s.Call("get_next_actions", rig.Args{"limit": 5}).Has("actions.#.ref", `["h16","h15","h1","h14","h13"]`).Has("more", 11).
		Has("actions.#.reason", `["unconfirmed","delivered","awaiting_approval","unread","waiting"]`).
		Has("actions.#.turn", `["person","agent","person","specialist","service"]`)
	s.Call("get_next_actions", nil).Has("actions.#", 10).Has("more", 6)
	r.Start("daemon")
	rig.Eventually(t, "the daemon to be reported", func() bool { return s.Call("get_next_actions", nil).Get("watcher.daemon").Bool() })
}

func TestUpdatingAndArchiving(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s, h1 := r.MCP(), aboutHandoff("h1")
	r.API.Advance(s.File(rig.Need(1).With("notes", "old")), fakeapi.Concluded)
	r.Run("poll").OK()
	change := h1.With("replace_notes", "  new\n\tnotes\n").With("labels", []string{"auth", "Urgent"})
	s.Call("update_handoff", change).Has("changed.#", 2)
	s.Call("update_handoff", change).Has("changed", "[]")
	s.Call("update_handoff", h1.With("notes", nil).With("labels", nil).With("acknowledged", false)).OK()
	s.Call("get_handoff", h1).Has("notes", change["replace_notes"]).Has("labels.#", 2).Has("unread", true)
	s.Call("list_handoffs", rig.Args{"label": "URGENT"}).Has("handoffs.#", 1)
	s.Call("search_handoffs", rig.Args{"query": "old"}).Has("handoffs", "[]")
	s.Call("update_handoff", h1.With("replace_notes", "").With("labels", "[]")).Has("labels", "[]")
	s.Call("get_handoff", h1).Has("notes", nil)

	wantWords(t, strings.ToLower(s.Call("archive_handoff", h1).Has("archived", true).Has("state", "concluded").Text()), "cancel")
	s.Call("list_handoffs", nil).Has("handoffs", "[]")
	s.Call("list_handoffs", rig.Args{"archived": true}).Has("handoffs.#", 1)
	s.Call("get_next_actions", nil).Has("actions", "[]").Has("unread", 0).Has("more", 0)
	s.Call("archive_handoff", h1.With("restore", true)).Has("archived", false)
	s.Call("get_next_actions", nil).Has("actions.#", 1).Has("unread", 1)
}

func TestSearchTakesAnyText(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := r.MCP()
	s.File(rig.Need(1).With("gap_summary", "L’échange du jeton d'accès échoue au cœur de Straße").With("domain_hint", "api-auth"))
	s.File(rig.Need(2).With("acceptance_criteria", []string{"GET /v2/orders?page=2 is NOT empty"}).With("notes", "see client_id in 認証エラー and Ошибка"))
	r.API.Edit(s.File(rig.Need(3)), func(h *fakeapi.Handoff) { h.Status, h.Verdict = "completed", "Clock skew, fixed" })
	r.Run("poll").OK()
	for want, queries := range map[string][]string{
		`["h1"]`: {"ECHANGE", "e\u0301choue", "d’accès", "l'echange jeton", "acces", "coeur", "api-auth", `"jeton`, "jeton*", "(jeton)", "-jeton", "jeton\x00"},
		`["h2"]`: {"/v2/orders?page=2", "NOT", "client_id", "ошибка", "認証エラー", "エラー"},
		`["h3"]`: {"skew:", "fixed clock"},
		`[]`:     {"jeton OR skew", "NEAR(a b)", "notes:x", `"`, "*", "'; DROP TABLE handoffs --", "%", "🙂", strings.Repeat("word ", 5000)},
	} {
		for _, query := range queries {
			if got := s.Call("search_handoffs", rig.Args{"query": query}); got.Get("handoffs.#.ref").Raw != want {
				t.Errorf("%.40q found %.300s, want %s", query, got.Text(), want)
			}
		}
	}
	s.Call("search_handoffs", rig.Args{"query": ""}).OK()
}

func TestRelatedFindsPastVerdicts(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s, specialist := r.MCP(), r.API.NewAgent()
	past := r.API.Advance(s.File(rig.Need(1).With("gap_summary", "The webhook signature check fails for refunds")), fakeapi.Concluded)
	r.API.Route(s.File(rig.Need(2)), specialist)
	r.API.Route(s.File(needAbout("Webhook signature check fails for every order").Distinct()), specialist)
	proposals := r.API.SetProposals(r.Agent, fakeapi.Proposal{}, fakeapi.Proposal{PartnerID: specialist.ID})
	r.Run("poll").OK()
	s.Call("list_match_proposals", nil).OK()
	s.Call("get_related", aboutHandoff("h3")).Has("similar.#.ref", `["h1"]`).Has("similar.0.verdict", past.Verdict).
		Has("same_specialist.#.ref", `["h2"]`).Has("proposals.#.match_id", `["`+proposals[1].ID+`"]`)
}

func TestPagesAndFiltersAgreeWithSQL(t *testing.T) {
	t.Parallel()
	r := rig.New(t).With(unwatched)
	r.API.SetMaxOpen(fakeapi.Unlimited)
	hosts := []*rig.Session{r.Connect(rig.Host{Name: "Ann"}), r.Connect(rig.Host{Name: "Bob"})}
	for n := range 45 {
		r.API.Advance(hosts[n%2].File(rig.Need(n).Regardless().With("project", fmt.Sprint("p", n%3))), fakeapi.Stage(n%5))
		for i := range 6 {
			hosts[i%2].Call("get_handoff", aboutHandoff(fmt.Sprint("h", (n*7+i)%50+1)))
		}
	}
	r.Run("poll").OK()
	from, to := r.Text("SELECT at FROM audit_events WHERE seq = 100"), r.Text("SELECT at FROM audit_events WHERE seq = 300")
	for _, c := range []struct {
		tool  string
		args  rig.Args
		where string
	}{
		{"list_handoffs", rig.Args{}, "1"},
		{"list_handoffs", rig.Args{"state": "open", "limit": 7}, "state != 'concluded'"},
		{"list_handoffs", rig.Args{"state": "routed", "project": "p1", "limit": 1}, "state = 'routed' AND project = 'p1'"},
		{"list_handoffs", rig.Args{"project": "p%"}, "0"},
		{"list_handoffs", rig.Args{"overdue": false, "limit": 45}, "1"},
		{"search_handoffs", rig.Args{"query": "returns", "limit": 11}, "1"},
		{"get_audit_log", rig.Args{"limit": 200}, "1"},
		{"get_audit_log", rig.Args{"handoff_id": r.API.Handoffs()[3].ID, "limit": 3}, "ref = 'h4'"},
		{"get_audit_log", rig.Args{"handoff_id": "H4", "kind": "Call"}, "ref = 'h4' AND kind = 'call'"},
		{"get_audit_log", rig.Args{"kind": "delivered"}, "kind = 'delivered'"},
		{"get_audit_log", rig.Args{"action": "get_handoff", "actor": "bob", "outcome": "not_found"}, "action = 'get_handoff' AND actor = 'Bob' AND outcome = 'not_found'"},
		{"get_audit_log", rig.Args{"outcome": "OK", "since": from, "until": to}, "outcome = 'ok' AND at BETWEEN '" + from + "' AND '" + to + "'"},
		{"get_audit_log", rig.Args{"kind": "need_filed", "since": "1d", "until": to[:10]}, "kind = 'need_filed' AND at < '" + to[:10] + "U'"},
		{"get_audit_log", rig.Args{"until": "2020-01"}, "0"},
	} {
		path, query := "handoffs.#.ref", "SELECT ref FROM handoffs WHERE "+c.where+" ORDER BY substr(ref, 2) + 0 DESC"
		if c.tool == "get_audit_log" {
			path, query = "events.#.seq", "SELECT seq FROM audit_events WHERE "+c.where+" ORDER BY seq DESC"
		}
		var got []string
		want := r.Strings(query)
		for args := c.args; ; {
			page := hosts[0].Call(c.tool, args).OK()
			for _, item := range page.Get(path).Array() {
				got = append(got, item.String())
			}
			if args = args.With("cursor", page.Get("next_cursor").Value()); args["cursor"] == nil || len(got) > len(want) {
				break
			}
		}
		if !slices.Equal(got, want) || len(want) == 0 && c.where != "0" {
			t.Errorf("%s %v\n got %v\nwant %v", c.tool, c.args, got, want)
		}
	}
}
