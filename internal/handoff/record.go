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

// A Delta is the detail of every event that changes a Record. Applying each
// Set in order gives the stored Record.
type Delta struct {
	ServiceAt null.Time `json:"service_at,omitempty"` // the service's time for a stage
	Set       Values    `json:"set"`
	Was       Values    `json:"was,omitempty"`
}

type field struct {
	column string
	value  *null.Text
	stage  audit.Kind // the stage that usually brings this field
}

func (r *Record) fields() []field {
	t := &r.Timeline
	return []field{
		{column: "handoff_id", value: &r.ID},
		{column: "status", value: &r.Status},
		{column: "detected_at", value: (*null.Text)(&t.DetectedAt)},
		{column: "routed_at", value: (*null.Text)(&t.RoutedAt), stage: audit.Routed},
		{column: "specialist_id", value: &r.Specialist.ID, stage: audit.Routed},
		{column: "specialist_verified_at", value: (*null.Text)(&r.Specialist.VerifiedAt), stage: audit.Routed},
		{column: "accepted_at", value: (*null.Text)(&t.AcceptedAt), stage: audit.Accepted},
		{column: "delivered_at", value: (*null.Text)(&t.DeliveredAt), stage: audit.Delivered},
		{column: "verdict_at", value: (*null.Text)(&t.VerdictAt), stage: audit.Concluded},
		{column: "verdict", value: &r.Verdict, stage: audit.Concluded},
		{column: "record_url", value: &r.URL, stage: audit.Concluded},
	}
}

type reachedStage struct {
	kind audit.Kind
	at   null.Time // absent for a conclusion that only the status shows
}

// stagesReached returns, in order, the stages for which r has evidence.
func (r *Record) stagesReached() []reachedStage {
	var stages []reachedStage
	t := r.Timeline
	if t.RoutedAt != "" {
		stages = append(stages, reachedStage{kind: audit.Routed, at: t.RoutedAt})
	}
	if t.AcceptedAt != "" {
		stages = append(stages, reachedStage{kind: audit.Accepted, at: t.AcceptedAt})
	}
	if t.DeliveredAt != "" {
		stages = append(stages, reachedStage{kind: audit.Delivered, at: t.DeliveredAt})
	}
	if r.Stage() == Concluded {
		stages = append(stages, reachedStage{kind: audit.Concluded, at: t.VerdictAt})
	}
	return stages
}

// Adopt gives h its id, and whatever else r knows, in one event of the given
// kind, followed by one for each stage that r has already reached.
func (h *Handoff) Adopt(kind audit.Kind, r Record) []Change {
	first := Record{ID: r.ID, Status: r.Status, Timeline: Timeline{DetectedAt: r.Timeline.DetectedAt}}
	delta := &Delta{ServiceAt: r.Timeline.DetectedAt, Set: Values{}}
	before := h.fields()
	for i, f := range first.fields() {
		delta.note(f, *before[i].value)
	}
	h.Record = first
	h.State = Pending
	return append([]Change{{Kind: kind, Detail: delta}}, h.observe(r)...)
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
	addEvent := func(kind audit.Kind, at null.Time) {
		deltas[kind] = &Delta{ServiceAt: at, Set: Values{}}
		changes = append(changes, Change{Kind: kind, Detail: deltas[kind]})
	}
	for _, stage := range r.stagesReached() {
		if !h.announced(stage.kind) {
			h.markAnnounced(stage.kind)
			addEvent(stage.kind, stage.at)
		}
	}
	before := h.fields()
	for i, f := range r.fields() {
		if *f.value == *before[i].value {
			continue
		}
		kind := f.stageKind()
		if deltas[kind] == nil { // that stage is not being announced now
			kind = f.changeKind()
		}
		if deltas[kind] == nil {
			addEvent(kind, "")
		}
		deltas[kind].note(f, *before[i].value)
	}
	h.Record = r
	h.State = r.Stage()
	return changes
}

// stageKind returns the stage whose event should carry f, or "" if there is none.
func (f field) stageKind() audit.Kind {
	if f.column == "status" && *f.value == completed {
		return audit.Concluded
	}
	return f.stage
}

// changeKind returns the kind of event that carries f when no stage's event does.
func (f field) changeKind() audit.Kind {
	if f.column == "status" {
		return audit.StatusChanged
	}
	return audit.RecordChanged
}

func (d *Delta) note(f field, was null.Text) {
	if *f.value == was {
		return
	}
	d.Set[f.column] = *f.value
	if was != "" {
		if d.Was == nil {
			d.Was = Values{}
		}
		d.Was[f.column] = was
	}
}
