package rig

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/tidwall/gjson"

	"handoffd/internal/testkit/rig/wire"
)

// The two eras of the protocol.
const (
	Handshake = wire.Handshake
	Stateless = wire.Stateless
)

// BothEras runs a subtest for each era of the protocol.
func BothEras(t *testing.T, test func(t *testing.T, protocol string)) {
	for _, protocol := range []string{Handshake, Stateless} {
		t.Run(protocol, func(t *testing.T) { test(t, protocol) })
	}
}

// Host describes an MCP host. The zero value will do.
type Host struct {
	Protocol string                           // default Handshake
	Name     string                           // default "rig"
	Elicit   func(params gjson.Result) string // as in wire.Options, for either era
	Args     []string                         // default "mcp"
	Program  string                           // default the binary under test
	NoGreet  bool                             // send nothing until told to
}

// Session is a server process and the host's end of its stdio. A line on stdout
// that is not JSON-RPC fails the test.
//
// Arguments and params may be nil, a string of JSON that is sent as it is, or
// anything that marshals.
type Session struct {
	*Process
	Greeting Result // the reply to initialize or server/discover

	rig    *Rig
	host   Host
	client *wire.Client
}

// MCP starts handoffd mcp and greets it.
func (r *Rig) MCP() *Session {
	r.tb.Helper()
	return r.Connect(Host{})
}

// Connect is MCP for a particular host.
func (r *Rig) Connect(h Host) *Session {
	r.tb.Helper()
	if h.Args == nil {
		h.Args = []string{"mcp"}
	}
	cmd := r.Command(h.Args...)
	if h.Program != "" {
		cmd.Path = h.Program
	}
	client, err := wire.Attach(cmd, wire.Options{Protocol: h.Protocol, Name: h.Name, Elicit: h.Elicit})
	check(r.tb, err)
	r.tb.Cleanup(func() {
		for _, line := range client.Others() {
			if !gjson.Valid(line) || gjson.Get(line, "jsonrpc").Str != "2.0" {
				r.tb.Errorf("not protocol on stdout: %.200q", line)
			}
		}
	})
	s := &Session{Process: r.Launch(cmd), rig: r, host: h, client: client}
	go func() {
		<-s.done
		client.Hangup()
	}()
	if !h.NoGreet {
		greeting := make(chan string, 1)
		go func() { greeting <- client.Greet() }()
		s.Greeting = Result{Line: await(r.tb, "the greeting", greeting), tb: r.tb}.OK()
	}
	return s
}

// Call calls a tool and waits for its result.
func (s *Session) Call(tool string, args any) Result {
	s.tb.Helper()
	return s.Go(tool, args).Wait()
}

// Go calls a tool without waiting.
func (s *Session) Go(tool string, args any) *Pending {
	s.tb.Helper()
	return s.Begin("tools/call", wire.ToolParams(tool, s.rig.encode(args)))
}

// File files a need that must succeed, and returns its handoff id.
func (s *Session) File(need Args) string {
	s.tb.Helper()
	return s.Call("find_specialist", need).OK().Get("handoff_id").Str
}

// Read reads a resource.
func (s *Session) Read(uri string) Result {
	s.tb.Helper()
	return s.Request("resources/read", Args{"uri": uri})
}

// Subscribe asks for a resource's updates as the session's era does.
func (s *Session) Subscribe(uri string) {
	s.tb.Helper()
	if s.host.Protocol != Stateless {
		s.Request("resources/subscribe", Args{"uri": uri}).OK()
		return
	}
	const ack = "notifications/subscriptions/acknowledged"
	before := len(s.Notifications(ack))
	s.Begin("subscriptions/listen", Args{"notifications": Args{"resourceSubscriptions": []string{uri}}})
	Eventually(s.tb, ack, func() bool { return len(s.Notifications(ack)) > before })
}

// Request sends any request and waits for its reply.
func (s *Session) Request(method string, params any) Result {
	s.tb.Helper()
	return s.Begin(method, params).Wait()
}

// Begin sends any request without waiting.
func (s *Session) Begin(method string, params any) *Pending {
	s.tb.Helper()
	p := &Pending{s: s, method: method, params: s.rig.encode(params)}
	p.sent = s.client.Start(method, p.params)
	return p
}

// Send writes exactly these bytes; a line needs its own "\n". Give a request
// sent this way a string id, and find its reply in Strays.
func (s *Session) Send(raw string) {
	s.tb.Helper()
	check(s.tb, s.client.Send(raw))
}

// Notifications returns the params of the server's notifications and requests
// so far that have this method.
func (s *Session) Notifications(method string) (params []gjson.Result) {
	for _, line := range s.client.Others() {
		if gjson.Get(line, "method").Str == method {
			params = append(params, gjson.Get(line, "params"))
		}
	}
	return params
}

// Strays waits for at least n replies to what Send wrote, and returns all so far.
func (s *Session) Strays(n int) (replies []Result) {
	s.tb.Helper()
	Eventually(s.tb, fmt.Sprint(n, " stray replies"), func() bool {
		replies = nil
		for _, line := range s.client.Others() {
			if !gjson.Get(line, "method").Exists() {
				replies = append(replies, Result{Line: line, tb: s.tb})
			}
		}
		return len(replies) >= n
	})
	return replies
}

// CloseStdin ends the server's input.
func (s *Session) CloseStdin() { s.client.CloseStdin() }

// Close ends the server's input and waits for it to exit.
func (s *Session) Close() Output {
	s.tb.Helper()
	s.CloseStdin()
	return s.Wait()
}

// Pending is a request under way.
type Pending struct {
	s              *Session
	method, params string
	sent           wire.Request
}

// Cancel tells the server that the request is no longer wanted.
func (p *Pending) Cancel() {
	p.s.tb.Helper()
	const cancelled = `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":%d}}` + "\n"
	p.s.Send(fmt.Sprintf(cancelled, p.sent.ID))
}

// Wait returns the reply, once. If that asks for input and the host can elicit,
// it answers and repeats the request, as a Stateless host does.
func (p *Pending) Wait() Result {
	s := p.s
	s.tb.Helper()
	res := Result{Line: await(s.tb, "a reply to "+p.method, p.sent.Reply), tb: s.tb}
	for s.host.Elicit != nil && res.Raw("result.resultType").Str == "input_required" {
		answers := map[string]json.RawMessage{}
		for name, question := range res.Raw("result.inputRequests").Map() {
			answers[name] = json.RawMessage(s.host.Elicit(question.Get("params")))
		}
		members := `"inputResponses":` + s.rig.encode(answers)
		if state := res.Raw("result.requestState"); state.Exists() {
			members += `,"requestState":` + state.Raw
		}
		res.Line = await(s.tb, "a reply to "+p.method, s.client.Start(p.method, wire.Prepend(members, p.params)).Reply)
	}
	return res
}
