package handoff_test

import (
	"maps"
	"testing"

	"pgregory.net/rapid"

	"handoffd/internal/audit"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/internal/testkit/property"
)

func TestEachDifferenceInARecordHasItsEvent(t *testing.T) {
	tests := []struct {
		name  string
		edit  func(*handoff.Record)
		state handoff.State
		want  []audit.Kind
	}{
		{"nothing", func(*handoff.Record) {}, handoff.Routed, nil},
		{
			"a new status",
			func(r *handoff.Record) { r.Status = "paused" },
			handoff.Routed,
			[]audit.Kind{audit.StatusChanged},
		},
		{
			"a new specialist",
			func(r *handoff.Record) { r.Specialist.ID = "b" },
			handoff.Routed,
			[]audit.Kind{audit.RecordChanged},
		},
		{
			"a stage withdrawn",
			func(r *handoff.Record) { r.Timeline.RoutedAt = "" },
			handoff.Pending,
			[]audit.Kind{audit.RecordChanged},
		},
		{
			"completed alone",
			func(r *handoff.Record) { r.Status = "completed" },
			handoff.Concluded,
			[]audit.Kind{audit.Concluded},
		},
		{"two stages", func(r *handoff.Record) {
			r.Timeline.AcceptedAt = minute(2)
			r.Timeline.DeliveredAt = minute(2)
		}, handoff.Delivered, []audit.Kind{audit.Accepted, audit.Delivered}},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			h := filed(eachDay)
			r := h.Record
			r.Timeline.RoutedAt = minute(1)
			r.Specialist.ID = "a"
			wantKinds(t, h.Polled(r, minute(1), minute(1), eachDay), audit.Routed)
			test.edit(&r)
			wantKinds(t, h.Polled(r, minute(2), minute(2), eachDay), test.want...)
			if h.State != test.state {
				t.Errorf("the state is %s, want %s", h.State, test.state)
			}
		})
	}
}

func TestAnErasedHandoffTakesNoVerdict(t *testing.T) {
	h := filed(eachDay)
	h.ErasedAt = sent
	r := h.Record
	r.Verdict = "text"
	wantKinds(t, h.Polled(r, minute(1), minute(1), eachDay))
	if h.Verdict != "" {
		t.Errorf("it has the verdict %q", h.Verdict)
	}
}

// anyRecord draws records that may skip stages, or take them back.
func anyRecord(t *rapid.T) handoff.Record {
	times := rapid.SampledFrom([]null.Time{"", "", minute(1), minute(200)})
	texts := rapid.SampledFrom([]null.Text{"", "a", "b"})
	return handoff.Record{
		ID:     "id",
		Status: rapid.SampledFrom([]null.Text{"pending", "paused", "completed"}).Draw(t, "status"),
		Timeline: handoff.Timeline{
			DetectedAt:  times.Draw(t, "detected"),
			RoutedAt:    times.Draw(t, "routed"),
			AcceptedAt:  times.Draw(t, "accepted"),
			DeliveredAt: times.Draw(t, "delivered"),
			VerdictAt:   times.Draw(t, "concluded"),
		},
		Specialist: handoff.Specialist{ID: texts.Draw(t, "specialist"), VerifiedAt: times.Draw(t, "verified")},
		Verdict:    texts.Draw(t, "verdict"),
		URL:        texts.Draw(t, "url"),
	}
}

// replay applies the deltas in changes to values, and checks that each names what it replaces.
func replay(t *rapid.T, values handoff.Values, changes []handoff.Change) {
	for _, change := range changes {
		delta, ok := change.Detail.(*handoff.Delta)
		if !ok {
			continue
		}
		for column, value := range delta.Set {
			if delta.Was[column] != values[column] {
				t.Fatalf("%s says that %s was %q, not %q", change.Kind, column, delta.Was[column], values[column])
			}
			values[column] = value
			if value == "" {
				delete(values, column)
			}
		}
	}
}

func TestDeltasGiveTheRecordAndEachStageIsAnnouncedOnce(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		h := &handoff.Handoff{State: handoff.Sending, SentAt: sent}
		h.Deadline = minute(100)
		values := handoff.Values{}
		announced := map[audit.Kind]int{}
		reached := map[audit.Kind]bool{}
		for i, r := range rapid.SliceOfN(rapid.Custom(anyRecord), 1, 8).Draw(t, "records") {
			var changes []handoff.Change
			if i == 0 {
				changes = h.Adopt(audit.NeedFiled, r)
			} else {
				changes = h.Polled(r, minute(30*i), minute(30*i), eachMinute)
			}
			replay(t, values, changes)
			if h.Record != r || !maps.Equal(values, valuesOf(r)) {
				t.Fatalf("the deltas give %v and the handoff has %v, want %v", values, valuesOf(h.Record), valuesOf(r))
			}
			for _, change := range changes {
				announced[change.Kind]++
			}
			for kind, shown := range map[audit.Kind]bool{
				audit.Routed:    r.Timeline.RoutedAt != "",
				audit.Accepted:  r.Timeline.AcceptedAt != "",
				audit.Delivered: r.Timeline.DeliveredAt != "",
				audit.Concluded: r.Timeline.VerdictAt != "" || r.Status == "completed",
			} {
				reached[kind] = reached[kind] || shown
				if announced[kind] > 1 || reached[kind] != (announced[kind] == 1) {
					t.Fatalf("%s was announced %d times; reached: %t", kind, announced[kind], reached[kind])
				}
			}
		}
		if announced[audit.DeadlineNear] > 1 || announced[audit.DeadlineExpired] > 1 {
			t.Fatalf("a deadline was announced twice: %v", announced)
		}
	})
}

// valuesOf returns the fields of r that are present.
func valuesOf(r handoff.Record) handoff.Values {
	values := (&handoff.Handoff{Record: r}).Stated(nil).Set
	maps.DeleteFunc(values, func(_ string, value null.Text) bool { return value == "" })
	return values
}
