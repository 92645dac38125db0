package main

import (
	"context"
	"fmt"
	"os/exec"
	"strings"

	"handoffd/internal/testkit/rig/wire"
)

// A probe is one thing that a user can ask for.
type probe struct {
	name string
	run  func(context.Context, *site) error
}

// In these, h1 is the handoff with a tenth of all events and h100 has texts of the greatest length.
var (
	toolProbes = []string{
		`get_next_actions {}`,
		`get_next_actions {"project":"billing"}`,
		`get_handoff_status {"handoff_id":"{newest}"}`,
		`list_match_proposals {}`,
		`list_handoffs {}`,
		`list_handoffs {"state":"open"}`,
		`list_handoffs {"state":"unconfirmed"}`,
		`list_handoffs {"overdue":true}`,
		`list_handoffs {"project":"billing","state":"concluded"}`,
		`list_handoffs {"label":"urgent","cursor":"h90"}`,
		`list_handoffs {"archived":true}`,
		`search_handoffs {"query":"token"}`,
		`search_handoffs {"query":"signing key rotated d'acces"}`,
		`search_handoffs {"query":"/orders/77"}`,
		`search_handoffs {"query":"gatew"}`,
		`search_handoffs {"query":"token zebra"}`,
		`get_handoff {"handoff_id":"h1"}`,
		`get_handoff {"handoff_id":"h100"}`,
		`get_related {"handoff_id":"h42"}`,
		`get_related {"handoff_id":"h100"}`,
		`get_audit_log {}`,
		`get_audit_log {"handoff_id":"h1"}`,
		`get_audit_log {"handoff_id":"h1","kind":"delivered"}`,
		`get_audit_log {"handoff_id":"h1","actor":"nobody"}`,
		`get_audit_log {"kind":"deadline_expired"}`,
		`get_audit_log {"outcome":"rate_limited"}`,
		`get_audit_log {"actor":"cursor","action":"get_handoff"}`,
		`get_audit_log {"since":"200d","until":"100d"}`,
		`get_permissions {}`,
		`wait_for_handoff {"handoff_id":"h1","timeout_seconds":0}`,
		`update_handoff {"handoff_id":"h100","labels":["n{n}"]}`,
		`record_check {"handoff_id":"h42","criterion":1,"passed":true}`,
		`archive_handoff {"handoff_id":"h43","restore":{odd}}`,
		`find_specialist {"gap_summary":"GET /orders returns 401 after the token is refreshed",` +
			`"acceptance_criteria":["200"],"deadline":"7d","dry_run":true}`,
		`find_specialist {"gap_summary":"PATCH /carts/{n} returns 409 after the gateway upgrade",` +
			`"acceptance_criteria":["200"],"deadline":"7d","allow_duplicate":true}`,
	}
	resourceProbes = []string{
		"next-actions",
		"handoffs",
		"handoffs/h100",
		"handoffs/h1/timeline",
		"proposals",
		"capabilities",
	}
	commandProbes = []string{
		"next",
		"brief",
		"message h42",
		"browse",
		"audit search",
		"audit stages",
		"approvals --all",
		"list",
		"search token",
		"show h100",
		"status {newest}",
		"related h42",
		"proposals",
		"update h100 --label n{n}",
		"check h42 --criterion 1 --passed",
		"archive h43 --restore={odd}",
		"wait h1 --timeout 0",
		"audit list",
		"audit checkpoint",
		"file --summary PATCH_/baskets/{n}_returns_409 --criterion 200 --deadline 7d --allow-duplicate",
		"permissions",
		"capabilities",
		"approvals",
		"accounts",
		"doctor",
		"report --since 1d",
		"audit export --since 10d --until 10d",
	}
	sqlProbes = []string{
		"SELECT * FROM handoffs ORDER BY id DESC LIMIT 50",
		"SELECT * FROM accounts",
		"SELECT * FROM handoff_timeline WHERE ref = 'h1'",
		"SELECT * FROM tool_calls ORDER BY seq DESC LIMIT 50",
		"SELECT * FROM filings ORDER BY seq DESC LIMIT 50",
		"SELECT * FROM stage_durations WHERE ref = 'h1'",
	}
)

func probes() ([]probe, error) {
	recipes, err := cookbook()
	if err != nil {
		return nil, err
	}
	all := []probe{{name: "start to tool list", run: startAnotherServer}}
	for _, call := range toolProbes {
		all = append(all, toolProbe(call))
	}
	for _, path := range resourceProbes {
		all = append(all, resourceProbe(path))
	}
	for _, line := range commandProbes {
		all = append(all, commandProbe(line))
	}
	for _, sql := range sqlProbes {
		all = append(all, sqlProbe("sqlite3 `"+sql+"`", sql))
	}
	for i, sql := range recipes {
		all = append(all, sqlProbe(fmt.Sprint("cookbook query ", i+1), sql))
	}
	return all, nil
}

func startAnotherServer(_ context.Context, s *site) error {
	other := &trial{command: s.command, stop: func() {}}
	err := other.start()
	go other.stop() // which is not to be timed
	return err
}

func toolProbe(call string) probe {
	return probe{name: "tool `" + call + "`", run: func(_ context.Context, s *site) error {
		name, args, _ := strings.Cut(s.vary(call), " ")
		return verify(<-s.client.Start("tools/call", wire.ToolParams(name, args)).Reply, "structuredContent")
	}}
}

func resourceProbe(path string) probe {
	return probe{name: "resource `" + path + "`", run: func(_ context.Context, s *site) error {
		return verify(<-s.client.Start("resources/read", `{"uri":"handoffd://`+path+`"}`).Reply, "contents")
	}}
}

func commandProbe(line string) probe {
	return probe{name: "command `" + line + "`", run: func(ctx context.Context, s *site) error {
		return succeed(s.program(ctx, s.binary, strings.Fields(s.vary(line))...))
	}}
}

func sqlProbe(name, sql string) probe {
	return probe{name: name, run: func(ctx context.Context, s *site) error {
		// The space keeps a query that begins with a comment from being read as an option.
		return succeed(s.program(ctx, "sqlite3", s.database, " "+sql))
	}}
}

// vary makes each repeat of a change a real one.
func (s *site) vary(text string) string {
	n := s.sent.Add(1)
	return strings.NewReplacer(
		"{n}", fmt.Sprint(n),
		"{newest}", fmt.Sprint("h", s.size),
		"{odd}", fmt.Sprint(n%2 == 1),
	).Replace(text)
}

func succeed(cmd *exec.Cmd) error {
	var stderr strings.Builder
	cmd.Stderr = &stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%w: %.500s", err, &stderr)
	}
	return nil
}
