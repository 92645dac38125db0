package e2e

import (
	"fmt"
	"strings"
	"testing"

	"handoffd/fakeapi"
	"handoffd/internal/testkit/rig"
)

func TestBadLineGetsAnErrorAndTheNextCallWorks(t *testing.T) {
	t.Parallel()
	const call = `{"jsonrpc":"2.0","id":"x","method":"tools/call","params":{"name":"list_handoffs","arguments":{"label":%s}}}`
	rig.BothEras(t, func(t *testing.T, protocol string) {
		s := rig.New(t).Connect(rig.Host{Protocol: protocol})
		for i, line := range []string{
			`not JSON`, `{"jsonrpc":"2.0","id":"x","method":`, `[]`, `7`, `null`, "\x00\xff",
			`{"jsonrpc":"1.0","id":"x","method":"ping"}`,
			`{"jsonrpc":"2.0","id":{},"method":"ping"}`,
			`{"jsonrpc":"2.0","id":"x","method":7}`,
			`{"jsonrpc":"2.0","id":"x","method":"tools/call"}`,
			`{"jsonrpc":"2.0","id":"x","method":"tools/call","params":[]}`,
			fmt.Sprintf(call, `"`+strings.Repeat("a", 1<<20)+`"`),
			fmt.Sprintf(call, strings.Repeat("[", 5000)+strings.Repeat("]", 5000)),
		} {
			s.Send(line + "\n")
			if reply := s.Strays(i + 1)[i]; reply.Code() == "" {
				t.Errorf("%.80q got %s", line, reply)
			}
			s.Call("list_handoffs", nil).OK()
		}
		s.Close().OK()
	})
}

func TestLinesMayHaveSpaceAroundThem(t *testing.T) {
	t.Parallel()
	s := rig.New(t).MCP()
	for i, form := range []string{"%s \n", "%s\r\n", "\n\r\n\t%s\n", "\ufeff%s\n"} {
		s.Send(fmt.Sprintf(form, `{"jsonrpc":"2.0","id":"x","method":"ping"}`))
		s.Strays(i + 1)[i].OK()
	}
}

func TestEachCallIsExactlyOneEvent(t *testing.T) {
	t.Parallel()
	rig.BothEras(t, func(t *testing.T, protocol string) {
		r := rig.New(t)
		s := r.Connect(rig.Host{Protocol: protocol})
		s.Call("no_such_tool", rig.Args{"x": 1})
		s.Call("approve", rig.Args{"approval_id": "a"})
		s.Call("get_handoff", nil).Fails("invalid_input")
		s.Call("get_handoff", aboutHandoff("h9")).Fails("not_found")
		s.Read("handoffd://handoffs").OK()
		s.Read("handoffd://handoffs/h9")
		s.Read("handoffd://nothing")
		s.Request("tools/list", nil).OK()
		s.Call("find_specialist", rig.Need(1).With("notes", strings.Repeat("\x01", 100_000))).Fails("invalid_input")
		s.Kill() // what was answered is committed
		wantRows(t, r, "SELECT outcome = 'ok' FROM audit_events WHERE kind = 'call' ORDER BY seq", "0 0 0 0 1 0 0 0")
		wantRows(t, r, "SELECT detail ->> '$.args.x' FROM audit_events WHERE action = 'no_such_tool'", "1")
		wantRows(t, r, "SELECT seq FROM audit_events WHERE NOT json_valid(detail) OR length(CAST(detail AS BLOB)) > 65536", "")
	})
}

func TestSixteenFirstStartsAllSucceed(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	var starts []*rig.Process
	for range 16 {
		starts = append(starts, r.Start("list"))
	}
	for _, p := range starts {
		p.Wait().OK()
	}
	wantRows(t, r, "SELECT count(*), count(DISTINCT session), count(DISTINCT account) FROM audit_events WHERE kind = 'call'", "16|16|1")
}

func TestHandshakeWaitsForNeitherNetworkNorLock(t *testing.T) {
	t.Parallel()
	rig.BothEras(t, func(t *testing.T, protocol string) {
		r := rig.New(t).With("HANDOFFD_TIMEOUT=60s") // longer than the rig's patience
		r.Run("file", "--summary", "GET /orders returns 401 at night", "--criterion", "200", "--deadline", "2d").OK()
		r.API.Inject(fakeapi.Fault{Hold: true})
		lock, err := r.DB().BeginTx(t.Context(), nil)
		if err == nil {
			_, err = lock.ExecContext(t.Context(), "CREATE TABLE held (x)")
		}
		if err != nil {
			t.Fatal(err)
		}
		newKey := fakeapi.Agent{ID: r.Agent.ID, Key: pastedSecret()} // its first call goes to the service
		r.API.Grant(newKey)
		var calls []*rig.Pending
		for _, agent := range []fakeapi.Agent{newKey, r.Agent} {
			s := r.As(agent).Connect(rig.Host{Protocol: protocol, Args: []string{}})
			calls = append(calls, s.Go("list_handoffs", nil))
			s.Request("tools/list", nil).OK().Has("tools.#", 14)
			wantWords(t, s.Greeting.Get("instructions").Str, "get_next_actions")
		}
		r.API.ClearFaults()
		_ = lock.Rollback()
		for _, call := range calls {
			call.Wait().OK() // it had not given up, so the tool list did not sit its wait out
		}
	})
}

func TestServerExitsWhenItsInputEnds(t *testing.T) {
	t.Parallel()
	rig.BothEras(t, func(t *testing.T, protocol string) {
		r := rig.New(t).With("HANDOFFD_TIMEOUT=60s") // longer than the rig's patience
		s := r.Connect(rig.Host{Protocol: protocol})
		s.File(rig.Need(1))
		s.Subscribe("handoffd://handoffs")
		r.API.Inject(fakeapi.Fault{Hold: true})
		s.Go("wait_for_handoff", rig.Args{"timeout_seconds": 50})
		s.Go("list_match_proposals", nil)
		r.AwaitRequests(fakeapi.Matches, 1)
		last := s.Go("list_handoffs", nil)
		s.Close().OK()
		last.Wait().OK()
		wantRows(t, r, "SELECT action FROM audit_events WHERE outcome = 'cancelled' ORDER BY 1", "list_match_proposals wait_for_handoff")
	})
}

func TestRateLimitCountsOnlyRequestsToTheService(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := r.With("HANDOFFD_RATE_LIMIT=2").MCP()
	s.File(rig.Need(1))
	s.Call("list_match_proposals", nil).OK()
	s.Call("find_specialist", rig.Need(2)).Fails("rate_limited")
	s.Call("list_handoffs", rig.Args{"state": "open"}).Has("handoffs.#", 1)
	wantPosts(t, r, 1)
}
