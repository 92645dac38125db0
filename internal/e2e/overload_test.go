package e2e

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"handoffd/fakeapi"
	"handoffd/internal/testkit/rig"
)

const mib = 1 << 20

func racing() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// scaled shrinks a load under the race detector, where memory is not judged.
func scaled(n int) int {
	if racing() {
		return n / 20
	}
	return n
}

// staysSmall fails the test if the process has ever had 100 MB in memory. Only Linux says.
func staysSmall(t *testing.T, p *rig.Process) {
	t.Helper()
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.PID()))
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	var kib int
	if _, err := fmt.Sscan(peak, &kib); err != nil || racing() {
		return
	}
	if t.Logf("peak memory: %d MB", kib*1024/1e6); kib*1024 >= 100e6 {
		t.Error("that is 100 MB or more")
	}
}

func callsLogged(t *testing.T, r *rig.Rig, want int) {
	t.Helper()
	if got := r.Int("SELECT count(*) FROM audit_events WHERE kind = 'call'"); got != want {
		t.Errorf("%d calls are logged, want %d", got, want)
	}
}

// callMany makes n calls at once and returns how often each code came back.
func callMany(s *rig.Session, n int, tool string, args any) map[string]int {
	calls, codes := make([]*rig.Pending, n), map[string]int{}
	for i := range calls {
		calls[i] = s.Go(tool, args)
	}
	for _, call := range calls {
		codes[call.Wait().Code()]++
	}
	return codes
}

func TestMisbehavingServiceLeavesTheLastKnownState(t *testing.T) {
	t.Parallel()
	record := `{"handoff_id":"{id}","status":"pending",`
	for name, fault := range map[string]fakeapi.Fault{
		"silent":        {Hold: true},
		"cut":           {Cut: true},
		"endless":       {Body: record, Endless: true},
		"endless error": {Status: 500, Body: `{"error":"`, Endless: true},
		"HTML":          {Body: "<html>Sign in to this network</html>"},
		"deep":          {Body: record + `"x":` + strings.Repeat("[", 400_000) + strings.Repeat("]", 400_000) + "}"},
		"wrong types":   {Body: record + `"timeline":{"routed_at":"soon"},"verdict":[]}`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			filer := r.MCP()
			id := filer.File(rig.Need(1))
			filer.Close()
			s := r.With("HANDOFFD_TIMEOUT=500ms").MCP()
			fault.Route, fault.After = fakeapi.Handoffs, true
			release := r.API.Inject(fault)
			refresh := rig.Args{"handoff_id": id, "refresh": true}
			if codes := callMany(s, scaled(200), "get_handoff_status", refresh); codes[""] != scaled(200) {
				t.Errorf("want only stale answers, got %v", codes)
			}
			s.Call("get_handoff_status", refresh).OK().Has("tracking.stale", true).Has("tracking.state", "pending")
			staysSmall(t, s.Process)
			release()
			rig.Eventually(t, "a fresh answer", func() bool { return !s.Call("get_handoff_status", refresh).OK().Get("tracking.stale").Bool() })
			if got := r.Text("SELECT kind FROM audit_events WHERE kind <> 'call' AND kind NOT LIKE 'need%' LIMIT 2"); got != "poll_failing\npoll_recovered" {
				t.Errorf("the events are %q", got)
			}
		})
	}
}

func TestServiceThatListsEndlessProposals(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.API.Inject(fakeapi.Fault{Route: fakeapi.Matches, Body: `{"matches":[` + strings.Repeat(`{"id":"1"},`, scaled(90_000)) + `{"id":"1"}]}`})
	s := r.MCP()
	if size := len(s.Call("list_match_proposals", nil).Line); size > mib {
		t.Errorf("the reply has %d bytes", size)
	}
	callMany(s, 8, "list_match_proposals", nil)
	staysSmall(t, s.Process)
}

func TestFloodIsAnsweredAndLoggedInBoundedMemory(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := r.MCP()
	id, n := s.File(rig.Need(1)), scaled(10_000)
	if codes := callMany(s, n, "get_handoff_status", rig.Args{"handoff_id": id}); codes[""] != n {
		t.Errorf("the codes are %v", codes)
	}
	staysSmall(t, s.Process)
	callsLogged(t, r, n+1)
}

func TestMaximalMessagesInBoundedMemory(t *testing.T) {
	t.Parallel()
	const room = mib - 300
	text, call := strings.Repeat("long text ", room/10), `"method":"tools/call","params":{"name":"get_handoff_status","arguments":{"handoff_id":"h1",`
	for name, members := range map[string]string{
		"one long argument": call + `"x":"` + text + `"}}`,
		"many small values": call + `"x":[` + strings.Repeat("0,", room/2) + `0]}}`,
		"many arguments":    call + strings.Repeat(`"x":0,`, room/6) + `"x":0}}`,
		"values in _meta":   call + `"x":0},"_meta":{"x":[` + strings.Repeat("{},", room/3) + `{}]}}`,
		"beside the params": call + `"x":0}},"x":"` + text + `"`,
		"an unknown method": `"method":"` + text + `"`,
		"larger than 1 MiB": call + `"x":"` + text + text + `"}}`,
		"nested too deeply": call + `"x":` + strings.Repeat("[", room/2) + strings.Repeat("]", room/2) + `}}`,
	} {
		t.Run(name, func(t *testing.T) {
			r := rig.New(t)
			s := r.MCP()
			s.File(rig.Need(1))
			n := max(2, scaled(8))
			for i := range n {
				s.Send(fmt.Sprintf(`{"jsonrpc":"2.0","id":"%d",%s}`+"\n", i, members))
				s.Send(strings.Repeat(`{"jsonrpc":"2.0","method":"notifications/progress","params":{"message":"`+text[:60_000]+`"}}`+"\n", 16))
			}
			for _, reply := range s.Strays(n) {
				if len(reply.Line) > 20_000 || reply.Raw("id").Type != gjson.String {
					t.Errorf("a reply of %d bytes: %.200s", len(reply.Line), reply.Line)
				}
			}
			s.Call("get_handoff_status", rig.Args{"handoff_id": "h1"}).OK()
			staysSmall(t, s.Process)
		})
	}
}

func TestEndlessLineIsNotKept(t *testing.T) {
	t.Parallel()
	s := rig.New(t).MCP()
	s.Send(`{"jsonrpc":"2.0","id":"long","method":"ping","params":{"x":"`)
	for range scaled(200) {
		s.Send(strings.Repeat("x", mib))
	}
	s.Send("\"}}\n")
	if reply := s.Strays(1)[0].Fails("-32600"); reply.Raw("id").Str != "long" || !strings.Contains(reply.Line, "1 MiB") {
		t.Errorf("the refusal lacks the id or the limit: %s", reply.Line)
	}
	s.Request("ping", nil).OK()
	staysSmall(t, s.Process)
}

func TestHundredsOfCancelledCallsAreBoundedAndLogged(t *testing.T) {
	t.Parallel()
	r := rig.New(t).With("HANDOFFD_TIMEOUT=10m")
	s := r.MCP()
	id := s.File(rig.Need(1))
	r.API.Inject(fakeapi.Fault{Route: fakeapi.Handoffs, Hold: true})
	calls := make([]*rig.Pending, 600)
	for i := range calls {
		calls[i] = s.Go("get_handoff_status", rig.Args{"handoff_id": id, "refresh": true})
	}
	calls[len(calls)-1].Wait().Fails("-32000")
	if n := r.API.Count(fakeapi.Match{Route: fakeapi.Handoffs}); n > 64 {
		t.Errorf("%d requests are open at the service, want at most 64", n)
	}
	for _, call := range calls {
		call.Cancel()
	}
	rig.Eventually(t, "every call to be logged", func() bool {
		return r.Int("SELECT count(*) FROM audit_events WHERE kind = 'call'") == len(calls)+1
	})
	if n := r.Int("SELECT count(*) FROM audit_events WHERE outcome = 'cancelled'"); n == 0 || n > 256 {
		t.Errorf("%d calls were in flight, want 1 to 256", n)
	}
	var status rig.Result
	attempts := 0
	rig.Eventually(t, "room, which a call gives up just after it is logged", func() bool {
		attempts++
		status = s.Call("get_handoff_status", rig.Args{"handoff_id": id})
		return status.Code() != "-32000"
	})
	status.OK().Has("tracking.stale", false)
	staysSmall(t, s.Process)
	callsLogged(t, r, len(calls)+1+attempts)
}

func TestClientThatStopsReadingLargeResults(t *testing.T) {
	t.Parallel()
	r := rig.New(t).With("HANDOFFD_MAX_AGE=1h")
	setup := r.MCP()
	id := setup.File(rig.Need(1))
	r.API.Edit(id, func(h *fakeapi.Handoff) { h.Verdict = strings.Repeat("long text ", 100_000) })
	setup.Call("get_handoff_status", rig.Args{"handoff_id": id, "refresh": true}).OK()
	callMany(setup, scaled(200), "list_match_proposals", rig.Args{"x": strings.Repeat("long text ", 6000)})
	setup.Close()

	for name, c := range map[string]struct {
		calls      int
		tool, args string
	}{
		"longest pages": {20, "get_audit_log", `{"action":"list_match_proposals","limit":200}`},
		"usual pages":   {100, "get_audit_log", `{"action":"list_match_proposals"}`},
		"a verdict":     {200, "get_handoff_status", `{"handoff_id":"h1"}`},
	} {
		t.Run(name, func(t *testing.T) { readLate(t, r.For(t), scaled(c.calls), c.tool, c.args) })
	}
}

// readLate makes n calls, and reads nothing until one is done and another process has had its turn.
func readLate(t *testing.T, r *rig.Rig, n int, tool, args string) {
	stdout, pipe := io.Pipe()
	defer stdout.Close()
	cmd := r.Command("mcp")
	cmd.Stdout = pipe
	stdin, err := cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	const events = "SELECT count(*) FROM audit_events"
	before, p := r.Int(events), r.Launch(cmd)
	go func() {
		for i := range n {
			fmt.Fprintf(stdin, `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":%q,"arguments":%s,"_meta":`+
				`{"io.modelcontextprotocol/protocolVersion":%q,"io.modelcontextprotocol/clientCapabilities":{}}}}`+"\n", i, tool, args, rig.Stateless)
		}
	}()
	rig.Eventually(t, "a call to finish", func() bool { return r.Int(events) > before })
	r.Run("list").OK()

	replies, results := bufio.NewReader(stdout), 0
	for range n {
		line, err := replies.ReadString('\n')
		if gjson.Get(line, "result.structuredContent").Exists() {
			results++
		} else if gjson.Get(line, "error.code").Int() != -31000 {
			t.Fatalf("neither a result nor a refusal: %.300s (%v)", line, err)
		}
	}
	if staysSmall(t, p); results == 0 {
		t.Error("every call was refused")
	}
}
