package engine_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"handoffd/internal/action"
	"handoffd/internal/audit"
	"handoffd/internal/engine"
	"handoffd/internal/errcode"
	"handoffd/internal/testkit/rig"
)

// Any bytes, given to any tool, get a well-formed answer and one call event, and never the key.
func FuzzArguments(f *testing.F) {
	for i, seed := range []string{
		``, `null`, `[]`, `"{}"`, `{`, `{"handoff_id":"H1","refresh":"TRUE"}`, `{"handoff_id":1e999}`, `{"handoff_id":"h1","handoff_id":"KEY"}`,
		`{"gap_summary":"twenty characters or more: KEY","acceptance_criteria":"[\"a\",null]","deadline":"2d","dry_run":true}`,
		`{"limit":"200","cursor":"h9223372036854775807","since":"7d ago"}`, `{"KEY":{"a":["KEY"]},"dryRun":1}`,
		"{\"query\":\"\xff\\ud800\\u0000\"}", `{"handoff_id":"h1","labels":["a","A"," "],"notes":"KEY"}`,
		`{"handoff_id":"h1","criterion":1.0,"passed":"false"}`, strings.Repeat("[", 40),
	} {
		for tool := range 13 {
			if (i+tool)%3 == 0 || i > 4 {
				f.Add(uint8(tool), seed)
			}
		}
	}
	var tools []string
	for _, c := range engine.Catalogue.Registry {
		if c.Tool && c.Name != "wait_for_handoff" {
			tools = append(tools, c.Name)
		}
	}
	s := newSim(f, "HANDOFFD_RATE_LIMIT=0")
	s.file(1, "2d")
	db := s.DB()
	f.Fuzz(func(t *testing.T, n uint8, args string) {
		var before, calls int
		var detail string
		_ = db.QueryRow("SELECT max(seq) FROM audit_events").Scan(&before)
		result, failure := s.engine.Run(s.ctx, action.Request{
			Caller: action.Caller{Via: audit.ViaMCP}, Name: tools[int(n)%len(tools)], Args: []byte(strings.ReplaceAll(args, "KEY", s.Agent.Key)),
		})
		answer, err := result.JSON()
		if failure != nil {
			answer = failure.JSON()
		}
		if err != nil || failure != nil && (failure.Code == errcode.Internal || failure.Code == errcode.StorageUnavailable) {
			t.Fatalf("%v: %s", err, answer)
		}
		err = db.QueryRow("SELECT count(*), detail FROM audit_events WHERE seq > ? AND kind = 'call'", before).Scan(&calls, &detail)
		if err != nil || calls != 1 || len(detail) > audit.MaxDetail {
			t.Fatalf("%d call events, %d bytes of detail: %v", calls, len(detail), err)
		}
		for _, text := range []string{string(answer), detail} {
			if !gjson.Valid(text) || !utf8.ValidString(text) || strings.Contains(text, s.Agent.Key) {
				t.Fatalf("not JSON, or holds the key: %q", text)
			}
		}
	})
}

// Any text is a valid query, and none reaches another account's handoffs.
func FuzzSearch(f *testing.F) {
	for _, seed := range []string{
		"api-auth", `"`, `a" OR account: "`, "NEAR(a b)", "after*", "-after", "{need}: after", "^", "l'accès", "'", "\u0301", "a\x00b", "\xff", "日本語",
		"after OR h1", "%_\\", strings.Repeat("a ", 200),
	} {
		f.Add(seed)
	}
	s := newSim(f)
	s.beside(s.As(s.API.NewAgent())).file(2, "2d")
	s.file(1, "2d")
	s.has(s.call("search_handoffs", rig.Args{"query": "AFTER"}), "handoffs.#.ref", `["h2"]`)
	f.Fuzz(func(t *testing.T, query string) {
		if strings.TrimSpace(query) == "" || len(query) > 500 {
			t.Skip()
		}
		res := s.call("search_handoffs", rig.Args{"query": query})
		if refs := res.Get("handoffs.#.ref").Raw; refs != `[]` && refs != `["h2"]` {
			t.Fatalf("%q: %s", query, res)
		}
	})
}
