package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"handoffd/internal/testkit/rig"
)

func TestArgumentsAsHostsSendThem(t *testing.T) {
	t.Parallel()
	s, need := rig.New(t).MCP(), rig.Need(1).With("dry_run", true)
	day := time.Now().AddDate(0, 0, 5).Format(time.DateOnly)
	for _, c := range []struct {
		name       string
		value      any
		path, want string
	}{
		{"acceptance_criteria", `["a", "b"]`, "acceptance_criteria", `["a","b"]`},
		{"dry_run", "true", "acceptance_criteria.#", "1"},
		{"dry_run", " True ", "acceptance_criteria.#", "1"},
		{"domain_hint", nil, "@keys.#", "3"},
		{"domain_hint", "", "@keys.#", "3"},
		{"priority", "high", "@keys.#", "3"},
		{"gap_summary", strings.Repeat("🙂", 500), "gap_summary", strings.Repeat("🙂", 500)},
		{"deadline", day + "T10:00:00+02:00", "deadline", day + "T08:00:00.000Z"},
		{"deadline", day + "T10:00Z", "deadline", day + "T10:00:00.000Z"},
		{"deadline", " " + day + "t10:00:00z\n", "deadline", day + "T10:00:00.000Z"},
		{"deadline", day + " 10:00:00.5+0200", "deadline", day + "T08:00:00.500Z"},
	} {
		s.Call("find_specialist", need.With(c.name, c.value)).Has("dry_run.body."+c.path, c.want)
	}
	for span, want := range map[string]time.Duration{"48h": 48 * time.Hour, "7D": 7 * 24 * time.Hour, "30d": 30 * 24 * time.Hour, "90m": 90 * time.Minute} {
		got := s.Call("find_specialist", need.With("deadline", span)).OK().Get("dry_run.body.deadline").Time()
		if time.Until(got).Round(10*time.Minute) != want {
			t.Errorf("%s became %s", span, got)
		}
	}
	id := s.File(need.With("dry_run", nil).With("deadline", "30d"))
	for _, spelling := range []string{"h1", "H1", " h1\n", strings.ToUpper(id)} {
		s.Call("get_handoff_status", aboutHandoff(spelling).With("refresh", "false")).Has("handoff_id", id)
	}
	s.Call("list_handoffs", rig.Args{"limit": "5", "state": "Pending", "cursor": nil, "archived": "false"}).Has("handoffs.#", 1)
	s.Call("list_handoffs", `{"limit":5.0}`).Has("handoffs.#", 1)
	s.Request("tools/call", rig.Args{"name": "list_handoffs"}).Has("handoffs.#", 1)
	s.Call("list_handoffs", "null").Has("handoffs.#", 1)
}

func TestBadArgumentsAreNamedAndLogged(t *testing.T) {
	t.Parallel()
	r, need, h1 := rig.New(t), rig.Need(1), aboutHandoff("h1")
	s := r.MCP()
	s.File(rig.Need(2))
	cases := []struct {
		tool   string
		args   any
		fields string
	}{
		{"find_specialist", rig.Args{}, "gap_summary acceptance_criteria deadline"},
		{"find_specialist", rig.Args{"gap_summary": "short", "acceptance_criteria": []string{}, "deadline": "soon", "domain_hint": strings.Repeat("x", 41)}, "gap_summary acceptance_criteria deadline domain_hint"},
		{"find_specialist", need.With("gap_summary", strings.Repeat("é", 501)), "gap_summary"},
		{"find_specialist", need.With("gap_summary", strings.Repeat(" ", 30)), "gap_summary"},
		{"find_specialist", need.With("acceptance_criteria", []any{"ok", nil}), "acceptance_criteria"},
		{"find_specialist", need.With("acceptance_criteria", []string{" "}), "acceptance_criteria"},
		{"find_specialist", need.With("acceptance_criteria", []string{strings.Repeat("x", 201)}), "acceptance_criteria"},
		{"find_specialist", need.With("acceptance_criteria", strings.Fields(strings.Repeat("x ", 21))), "acceptance_criteria"},
		{"find_specialist", need.With("deadline", rig.In(-time.Minute)), "deadline"},
		{"find_specialist", need.With("deadline", strings.TrimSuffix(rig.In(time.Hour*48), "Z")), "deadline"},
		{"find_specialist", need.With("deadline", "31d"), "deadline"},
		{"find_specialist", need.With("deadline", "99999999999999d"), "deadline"},
		{"find_specialist", need.With("deadline", 48), "deadline"},
		{"find_specialist", need.With("notes", strings.Repeat("n", 16_001)), "notes"},
		{"find_specialist", need.With("dryRun", true), "dryRun"},
		{"find_specialist", need.With("Dry-Run", true), "Dry-Run"},
		{"find_specialist", need.With("dry_run", "perhaps"), "dry_run"},
		{"get_handoff_status", aboutHandoff("../needs"), "handoff_id"},
		{"get_handoff_status", aboutHandoff(""), "handoff_id"},
		{"get_handoff", h1.With("verbose", true), "verbose"},
		{"list_handoffs", rig.Args{"limit": 201, "state": "lost", "cursor": "?"}, "limit state cursor"},
		{"list_handoffs", rig.Args{"limit": 0}, "limit"},
		{"list_handoffs", rig.Args{"limit": 1.5}, "limit"},
		{"list_handoffs", `[1]`, "arguments"},
		{"get_audit_log", rig.Args{"since": "lately", "until": "01/02/2027"}, "since until"},
		{"wait_for_handoff", rig.Args{"timeout_seconds": 51}, "timeout_seconds"},
		{"record_check", h1.With("criterion", 2).With("passed", true), "criterion"},
		{"record_check", h1.With("criterion", 0), "criterion passed"},
	}
	for _, c := range cases {
		refused := s.Call(c.tool, c.args).Has("error.code", "invalid_input")
		wantWords(t, refused.Get("error.fields.#.field").Raw, strings.Fields(c.fields)...)
	}
	wantRows(t, r, "SELECT count(*) FROM audit_events WHERE kind = 'call' AND outcome = 'invalid_input' AND detail ->> 'args' IS NOT NULL", fmt.Sprint(len(cases)))
	wantPosts(t, r, 1)
}
