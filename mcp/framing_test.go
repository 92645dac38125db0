package mcp

import (
	"bufio"
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// Whatever a line holds, it is a message or a refusal that can be answered, and the next line is unharmed.
func FuzzFraming(f *testing.F) {
	const next = `{"jsonrpc":"2.0","id":"next","method":"ping"}`
	for _, seed := range []string{
		next, "\ufeff" + next + " \r", next + next, "[" + next + "]", "", "{", "null", "\xff\x00", `{"jsonrpc":"2.0","id":1,"result":{}}`,
		`{"jsonrpc":"2.0","id":{},"method":"x"}`, `{"jsonrpc":"2.0","id":1e400,"method":"x","params":7}`, `{"id":01,"method":"tools/call","params":{"name":"\ud800`,
		`{"jsonrpc":"2.0","method":"notifications/cancelled"}`, `{"id":"a` + "\r" + `b"}`, strings.Repeat(`{"a":`, 40), `{"method":"x","params":"PAD","id":7}`,
	} {
		f.Add(seed, false)
		f.Add(seed, true)
	}
	f.Fuzz(func(t *testing.T, text string, oversized bool) {
		text = strings.ReplaceAll(text, "\n", " ")
		in := iotest.HalfReader(strings.NewReader(text + "\n" + next))
		if oversized {
			in = strings.NewReader(strings.Replace(text, "PAD", strings.Repeat("x", maxMessage), 1) + "\n" + next)
		}
		r := bufio.NewReaderSize(in, 64)
		line, tail, err := readLine(r)
		if err != nil || len(line)+len(tail) > maxMessage+4*keptTail {
			t.Fatalf("kept %d and %d bytes: %v", len(line), len(tail), err)
		}
		got := parse(line, tail)
		if (got.message == nil) == (got.problem == nil) || got.id != noID && !json.Valid([]byte(got.id)) || len(got.params) > 0 && !json.Valid(got.params) {
			t.Fatalf("%+v", got)
		}
		if got.problem == nil && (tail != nil || !json.Valid(line)) {
			t.Fatalf("accepted %q", line)
		}
		if request, ok := got.message.(*jsonrpc.Request); ok && (request.IsCall() != (got.id != noID) || got.cost > budget) {
			t.Fatalf("a request that would never be answered: %+v", got)
		}
		if line, tail, _ = readLine(r); !bytes.Equal(line, []byte(next)) || tail != nil {
			t.Fatalf("the next line is %q", line)
		}
	})
}
