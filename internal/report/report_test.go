package report

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"handoffd/internal/handoff"
	"handoffd/internal/null"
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
		if got := newRow(h, &standing, test.stages); got.Outcome != test.want || got.Charge != charges[test.want] {
			t.Errorf("%+v: got %s, %s", test, got.Outcome, got.Charge)
		}
	}
}

func TestCSVAndJSONHoldTheSameRowsAcrossPages(t *testing.T) {
	const count = pageSize + 1
	db := store.New(filepath.Join(t.TempDir(), "handoffd.db"))
	t.Cleanup(func() { _ = db.Close() })
	err := db.Write(func(tx *store.Tx) error {
		for n := range count {
			h := &handoff.Handoff{Account: "a", State: handoff.Accepted}
			h.ID = null.Text(fmt.Sprint("id", n))
			h.CreatedAt = start
			h.Summary = `says "no", twice`
			h.Timeline = handoff.Timeline{
				DetectedAt: start,
				RoutedAt:   start.Add(1500 * time.Millisecond),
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
	write := func(format string) *bytes.Buffer {
		var out bytes.Buffer
		totals, err := Write(t.Context(), &out, db, Options{Now: start, Format: format})
		if err != nil || totals.Handoffs != count || *totals.Stages[0].Mean != 1.5 {
			t.Fatalf("%s: %+v, %v", format, totals, err)
		}
		return &out
	}
	table, err := csv.NewReader(write("csv")).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	var document struct{ Handoffs []map[string]any }
	decoder := json.NewDecoder(write("json"))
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
