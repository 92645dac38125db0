package e2e

import (
	"encoding/csv"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"handoffd/fakeapi"
	"handoffd/internal/config"
	"handoffd/internal/testkit/rig"
	"handoffd/internal/testkit/seed"
)

func TestReportPrintsEveryHandoffOnceInEachFormat(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Run("report", "--json").OK().Has("handoffs.#", 0)
	if _, err := seed.Fill(r.Home, seed.Options{Handoffs: 200, Open: 2, Identities: []config.Identity{{URL: r.API.URL(), Key: r.Agent.Key}}}); err != nil {
		t.Fatal(err)
	}
	r.MCP().File(rig.Need(1).With("gap_summary", "Colours \x1b[31m and \u202e a second\nline").Regardless())

	asJSON := r.Run("report", "--json").OK().Has("handoffs.#", 201).Has("handoffs.200.ref", "h201").Has("totals.handoffs", 201)
	if !gjson.Valid(asJSON.Stdout) || asJSON.Stdout != r.Run("report", "--format", "json").OK().Stdout {
		t.Error("--json is not the one document of --format json")
	}
	asCSV := r.Run("report", "--format", "csv").OK()
	if rows, err := csv.NewReader(strings.NewReader(asCSV.Stdout)).ReadAll(); err != nil || len(rows) != 202 || !strings.Contains(asCSV.Stderr, "Handoffs: 201") {
		t.Errorf("%d rows, %v; stderr: %s", len(rows), err, asCSV.Stderr)
	}
	for _, out := range []rig.Output{asJSON, asCSV, r.Run("report").OK()} {
		if strings.ContainsAny(out.Stdout, "\x1b\u202e") || !strings.Contains(out.Stdout, "Colours") {
			t.Errorf("the summary is missing, or controls the terminal: %q", out.Stdout[len(out.Stdout)-900:])
		}
	}
	r.Run("report", "--json", "--format", "csv").Exits(2)
	r.Run("report", "--json", "--since", "01/02/2027").Exits(1).Has("error.fields.0.field", "since")
}

func TestReportGivesEachStagesMedianAndWorst(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := r.MCP()
	for n, hours := range []time.Duration{9, 1, 4, 2} {
		id := s.File(rig.Need(n))
		r.API.Advance(id, fakeapi.Routed)
		r.API.Edit(id, func(h *fakeapi.Handoff) { h.DetectedAt = h.RoutedAt.Add(-hours * time.Hour) })
	}
	s.File(rig.Need(5))
	r.Run("poll").OK()

	r.Run("report", "--json").OK().
		Has("totals.stages.0.[stage,finished,unfinished,median_seconds,worst_seconds]", `["pending",4,1,10800,32400]`).
		Has("totals.stages.1.[stage,finished,unfinished,median_seconds,worst_seconds]", `["routed",0,4,null,null]`)
	const table = "STAGE FINISHED MEDIAN WORST UNFINISHED UNTIMED pending 4 3h 9h 1 0"
	wantWords(t, strings.Join(strings.Fields(r.Run("report").OK().Stdout), " "), table, "Dates are UTC")
	wantWords(t, pageText(signInToPage(t, servePage(t, r)).sees(200, "report", nil)), table, "Dates are UTC")
}
