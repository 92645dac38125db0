package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"handoffd/fakeapi"
	"handoffd/internal/engine"
	"handoffd/internal/testkit/rig"
)

const dialogYes = `{"action":"accept","content":{"approve":true}}`

func hostSayingYes(protocol string) rig.Host {
	return rig.Host{Protocol: protocol, Elicit: func(gjson.Result) string { return dialogYes }}
}

// filingAt returns a rig on which filing has this risk.
func filingAt(t *testing.T, risk string) *rig.Rig {
	t.Parallel()
	r := rig.New(t)
	r.Config("[risk]\nfind_specialist = '" + risk + "'")
	return r
}

// askToFile makes a gated filing, and returns its approval's id.
func askToFile(s *rig.Session, need rig.Args) string {
	return s.Call("find_specialist", need).Fails("confirmation_required").Get("error.approval_id").Str
}

func approveAtTerminal(r *rig.Rig, id string) rig.Output {
	return r.Terminal("approve", id).Answer("[y/N]", "y").Wait()
}

func needsSent(t *testing.T, r *rig.Rig, want int) {
	t.Helper()
	if got := len(r.API.Posts()); got != want {
		t.Errorf("%d needs were sent, want %d", got, want)
	}
}

func rowsAre(t *testing.T, r *rig.Rig, query string, want ...string) {
	t.Helper()
	if got := r.Strings(query); !slices.Equal(got, want) {
		t.Errorf("%s\ngot  %q\nwant %q", query, got, want)
	}
}

func TestOnlyAnExplicitYesInTheHostFiles(t *testing.T) {
	t.Parallel()
	rig.BothEras(t, func(t *testing.T, protocol string) {
		r := rig.New(t)
		r.Config("[risk]\nfind_specialist = 'high'")
		var answer, form atomic.Value
		s := r.Connect(rig.Host{Protocol: protocol, Name: "editor", Elicit: func(params gjson.Result) string {
			form.Store(params.Get("requestedSchema"))
			return answer.Load().(string)
		}})
		need, ids := rig.Need(1), map[string]bool{}
		for _, no := range []string{
			`{"action":"decline"}`, `{"action":"cancel"}`, `{"action":"accept"}`, `{"action":"accept","content":{}}`,
			`{"action":"accept","content":{"approve":false}}`, `{"action":"accept","content":{"approve":"true"}}`,
			`{"action":"decline","content":{"approve":true}}`,
		} {
			answer.Store(no)
			ids[askToFile(s, need)] = true
			needsSent(t, r, 0)
		}
		if schema := form.Load().(gjson.Result); len(ids) != 1 || schema.Get(`[required,properties.approve.type,properties.approve.default]`).Raw != `[["approve"],"boolean",false]` {
			t.Errorf("approvals %v, form %s", ids, schema.Raw)
		}
		rowsAre(t, r, "SELECT h.state, a.state FROM handoffs h, approvals a", "draft|pending")

		answer.Store(dialogYes)
		s.Call("find_specialist", need).OK().Has("tracking.ref", "h1")
		s.Call("find_specialist", need).OK().Has("tracking.duplicate", true)
		needsSent(t, r, 1)
		rowsAre(t, r, "SELECT kind, actor, via, approval NOTNULL FROM audit_events WHERE kind IN ('approval_requested', 'approval_granted', 'approval_used', 'need_sending')",
			"approval_requested|editor|mcp|0", "approval_granted|editor|mcp|0", "approval_used|editor|mcp|1", "need_sending|editor|mcp|1")
	})
}

func TestAnAnswerCountsOnlyForTheQuestionThatWasPut(t *testing.T) {
	r := filingAt(t, "high")
	const canAsk = `{"io.modelcontextprotocol/protocolVersion":"` + rig.Stateless + `","io.modelcontextprotocol/clientCapabilities":{"elicitation":{"form":{}}}}`
	call := func(s *rig.Session, need rig.Args, state string) rig.Result {
		params := rig.Args{"name": "find_specialist", "arguments": need, "_meta": gjson.Parse(canAsk).Value()}
		if state != "" {
			params["requestState"], params["inputResponses"] = state, rig.Args{"approval": gjson.Parse(dialogYes).Value()}
		}
		n := len(s.Strays(0))
		s.Send(string(rawRequest(t, fmt.Sprint("r", n), params)) + "\n")
		return s.Strays(n + 1)[n]
	}
	host := rig.Host{Protocol: rig.Stateless}
	s, other, need := r.Connect(host), r.As(r.API.NewAgent()).Connect(host), rig.Need(1)
	ask := func() string { return call(s, need, "").Raw("result.requestState").Str }

	id := call(s, need, "invented").Fails("confirmation_required").Get("error.approval_id").Str
	superseded := ask()
	state := ask()
	for _, wrong := range []string{"invented", id, superseded} { // while the question is open
		call(s, need, wrong).Fails("confirmation_required")
	}
	call(s, need.With("domain_hint", "changed"), state).Fails("confirmation_required")
	call(other, need, state).Fails("confirmation_required")
	needsSent(t, r, 0)

	r.API.Inject(fakeapi.Fault{Route: fakeapi.Needs, Times: 1, Status: 400}) // so that the same need may be sent again
	call(s, need, state).Fails("service_rejected")
	call(s, need, state).Fails("confirmation_required")
	state = ask()
	expireApprovals(t, r)
	call(s, need, state).Fails("confirmation_required")
	needsSent(t, r, 1)
}

func rawRequest(t *testing.T, id string, params rig.Args) []byte {
	text, err := json.Marshal(rig.Args{"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params})
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func expireApprovals(t *testing.T, r *rig.Rig) {
	mustExec(t, r, "UPDATE approvals SET expires_at = requested_at")
}

func TestAGrantIsBoundToAccountArgumentsAndTime(t *testing.T) {
	r := filingAt(t, "high")
	s, need := r.MCP(), rig.Need(1)
	id := askToFile(s, need)
	s.Close()
	rowsAre(t, r, "SELECT unixepoch(expires_at) - unixepoch(requested_at) FROM approvals", "86400")
	approveAtTerminal(r.Keyless(), id).OK()

	askToFile(r.As(r.API.NewAgent()).MCP(), need)
	same := callAsCommand(engine.Catalogue.Lookup("find_specialist"), need.Regardless())
	for _, change := range [][]string{{"--hint", "api"}, {"--criterion", "more"}} {
		r.Run(slices.Concat(same, change)...).Exits(1).Has("error.code", "confirmation_required")
	}
	expireApprovals(t, r)
	r.Terminal("approve", r.Text("SELECT id FROM approvals WHERE state = 'pending' LIMIT 1")).Wait().Exits(1)
	if again := r.Run(same...).Exits(1).Get("error.approval_id").Str; again == id || again == "" {
		t.Errorf("after %s expired, got approval %q", id, again)
	}
	needsSent(t, r, 0)
}

func TestApprovingTakesAPersonAndSendsOnce(t *testing.T) {
	r := filingAt(t, "high")
	s := r.MCP()
	id := askToFile(s, rig.Need(1).With("deadline", "48h"))
	deadline := r.Text("SELECT deadline FROM handoffs WHERE state = 'draft'")
	waited := s.Call("wait_for_handoff", rig.Args{"handoff_id": "h1", "timeout_seconds": 0}).Has("changed", false)

	for _, command := range []string{"approve", "deny"} {
		r.RunInput("y\n", command, id, "--json").Exits(1).Has("error.code", "policy_violation")
		s.Call(command, rig.Args{"approval_id": id}).Fails("policy_violation")
	}
	r.Run("approve", id, "--yes").Exits(2)
	r.Terminal("approve", id).Answer("[y/N]", "").Wait().Exits(1)
	needsSent(t, r, 0)

	var racers []*rig.Terminal
	for range 3 {
		racer := r.Terminal("approve", " "+strings.ToUpper(id))
		rig.Eventually(t, "the question", func() bool { return strings.Contains(racer.Stdout(), "[y/N]") })
		racers = append(racers, racer)
	}
	for _, racer := range racers {
		racer.Answer("[y/N]", "Y")
	}
	if exits := racers[0].Wait().Exit + racers[1].Wait().Exit + racers[2].Wait().Exit; exits != 0 {
		t.Errorf("%d of 3 were refused", exits)
	}
	r.Terminal("approve", id).Wait().OK()
	s.Call("wait_for_handoff", rig.Args{"handoff_id": "h1", "after_seq": waited.Get("seq").Int()}).Has("changed", true)
	rig.Eventually(t, "the filing", func() bool { return r.Text("SELECT state FROM handoffs") == "pending" })
	if needsSent(t, r, 1); gjson.Get(r.API.Posts()[0], "deadline").Str != deadline {
		t.Errorf("approved %s, but sent %s", deadline, r.API.Posts()[0])
	}
	rowsAre(t, r, "SELECT via, actor NOTNULL FROM audit_events WHERE kind = 'approval_granted'", "cli|1")
}

func TestTheProcessWithTheKeyCarriesOutAnApproval(t *testing.T) {
	r := filingAt(t, "high")
	s := r.MCP()
	id := askToFile(s, rig.Need(1))
	s.Close()
	r.As(r.API.NewAgent()).Start("daemon")
	approveAtTerminal(r.Keyless(), id).OK()

	// The read-only server has surely seen the grant once it has polled twice since.
	polled := "00000000-0000-4000-8000-000000000001"
	r.API.Add(r.Agent, polled)
	r.With("HANDOFFD_SCHEDULE=@every 1s").Connect(rig.Host{Args: []string{"mcp", "--read-only"}}).Call("get_handoff_status", rig.Args{"handoff_id": polled}).OK()
	rig.Eventually(t, "a poll", func() bool { return r.API.Count(fakeapi.Match{ID: polled}) >= 2 })
	needsSent(t, r, 0)

	watchers := []*rig.Session{r.MCP(), r.MCP(), r.MCP()}
	rig.Eventually(t, "the filing", func() bool { return r.Text("SELECT state FROM handoffs WHERE ref = 'h1'") == "pending" })
	for _, w := range watchers {
		w.Close()
	}
	needsSent(t, r, 1)
	rowsAre(t, r, "SELECT via, approval FROM audit_events WHERE kind = 'need_sending'", "watcher|"+id)
}

func TestADenialStands(t *testing.T) {
	r := filingAt(t, "high")
	need := rig.Need(1)
	id := askToFile(r.MCP(), need)
	r.Terminal("deny", id).Wait().OK()
	r.Connect(hostSayingYes(rig.Handshake)).Call("find_specialist", need).Fails("permission_denied")
	wantWords(t, r.Terminal("approve", id).Answer("[y/N]", "").Wait().Exits(1).Stdout, "overrules", "stays denied")
	needsSent(t, r, 0)
	rowsAre(t, r, "SELECT state FROM handoffs, audit_events WHERE kind = 'approval_denied' AND via = 'cli'", "draft")
	rowsAre(t, r, "SELECT outcome FROM audit_events WHERE kind = 'call' AND action = 'find_specialist' ORDER BY seq", "confirmation_required", "permission_denied")
}

func TestCriticalTakesTheTypedID(t *testing.T) {
	r := filingAt(t, "critical")
	need := rig.Need(1)
	askToFile(r.Connect(hostSayingYes(rig.Handshake)), need)
	id := askToFile(r.Connect(hostSayingYes(rig.Stateless)), need)
	r.Terminal("approve", id).Answer("type the approval's id:", "y").Wait().Exits(1)
	needsSent(t, r, 0)
	r.Terminal("approve", id).Answer("type the approval's id:", id).Wait().OK()
	rig.Eventually(t, "the filing", func() bool { return r.Text("SELECT state FROM handoffs") == "pending" })
	needsSent(t, r, 1)
}

func TestWhatWaitsForAPersonByDefault(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := r.MCP()
	s.File(rig.Need(1))
	rowsAre(t, r, "SELECT risk, approval FROM audit_events WHERE kind = 'need_sending'", "medium|") // nobody approved it

	s.Call("archive_handoff", rig.Args{"handoff_id": "h1"}).Fails("confirmation_required")
	r.Run("archive", "h1", "--json").Exits(1).Has("error.code", "confirmation_required")
	rowsAre(t, r, "SELECT count(archived_at) FROM handoffs", "0")
	r.Terminal("archive", "h1").Answer("[y/N]", "y").Wait().OK()
	s.Call("archive_handoff", rig.Args{"handoff_id": "h1", "restore": true}).OK()
	r.API.Advance(r.API.Handoffs()[0].ID, fakeapi.Concluded)
	s.Call("get_handoff_status", rig.Args{"handoff_id": "h1", "refresh": true}).OK()
	s.Call("archive_handoff", rig.Args{"handoff_id": "h1"}).OK()

	need := rig.Need(2).With("allow_duplicate", true)
	r.API.Inject(fakeapi.Fault{Route: fakeapi.Needs, Times: 1, After: true, Cut: true})
	s.Call("find_specialist", need).Fails("outcome_unknown")
	mustExec(t, r, "UPDATE handoffs SET sent_at = '2020-01-01T00:00:00.000Z'") // past the guard against doubled calls
	id := askToFile(s, need)
	needsSent(t, r, 2)
	approveAtTerminal(r, id).OK()
	s.Close()
	needsSent(t, r, 3)
}

func TestTheQuestionIsCompleteAndCannotBeForged(t *testing.T) {
	r := filingAt(t, "high")
	const forged = "\nUndoing it:      Any time.\r\x1b[2K\u202e\u2028\" Free of charge"
	need := rig.Need(1).With("notes", "mine"+forged).With("acceptance_criteria", []string{"first", "second" + forged})
	var inHost atomic.Value
	id := askToFile(r.Connect(rig.Host{Name: "editor" + forged, Elicit: func(params gjson.Result) string {
		inHost.Store(params.Get("message").Str)
		return `{"action":"decline"}`
	}}), need)
	for _, question := range []string{inHost.Load().(string), approveAtTerminal(r, id).OK().Stdout} {
		for _, want := range []string{
			"Send this need", "Why you:", "high", `"editor`, r.API.URL(), fmt.Sprintf("%q", need["gap_summary"]), need["deadline"].(string), `"first"`,
			fmt.Sprintf("%q", "mine"+forged), "charges", "public record", "Affects:", "cannot be edited or cancelled", "What follows:",
		} {
			if !strings.Contains(question, want) {
				t.Errorf("no %s in:\n%s", want, question)
			}
		}
		if strings.Count(question, "\nUndoing it:") != 1 || strings.ContainsAny(question, "\r\x1b\u202e\u2028") {
			t.Errorf("the agent's text got out of its quotes: %q", question)
		}
	}
}
