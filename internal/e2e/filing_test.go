package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/tidwall/gjson"

	"handoffd/fakeapi"
	"handoffd/internal/testkit/rig"
)

// wantRows fails the test unless a query's rows, joined by spaces, are these.
func wantRows(t *testing.T, r *rig.Rig, query, want string) {
	t.Helper()
	if got := strings.Join(r.Strings(query), " "); got != want {
		t.Errorf("%s\n got %s\nwant %s", query, got, want)
	}
}

// wantPosts fails the test unless the service has had this many filings.
func wantPosts(t *testing.T, r *rig.Rig, want int) {
	t.Helper()
	if got := len(r.API.Posts()); got != want {
		t.Errorf("%d POSTs, want %d", got, want)
	}
}

// wantWords fails the test unless text has each of the parts.
func wantWords(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in %.3000s", part, text)
		}
	}
}

func aboutHandoff(id string) rig.Args { return rig.Args{"handoff_id": id} }

const changesOfH1 = "SELECT kind FROM audit_events WHERE ref = 'h1' AND kind != 'call' ORDER BY seq"

// awaitFiled waits until the only need has this id, which a sender may store after its caller has gone.
func awaitFiled(t *testing.T, r *rig.Rig, id string) {
	t.Helper()
	rig.Eventually(t, "the id to be stored", func() bool {
		return r.Text("SELECT handoff_id, state FROM handoffs") == id+"|pending"
	})
}

func TestFilingSendsOnlyTheServicesFields(t *testing.T) {
	t.Parallel()
	rig.BothEras(t, func(t *testing.T, protocol string) {
		r, need := rig.New(t), rig.Need(1).With("domain_hint", "api-auth")
		s := r.Connect(rig.Host{Protocol: protocol, Name: "some-host"})
		filed := s.Call("find_specialist", need.With("notes", "for later").With("project", "shop")).OK()
		filed.Has("handoff_id", r.API.Handoffs()[0].ID).Has("status", "pending").Has("warnings", "[]").
			Has("tracking.ref", "h1").Has("tracking.state", "pending").Has("tracking.deadline", need["deadline"]).Has("tracking.duplicate", false)
		if got := filed.Raw("result.structuredContent").Raw; got != filed.Text() {
			t.Errorf("structuredContent is %s, text %s", got, filed.Text())
		}
		body := r.API.Posts()[0]
		if sent := gjson.Parse(body).Map(); len(sent) != 4 || sent["gap_summary"].Str != need["gap_summary"] || sent["deadline"].Str != need["deadline"] {
			t.Errorf("sent %s", body)
		}
		wantWords(t, r.Text("SELECT detail FROM audit_events WHERE kind = 'need_sending'"), body)
		wantRows(t, r, changesOfH1, "need_sending need_filed")
		wantRows(t, r, "SELECT action, actor, via, ref, risk, outcome FROM audit_events WHERE kind = 'call'", "find_specialist|some-host|mcp|h1|medium|ok")
	})
}

func TestLostAnswerIsNeverFollowedByASecondPost(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]fakeapi.Fault{
		"time-out":       {Hold: true},
		"cut connection": {Cut: true},
		"5xx":            {Status: 503, Body: `{"error":"down"}`},
		"2xx without id": {Status: 201, Body: `{"status":"pending"}`},
		"2xx not JSON":   {Status: 200, Body: `<html>`},
		"endless reply":  {Status: 201, Body: `{`, Endless: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t).With("HANDOFFD_TIMEOUT=1s")
			fault.Route, fault.After, fault.Times = fakeapi.Needs, true, 1
			r.API.Inject(fault)
			failed := r.MCP().Call("find_specialist", rig.Need(1)).Fails("outcome_unknown").Has("error.ref", "h1")
			if failed.Raw("result.structuredContent").Exists() {
				t.Errorf("an error has structuredContent: %s", failed)
			}
			next := r.MCP()
			next.Call("find_specialist", rig.Need(1)).Fails("outcome_unknown").Has("error.ref", "h1")
			next.Call("get_next_actions", nil).Has("actions.0.reason", "unconfirmed").Has("actions.0.turn", "person").Has("unread", 1)
			r.Run("poll").OK()
			wantRows(t, r, changesOfH1, "need_sending need_unconfirmed")
			wantPosts(t, r, 1)
		})
	}
}

func TestKillWhileFilingLosesNoID(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	release := r.API.Inject(fakeapi.Fault{Route: fakeapi.Needs, After: true, Hold: true})
	s := r.MCP()
	s.Go("find_specialist", rig.Need(1))
	r.AwaitRequests(fakeapi.Needs, 1)
	s.Kill()
	release()
	r.MCP().Call("find_specialist", rig.Need(1)).OK().Has("handoff_id", r.API.Handoffs()[0].ID).Has("tracking.duplicate", true)
	wantRows(t, r, "SELECT count(*) FROM (SELECT DISTINCT action, actor, via, session, account, risk FROM audit_events "+
		"WHERE kind IN ('need_sending', 'need_filed'))", "1")
	wantPosts(t, r, 1)
}

func TestRefusalThatNoCallerHeardIsUnread(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	release := r.API.Inject(fakeapi.Fault{Route: fakeapi.Needs, Hold: true, Status: 400})
	s := r.MCP()
	s.Go("find_specialist", rig.Need(1))
	r.AwaitRequests(fakeapi.Needs, 1)
	s.Kill()
	next := r.MCP()
	release()
	rig.Eventually(t, "the refusal", func() bool { return r.Text("SELECT state FROM handoffs") == "rejected" })
	next.Call("get_next_actions", nil).Has("unread", 1).Has("actions.0.ref", "h1")
}

func TestNeedThatWasNotSentCanBeSentAgain(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := r.MCP()
	r.API.Close()
	s.Call("find_specialist", rig.Need(1)).Fails("service_unavailable").Has("error.state", "not_sent").Has("error.ref", "h1")
	wantRows(t, r, changesOfH1, "need_sending need_not_sent")
	if err := r.API.Reopen(); err != nil {
		t.Fatal(err)
	}
	s.Call("find_specialist", rig.Need(1)).OK().Has("tracking.duplicate", false)
	wantPosts(t, r, 1)
}

func TestRejectedNeedCanBeSentAgain(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := r.MCP()
	for i, c := range []struct {
		status     int
		body, code string
	}{
		{400, `{"error":"too vague","field":"gap_summary"}`, "service_rejected"},
		{403, `{"error":"too vague"}`, "permission_denied"},
		{429, `{"error":"too vague","max_open_needs":5}`, "service_rejected"},
		{429, `{"error":"too vague"}`, "rate_limited"},
		{307, `{"error":"too vague"}`, "service_rejected"},
		{401, `{"error":"too vague"}`, "unauthorized"},
	} {
		r.API.Inject(fakeapi.Fault{Route: fakeapi.Needs, Times: 1, Status: c.status, Body: c.body, Header: map[string]string{"Location": r.API.URL() + "/needs"}})
		refused := s.Call("find_specialist", rig.Need(1)).Fails(c.code).Has("error.state", "rejected").Has("error.http_status", c.status)
		wantWords(t, refused.Get("error.route").Str, "/needs")
		wantPosts(t, r, i+1)
	}
	s.File(rig.Need(1))
}

func TestSixthOpenNeedIsLeftToTheService(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := r.MCP()
	for n := range 5 {
		s.File(rig.Need(n))
	}
	s.Call("find_specialist", rig.Need(5)).Fails("service_rejected").Has("error.max_open_needs", 5)
	r.API.SetMaxOpen(6)
	s.File(rig.Need(5))
}

func TestIDIsKeptWhenNobodyWaitsForIt(t *testing.T) {
	t.Parallel()
	for name, leave := range map[string]func(*rig.Session, *rig.Pending){
		"cancelled":    func(s *rig.Session, call *rig.Pending) { call.Cancel(); s.Call("list_handoffs", nil).OK() },
		"stdin closed": func(s *rig.Session, _ *rig.Pending) { s.CloseStdin() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			release := r.API.Inject(fakeapi.Fault{Route: fakeapi.Needs, After: true, Hold: true})
			s := r.MCP()
			call := s.Go("find_specialist", rig.Need(1))
			r.AwaitRequests(fakeapi.Needs, 1)
			leave(s, call)
			s.Close().OK()
			release()
			awaitFiled(t, r, r.API.Handoffs()[0].ID)
			wantRows(t, r, "SELECT count(*) FROM audit_events WHERE kind = 'call' AND action = 'find_specialist'", "1")
		})
	}
}

func TestIDIsKeptHoweverOddTheReply(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := r.MCP()
	for i, body := range []string{
		`{"handoff_id":"{id}"}`,
		`{"handoff_id":"{id}","status":7,"detected_at":"soon","next_step":{},"warnings":"none"}`,
		`{"handoff_id":"{id}","status":"pend`,
		"\ufeff" + `{"handoff_id":"{id}","status":"queued"}`,
	} {
		r.API.Inject(fakeapi.Fault{Route: fakeapi.Needs, After: true, Times: 1, Status: 201, Body: body})
		if got := s.Call("find_specialist", rig.Need(i)); got.Get("handoff_id").Str != r.API.Handoffs()[i].ID {
			t.Errorf("the reply %s gave %s", body, got.Text())
		}
	}
}

func TestDryRunShowsTheBodyAndSendsNothing(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s, need := r.MCP(), rig.Need(1).With("gap_summary", "login <fails> & DB_PASSWORD="+pastedSecret()+" is set")
	dry := s.Call("find_specialist", need.With("dry_run", true)).OK().Has("handoff_id", nil).Has("dry_run.duplicate", nil)
	wantWords(t, dry.Get("warnings").Raw, "gap_summary")
	wantRows(t, r, "SELECT count(*) FROM handoffs", "0")
	wantPosts(t, r, 0)
	s.File(need)
	dry.Has("dry_run.body", r.API.Posts()[0])
	s.Call("find_specialist", need.With("dry_run", true)).OK().Has("dry_run.outcome", "duplicate").Has("dry_run.duplicate.ref", "h1")
}

func TestLinkingSettlesAnUnconfirmedNeed(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := r.MCP()
	r.API.Inject(fakeapi.Fault{Route: fakeapi.Needs, After: true, Times: 1, Cut: true})
	s.Call("find_specialist", rig.Need(1).With("notes", "keep me")).Fails("outcome_unknown")
	id, other := r.API.Advance(r.API.Handoffs()[0].ID, fakeapi.Routed).ID, s.File(rig.Need(2))
	link := func(ref, id string) rig.Result {
		return s.Call("update_handoff", aboutHandoff(ref).With("link_handoff_id", id))
	}
	link("h1", uuid.NewString()).Fails("not_found")
	link("h1", other).Fails("invalid_input")
	link("h2", id).Fails("invalid_input")
	s.Call("get_handoff_status", aboutHandoff(id)).OK() // whoever finds the id is likely to look at it first
	for range 2 {
		link("h1", strings.ToUpper(id)).OK().Has("state", "routed").Has("handoff_id", id)
	}
	s.Call("get_handoff", aboutHandoff(id)).OK().Has("ref", "h1").Has("notes", "keep me")
	s.Call("list_handoffs", nil).Has("handoffs.#.ref", `["h2","h1"]`)
	s.Call("find_specialist", rig.Need(1)).OK().Has("handoff_id", id).Has("tracking.duplicate", true)
	wantPosts(t, r, 2)
}

func TestProjectDefaultsToTheRepository(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.WriteFile(r.UserHome+"/shop/.git/HEAD", "")
	r.WriteFile(r.UserHome+"/shop/api/main.go", "")
	for i, dir := range []string{r.UserHome + "/shop/api", r.UserHome} {
		cmd := r.Command("file", "--summary", fmt.Sprint(rig.Need(i)["gap_summary"]), "--criterion", "it works", "--deadline", "2d",
			"--distinct-from", "h1")
		cmd.Dir = dir
		r.Launch(cmd).Wait().OK()
	}
	r.Run("list", "--project", "shop", "--json").Has("handoffs.#.ref", `["h1"]`)
	r.Run("show", "h2", "--json").Has("project", nil)
}
