package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"handoffd/internal/testkit/rig"
)

// The files in testdata/format1 were written by the first release (commit 9a75183), against the fake. They hold a
// handoff in every state, an approval in every stored state, an erasure, and a backup made on the way. Never rewrite
// them with a later version.
const format1Events = "97"

// format1Rows are the first release's public tables and views, with the columns and rows that it had.
var format1Rows = map[string]string{
	"accounts": "SELECT id, name, api_url, agent_id, created_at, merged_into, unread FROM accounts ORDER BY created_at LIMIT 1",
	"handoffs": `SELECT id, ref, handoff_id, account, state, status, origin, project, deadline, detected_at, routed_at,
		accepted_at, delivered_at, verdict_at, specialist_id, specialist_verified_at, record_url, created_at, sent_at,
		checked_at, expired_at, archived_at, erased_at, domain_hint, gap_summary, acceptance_criteria, verdict
		FROM handoffs WHERE id <= 14 ORDER BY id`,
	"checks": "SELECT ref, criterion, passed, actor, at, evidence FROM checks ORDER BY ref, criterion",
	"approvals": `SELECT id, account, action, ref, risk, reason, state, requested_by, requested_at, expires_at,
		decided_by, decided_via, decided_at, args FROM approvals ORDER BY id`,
	"audit_log":    "SELECT id FROM audit_log",
	"audit_events": "SELECT * FROM audit_events WHERE seq <= " + format1Events + " ORDER BY seq",
	"handoff_timeline": `SELECT seq, ref, handoff_id, account, kind, service_at, seen_at, actor, via, erased, detail
		FROM handoff_timeline WHERE seq <= ` + format1Events + " ORDER BY seq",
	"tool_calls": `SELECT seq, at, action, actor, via, session, account, ref, handoff_id, risk, approval, outcome,
		duration_ms, args, masked, erased FROM tool_calls WHERE seq <= ` + format1Events + " ORDER BY seq",
	"filings": `SELECT seq, ref, handoff_id, account, project, requested_by, risk, approval, approved_by, approved_via,
		outcome, error, approved_at, sent_at, outcome_at, detected_at, need_digest, erased, gap_summary, body
		FROM filings WHERE seq <= ` + format1Events + " ORDER BY seq",
	"stage_durations": `SELECT id, ref, handoff_id, account, project, step, stage, progress, started_at, ended_at,
		seconds, checked_at FROM stage_durations WHERE id <= 14 ORDER BY id, step`,
}

// format1Home returns a rig whose home is the one that the first release left.
func format1Home(t *testing.T) *rig.Rig {
	t.Helper()
	r := rig.New(t)
	for _, name := range []string{"handoffd.db", "handoffd.checkpoints"} {
		content, err := os.ReadFile(filepath.Join("testdata", "format1", name))
		if err != nil {
			t.Fatal(err)
		}
		r.WriteFile(filepath.Join(r.Home, name), string(content))
	}
	return r
}

func TestAReleasedDatabaseKeepsItsRowsAndVerifies(t *testing.T) {
	t.Parallel()
	r := format1Home(t)
	released := map[string]string{}
	for name, query := range format1Rows {
		released[name] = r.Text(query)
		if released[name] == "" {
			t.Fatalf("the released file has no %s", name)
		}
	}
	if n := r.Int("SELECT count(DISTINCT state) FROM handoffs"); n != 10 {
		t.Fatalf("the released file has %d states, not all 10", n)
	}
	compare := func(when string) {
		t.Helper()
		for name, query := range format1Rows {
			if got := r.Text(query); got != released[name] {
				t.Errorf("%s, %s has\n%s\nand had\n%s", when, name, got, released[name])
			}
		}
	}

	r.Run("audit", "verify", "--json").OK().Has("seq", format1Events).Has("handoffs", 14).Has("erasures", 3)
	compare("after the migration")

	s := r.MCP()
	s.Call("find_specialist", rig.Need(1)).OK().Has("tracking.ref", "h15")
	s.Close()
	r.Run("audit", "verify", "--json").OK().Has("handoffs", 15)
	compare("after new events")
}

func TestAReleasedBackupOpensAndVerifies(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	content, err := os.ReadFile(filepath.Join("testdata", "format1", "backup.db"))
	if err != nil {
		t.Fatal(err)
	}
	r.WriteFile(r.DBPath(), string(content))
	r.Run("audit", "verify", "--json").OK().Has("handoffs", 12)
}
