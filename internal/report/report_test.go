package report

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"log/slog"
	"testing"
	"time"

	"handoffd/internal/action"
	"handoffd/internal/audit"
	"handoffd/internal/config"
	"handoffd/internal/handoff"
	"handoffd/internal/mask"
	"handoffd/internal/null"
	"handoffd/internal/rawjson"
	"handoffd/internal/testkit/rig"
	"handoffd/poller"
	"handoffd/store"
)

const start = null.Time("2027-01-04T08:00:00.000Z")

func TestTheOutcomeSaysWhatOurChecksFound(t *testing.T) {
	reached := []store.Stage{{Step: 1}}
	pass1 := handoff.Check{Criterion: 1, Passed: true, At: start}
	pass2 := handoff.Check{Criterion: 2, Passed: true, At: start}
	fail2 := handoff.Check{Criterion: 2, At: start}
	early2 := handoff.Check{Criterion: 2, Passed: true, At: start.Add(-time.Hour)}
	tests := []struct {
		state  handoff.State
		stages []store.Stage
		checks []handoff.Check
		want   string
	}{
		{state: handoff.Routed, want: "copy"},
		{state: handoff.Delivered, stages: reached, checks: []handoff.Check{fail2}, want: "delivered"},
		{state: handoff.Concluded, stages: reached, want: "concluded_unchecked"},
		{state: handoff.Concluded, stages: reached, checks: []handoff.Check{pass1}, want: "concluded_unchecked"},
		{state: handoff.Concluded, stages: reached, checks: []handoff.Check{pass1, fail2}, want: "concluded_failed"},
		{state: handoff.Concluded, stages: reached, checks: []handoff.Check{pass1, pass2}, want: "concluded_passed"},
		{state: handoff.Concluded, stages: reached, checks: []handoff.Check{pass1, early2}, want: concludedUnchecked},
	}
	charges := map[string]Charge{
		"copy":                NoCharge,
		"delivered":           Possible,
		"concluded_unchecked": Possible,
		"concluded_failed":    Unlikely,
		"concluded_passed":    Likely,
	}
	for _, test := range tests {
		h := &handoff.Handoff{State: test.state, Need: handoff.Need{Criteria: []string{"a", "b"}}}
		h.ID = "id"
		h.Timeline.DeliveredAt = start
		standing := h.StandingAt(handoff.Facts{Checks: test.checks}, start)
		outcome := outcomeOf(h, &standing, test.stages)
		row := Row{Outcome: outcome, State: standing.State}
		row.setCharge(h, handoff.Price{Cents: 9900, Currency: "EUR"})
		if outcome != test.want || row.Charge != charges[test.want] || (row.AtMost == 99) == (outcome == copied) {
			t.Errorf("%+v: got %s, %s, at most %v", test, outcome, row.Charge, row.AtMost)
		}
	}
}

// reportOn returns the report on handoffs that took so long to be routed.
func reportOn(t *testing.T, waits ...time.Duration) Report {
	t.Helper()
	settings, err := config.Load(rig.New(t).Getenv, nil)
	if err != nil {
		t.Fatal(err)
	}
	parts := poller.NewParts(settings, "test", mask.New(), slog.New(slog.DiscardHandler))
	t.Cleanup(func() { _ = parts.Close() })
	err = parts.Store.Write(func(tx *store.Tx) error {
		for n, wait := range waits {
			h := &handoff.Handoff{Account: "a", State: handoff.Accepted}
			h.ID = null.Text(fmt.Sprint("id", n))
			h.CreatedAt = start
			h.Summary = `says "no", twice`
			h.Timeline = handoff.Timeline{
				DetectedAt: start,
				RoutedAt:   start.Add(wait),
				AcceptedAt: start.Add(30 * 24 * time.Hour),
			}
			if err := tx.Insert(h); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	path := action.New(parts, []*action.Capability{OnPeriod})
	request := action.Request{Caller: action.Caller{Via: audit.ViaCLI}, Name: "report"}
	r, err := action.Do[Report](t.Context(), path, request, struct{}{})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestAStageHasItsMedianAndItsWorstTime(t *testing.T) {
	for _, c := range []struct {
		waits  []time.Duration
		median float64
		worst  float64
	}{
		{waits: []time.Duration{1500 * time.Millisecond}, median: 1.5, worst: 1.5},
		{waits: []time.Duration{time.Hour, time.Second, time.Minute}, median: 60, worst: 3600},
		{waits: []time.Duration{time.Minute, time.Second, time.Hour, 2 * time.Second}, median: 31, worst: 3600},
	} {
		got := reportOn(t, c.waits...).Totals.Stages[0]
		if got.Finished != len(c.waits) || *got.Median != c.median || *got.Worst != c.worst {
			t.Errorf("%v: %d finished, with a median of %v and a worst of %v", c.waits, got.Finished, *got.Median, *got.Worst)
		}
	}
}

func TestCSVAndJSONHoldTheSameRows(t *testing.T) {
	const count = 2
	r := reportOn(t, 1500*time.Millisecond, time.Hour)
	var sheet bytes.Buffer
	if err := r.WriteCSV(&sheet); err != nil {
		t.Fatal(err)
	}
	if mark, _, _ := sheet.ReadRune(); mark != '\ufeff' {
		t.Fatalf("the sheet starts with %q, and no byte-order mark", mark)
	}
	table, err := csv.NewReader(&sheet).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	text, err := rawjson.Marshal(r)
	if err != nil {
		t.Fatal(err)
	}
	var document struct{ Handoffs []map[string]any }
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&document); err != nil {
		t.Fatal(err)
	}
	header := table[0]
	if len(table) != count+1 || len(document.Handoffs) != count || len(header) != len(document.Handoffs[0]) {
		t.Fatalf("%d lines under %v, and %d objects", len(table), header, len(document.Handoffs))
	}
	for i, object := range document.Handoffs {
		for column, name := range header {
			value, ok := object[name]
			if value == nil {
				value = ""
			}
			if cell := table[i+1][column]; !ok || cell != fmt.Sprint(value) {
				t.Fatalf("row %d, %s: %q in CSV and %v in JSON", i, name, cell, value)
			}
		}
	}
}
