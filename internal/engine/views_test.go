package engine_test

import (
	"bytes"
	"encoding/csv"
	"slices"
	"strings"
	"testing"
	"time"

	"handoffd/fakeapi"
	"handoffd/internal/action"
	"handoffd/internal/audit"
	"handoffd/internal/report"
	"handoffd/internal/screen"
	"handoffd/internal/testkit/rig"
)

func TestViewsSurviveErasureMergesAndRetries(t *testing.T) {
	t.Parallel()
	s := newYear(t)
	s.prints("SELECT handoff_id, kind, service_at, seen_at, erased FROM handoff_timeline WHERE ref = 'h6' ORDER BY seq", `
		id6|need_sending||01:00|1
		id6|need_filed|01:00|01:00|0
		id6|routed|05:00|08:00|0
		id6|accepted|04:00|08:00|0
		id6|concluded|07:30|08:00|1
		id6|erased||08:00|0`)
	s.prints("SELECT handoff_id, action, args, erased FROM tool_calls WHERE ref = 'h6' ORDER BY seq LIMIT 1", "id6|find_specialist||1")
	s.prints("SELECT outcome, handoff_id, detected_at, error IS NOT NULL FROM filings WHERE ref = 'h2' ORDER BY seq", `
		not_sent|||1
		rejected|||1
		filed|id2|00:00|0`)
	s.prints("SELECT stage, progress, seconds FROM stage_durations WHERE ref = 'h6' ORDER BY step", `
		pending|finished|14400.0
		routed|untimed|
		accepted|untimed|
		delivered|untimed|`)
	s.prints("SELECT count(DISTINCT account) FROM audit_events", "2")
	for _, view := range []string{"handoff_timeline", "tool_calls", "filings", "stage_durations"} {
		s.prints("SELECT DISTINCT account FROM "+view+" WHERE account IS NOT NULL", "A")
		if schema := s.shell(".schema " + view); !strings.Contains(schema, "-- Public.") {
			t.Errorf(".schema shows no comment: %s", schema)
		}
	}
}

func TestFilingsFollowALateReplyAndKeepTheExactBody(t *testing.T) {
	t.Parallel()
	s := newSim(t)
	finish := s.holdFiling()
	s.prints("SELECT outcome, handoff_id FROM filings", "sending|")
	s.after(2 * time.Minute)
	s.prints("SELECT outcome, handoff_id FROM filings", "unconfirmed|")
	id := finish()
	s.prints("SELECT outcome, handoff_id FROM filings", "filed|"+id)

	odd := rig.Need(2).With("gap_summary", "Odd text: \x00 \u2028 <é> \\ \"masked\":[\"x\"] 😀").With("deadline", "1d").Distinct()
	s.has(s.call("find_specialist", odd), "error", "")
	if got := s.Strings("SELECT body FROM filings ORDER BY seq"); !slices.Equal(got, s.API.Posts()) {
		t.Errorf("bodies %q, but the service got %q", got, s.API.Posts())
	}
	s.prints("SELECT count(args), count(masked) FROM tool_calls", "2|0")
}

func TestALinkedNeedAndItsTrackedCopyCountOnce(t *testing.T) {
	t.Parallel()
	s := newSim(t)
	s.API.Inject(fakeapi.Fault{Route: fakeapi.Needs, Times: 1, After: true, Cut: true})
	s.has(s.call("find_specialist", rig.Need(1)), "error.state", "unconfirmed")
	id := s.API.Handoffs()[0].ID
	s.has(s.status(id), "tracking.ref", "h2")
	s.has(s.call("update_handoff", rig.Args{"handoff_id": "h1", "link_handoff_id": id}), "error", "")
	s.has(s.person("report", nil), "totals.outcomes", `{"copy":1,"pending":1}`)
	s.prints("SELECT ref, outcome, handoff_id FROM filings", "h1|linked|"+id)
	s.prints("SELECT ref, stage, progress FROM stage_durations", "h1|pending|unfinished")
}

// A page may walk a table or an index in order, but may neither sort nor filter its way through one.
func TestPagesOfViewsUseIndexes(t *testing.T) {
	t.Parallel()
	s := newSim(t)
	s.file(1, "1d")
	for query, want := range map[string]string{
		"handoff_timeline WHERE ref = 'h1' ORDER BY seq":         "SEARCH e USING INDEX audit_changes_by_ref (ref=?)",
		"handoff_timeline WHERE ref = 'h1' AND kind = 'routed'":  "(ref=? AND kind=?)",
		"handoff_timeline ORDER BY seq DESC LIMIT 50":            "SCAN e USING INDEX audit_changes_by_seq",
		"tool_calls WHERE ref = 'h1' ORDER BY seq DESC LIMIT 50": "SEARCH e USING INDEX audit_by_ref (ref=?)",
		"tool_calls ORDER BY seq DESC LIMIT 50":                  "SCAN e",
		"tool_calls WHERE outcome <> 'ok'":                       "SCAN e USING INDEX audit_failures",
		"filings WHERE ref = 'h1' ORDER BY seq":                  "(ref=? AND kind=?)",
		"filings ORDER BY seq DESC LIMIT 50":                     "SEARCH s USING INDEX audit_changes (kind=?)",
		"stage_durations WHERE ref = 'h1'":                       "(ref=?)",
		"stage_durations ORDER BY id DESC LIMIT 50":              "SCAN h",
	} {
		plan := s.shell("EXPLAIN QUERY PLAN SELECT * FROM " + query)
		if rest := strings.Replace(plan, want, "", 1); rest == plan || strings.Contains(rest, "TEMP B-TREE") ||
			strings.Contains(rest, "SCAN e") || strings.Contains(rest, "SCAN h") || strings.Contains(rest, "SCAN a") {
			t.Errorf("%s: want %s, got\n%s", query, want, plan)
		}
	}
}

// report runs the capability as a script would.
func (s *sim) report(args rig.Args) report.Report {
	s.t.Helper()
	req := action.Request{Caller: action.Caller{Via: audit.ViaCLI}, Name: "report"}
	r, err := action.Do[report.Report](s.ctx, s.engine.Path, req, args)
	if err != nil {
		s.t.Fatal(err)
	}
	return r
}

func TestReportTellsConcludedFromSucceeded(t *testing.T) {
	t.Parallel()
	s := newYear(t)
	all := s.person("report", nil)
	s.has(all, "handoffs.#.outcome", `["concluded_passed","concluded_unchecked","unconfirmed","routed","delivered","concluded_unchecked"]`)
	s.has(all, "handoffs.#.late", `[false,false,true,true,true,false]`)
	s.has(all, "handoffs.0.[pending_seconds,routed_seconds,accepted_seconds,delivered_seconds,criteria,checks_passed]", `[3600,3600,5400,7200,2,2]`)
	s.has(all, "totals.[handoffs,late]", "[6,3]")
	s.has(all, "totals.stages.1", `{"stage":"routed","finished":2,"unfinished":1,"untimed":2,"median_seconds":7200,"worst_seconds":10800}`)
	s.has(s.person("report", rig.Args{"until": "2025-12"}), "handoffs.#.ref", `["h1"]`)

	var sheet bytes.Buffer
	january := s.report(rig.Args{"format": " CSV", "since": "2026-01", "until": "2026-01"})
	if err := january.WriteCSV(&sheet); err != nil {
		t.Fatal(err)
	}
	rows, err := csv.NewReader(&sheet).ReadAll()
	if err != nil || len(rows) != 6 {
		t.Fatalf("want a header and five rows: %v, %q", err, rows)
	}
	if got := rows[1][slices.Index(rows[0], "gap_summary")]; !strings.HasPrefix(got, "'=Uploads") {
		t.Errorf("a spreadsheet would compute %q", got)
	}

	var printed strings.Builder
	page := screen.New(&printed)
	report.Show(page, s.report(rig.Args{}))
	if err := page.Flush(); err != nil {
		t.Fatal(err)
	}
	text := strings.Join(strings.Fields(printed.String()), " ")
	for _, want := range []string{
		"h1 2025-12-31 concluded_passed - 1h 1h 1h 30m 2h 2/2 likely environment claude - GET /orders returns 401",
		"h6 2026-01-01 concluded_unchecked - 4h - - - 0/1 possible environment claude - (erased)",
		"Handoffs: 6, of which late: 3", "pending 4 3h 6h 0 1",
	} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in %s", want, text)
		}
	}
}
