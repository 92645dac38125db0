package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/creack/pty"

	"handoffd/internal/testkit/rig/wire"
)

// A probe is one thing that a user can ask for.
type probe struct {
	name  string
	files bool // each run leaves one more need open
	run   func(context.Context, *site) error
	first []probe // these come before each run, and are not timed
}

// after returns p with those commands before each run.
func (p probe) after(lines ...string) probe {
	for _, line := range lines {
		p.first = append(p.first, commandProbe(line))
	}
	return p
}

// time runs p once, and returns the milliseconds.
func (p probe) time(ctx context.Context, s *site) (float64, error) {
	for _, first := range p.first {
		if err := first.run(ctx, s); err != nil {
			return 0, err
		}
	}
	start := time.Now()
	err := p.run(ctx, s)
	return millisSince(start), err
}

const (
	handOver  = "update {newest} --deliverable branch-{n}"
	failCheck = "check {newest} --criterion 1 --failed"
)

// A group is a row of the table in docs/performance.md, with the probes that may be its slowest.
type group struct {
	label  string
	probes []probe
}

// groups returns the rows. In their probes, h1 has a tenth of all events and h100 has texts of the greatest length.
func groups() ([]group, error) {
	recipes, err := cookbook()
	if err != nil {
		return nil, err
	}
	file := toolProbe(`find_specialist {"gap_summary":"PATCH /carts/{n} returns 409 after the gateway upgrade",` +
		`"acceptance_criteria":["200"],"deadline":"7d","allow_duplicate":true}`)
	file.files = true
	return []group{
		newGroup("Start to tool list", probe{name: "start", run: startAnotherServer}),
		newGroup("`search_handoffs`",
			toolProbe(`search_handoffs {"query":"token"}`),
			toolProbe(`search_handoffs {"query":"signing key rotated d'acces"}`),
			toolProbe(`search_handoffs {"query":"gatew"}`),
		),
		newGroup("Any other read tool or resource",
			toolProbe(`get_next_actions {}`),
			toolProbe(`get_handoff_status {"handoff_id":"{newest}"}`),
			toolProbe(`list_match_proposals {}`),
			toolProbe(`list_handoffs {}`),
			toolProbe(`list_handoffs {"project":"billing","state":"concluded"}`),
			toolProbe(`get_handoff {"handoff_id":"h1"}`),
			toolProbe(`get_related {"handoff_id":"h100"}`),
			toolProbe(`get_audit_log {"handoff_id":"h1"}`),
			toolProbe(`get_permissions {}`),
			toolProbe(`wait_for_handoff {"handoff_id":"h1","timeout_seconds":0}`),
			resourceProbe("handoffs"),
			resourceProbe("handoffs/h1/timeline"),
			resourceProbe("capabilities"),
		),
		newGroup("`get_audit_log` with a rare filter",
			toolProbe(`get_audit_log {"handoff_id":"h1","actor":"nobody"}`),
			toolProbe(`get_audit_log {"outcome":"rate_limited"}`),
			toolProbe(`get_audit_log {"since":"200d","until":"100d"}`),
		),
		newGroup("Updating, archiving or checking",
			toolProbe(`update_handoff {"handoff_id":"h100","labels":["n{n}"]}`),
			toolProbe(`archive_handoff {"handoff_id":"h43","restore":{odd}}`),
			toolProbe(`record_check {"handoff_id":"h42","criterion":1,"passed":true}`),
		),
		newGroup("Filing", file),
		newGroup("`brief`", commandProbe("brief")),
		newGroup("`update --deliverable`, `message` or `settle`",
			commandProbe(handOver),
			commandProbe("message {newest}").after(failCheck),
			commandProbe("message {newest} --sent").after(handOver, failCheck, "message {newest}"),
			terminalProbe("settle h41 --charged {n}"),
			commandProbe("message h1"),
		),
		newGroup("A command that shows a page of results",
			commandProbe("next"),
			commandProbe("list token --state all"),
			commandProbe("show h100"),
			commandProbe("audit list"),
			commandProbe("accounts"),
		),
		newGroup("`report` or `audit export` on a short period",
			commandProbe("report --since 1d"),
			commandProbe("audit export --since 10d --until 10d"),
		),
		newGroup("`doctor`, which checks the whole file", commandProbe("doctor")),
		newGroup("A page of a public view, in `sqlite3`",
			sqlProbe("SELECT * FROM handoffs ORDER BY id DESC LIMIT 50"),
			sqlProbe("SELECT * FROM accounts"),
			sqlProbe("SELECT * FROM handoff_timeline WHERE ref = 'h1'"),
			sqlProbe("SELECT * FROM tool_calls ORDER BY seq DESC LIMIT 50"),
			sqlProbe("SELECT * FROM filings ORDER BY seq DESC LIMIT 50"),
			sqlProbe("SELECT * FROM stage_durations WHERE ref = 'h1'"),
		),
		newGroup("A [cookbook](sql.md#cookbook) query", recipes...),
	}, nil
}

func newGroup(label string, probes ...probe) group { return group{label: label, probes: probes} }

// cookbook returns the queries in docs/sql.md.
func cookbook() ([]probe, error) {
	doc, err := os.ReadFile(filepath.Join("docs", "sql.md"))
	if err != nil {
		return nil, fmt.Errorf("run this from the repository's root: %w", err)
	}
	_, recipes, _ := strings.Cut(string(doc), "## Cookbook")
	var probes []probe
	for i, block := range strings.Split(recipes, "```sql")[1:] {
		query, _, _ := strings.Cut(block, "```")
		p := sqlProbe(query)
		p.name = fmt.Sprint("cookbook query ", i+1)
		probes = append(probes, p)
	}
	return probes, nil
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

func terminalProbe(line string) probe {
	return probe{name: "command `" + line + "`", run: func(ctx context.Context, s *site) error {
		cmd := s.program(ctx, s.binary, strings.Fields(s.vary(line))...)
		terminal, err := pty.Start(cmd)
		if err != nil {
			return err
		}
		defer terminal.Close()
		return cmd.Wait()
	}}
}

func sqlProbe(sql string) probe {
	return probe{name: "sqlite3 `" + sql + "`", run: func(ctx context.Context, s *site) error {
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
