package handoff

import (
	"cmp"

	"handoffd/internal/audit"
	"handoffd/internal/null"
)

const completed = "completed"

// Stage returns the furthest stage that r has reached.
func (r *Record) Stage() State {
	switch t := r.Timeline; {
	case t.VerdictAt != "" || r.Status == completed:
		return Concluded
	case t.DeliveredAt != "":
		return Delivered
	case t.AcceptedAt != "":
		return Accepted
	case t.RoutedAt != "":
		return Routed
	}
	return Pending
}

// DeliveryTime returns the time that counts against the deadline.
func (r *Record) DeliveryTime() null.Time {
	return cmp.Or(r.Timeline.DeliveredAt, r.Timeline.VerdictAt)
}

// Values maps columns of the handoffs table to their values.
type Values map[string]null.Text

// Values returns the fields of r that are present.
func (r *Record) Values() Values {
	values := Values{}
	for _, f := range r.fields() {
		if f.value != "" {
			values[f.column] = f.value
		}
	}
	return values
}

// A Delta is the detail of every event that changes a Record. Applying each
// Set in order gives the stored Record.
type Delta struct {
	ServiceAt null.Time `json:"service_at,omitempty"` // the service's time for a stage
	Set       Values    `json:"set"`
	Was       Values    `json:"was,omitempty"`
}

type field struct {
	column string
	value  null.Text
	stage  audit.Kind // the stage that usually brings this field
}

func (r *Record) fields() []field {
	t := r.Timeline
	return []field{
		{"handoff_id", r.ID, ""},
		{"status", r.Status, ""},
		{"detected_at", null.Text(t.DetectedAt), ""},
		{"routed_at", null.Text(t.RoutedAt), audit.Routed},
		{"specialist_id", r.Specialist.ID, audit.Routed},
		{"specialist_verified_at", null.Text(r.Specialist.VerifiedAt), audit.Routed},
		{"accepted_at", null.Text(t.AcceptedAt), audit.Accepted},
		{"delivered_at", null.Text(t.DeliveredAt), audit.Delivered},
		{"verdict_at", null.Text(t.VerdictAt), audit.Concluded},
		{"verdict", r.Verdict, audit.Concluded},
		{"record_url", r.URL, audit.Concluded},
	}
}

// Adopt gives h its id, and whatever else r knows, in one event of the given
// kind, followed by one for each stage that r has already reached.
func (h *Handoff) Adopt(kind audit.Kind, r Record) []Change {
	first := Record{ID: r.ID, Status: r.Status, Timeline: Timeline{DetectedAt: r.Timeline.DetectedAt}}
	delta := &Delta{ServiceAt: r.Timeline.DetectedAt, Set: Values{}}
	before := h.fields()
	for i, f := range first.fields() {
		delta.note(f, before[i].value)
	}
	h.Record, h.State = first, Pending
	return append([]Change{{kind, delta}}, h.observe(r)...)
}

// observe replaces h's Record with r. Each stage is announced once, with the
// fields that came with it; any other difference is a change.
func (h *Handoff) observe(r Record) []Change {
	r.ID = h.ID
	if h.ErasedAt != "" {
		r.Verdict = ""
	}
	var changes []Change
	deltas := map[audit.Kind]*Delta{}
	begin := func(kind audit.Kind, at null.Time) {
		deltas[kind] = &Delta{ServiceAt: at, Set: Values{}}
		changes = append(changes, Change{kind, deltas[kind]})
	}
	for _, s := range []struct {
		kind audit.Kind
		at   null.Time
	}{
		{audit.Routed, r.Timeline.RoutedAt}, {audit.Accepted, r.Timeline.AcceptedAt},
		{audit.Delivered, r.Timeline.DeliveredAt}, {audit.Concluded, r.Timeline.VerdictAt},
	} {
		if reached := s.at != "" || s.kind == audit.Concluded && r.Status == completed; reached && h.announce(s.kind) {
			begin(s.kind, s.at)
		}
	}
	before := h.fields()
	for i, f := range r.fields() {
		if f.value == before[i].value {
			continue
		}
		kind, otherwise := f.stage, audit.RecordChanged
		if f.column == "status" {
			otherwise = audit.StatusChanged
			if f.value == completed {
				kind = audit.Concluded
			}
		}
		if deltas[kind] == nil {
			if kind = otherwise; deltas[kind] == nil {
				begin(kind, "")
			}
		}
		deltas[kind].note(f, before[i].value)
	}
	h.Record, h.State = r, r.Stage()
	return changes
}

func (d *Delta) note(f field, was null.Text) {
	if f.value == was {
		return
	}
	d.Set[f.column] = f.value
	if was != "" {
		if d.Was == nil {
			d.Was = Values{}
		}
		d.Was[f.column] = was
	}
}
