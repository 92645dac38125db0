package handoff

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"handoffd/internal/audit"
	"handoffd/internal/null"
	"handoffd/internal/rawjson"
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

type columnValue struct {
	column string
	value  null.Text
}

// Repeats knows which values of one handoff's record have been announced, so that a service that
// goes back and forth is news only once. The zero value knows of none.
//
// A value's first return is logged as record_repeated, which is no news. From then on the row may
// take that value without an event, so the log stops growing while the row still follows the service.
type Repeats struct {
	announced map[columnValue]bool
	repeated  map[columnValue]bool
}

// Read takes in the handoff's next event.
func (r *Repeats) Read(e *audit.Event) {
	hasNewID := e.Kind == audit.NeedFiled || e.Kind == audit.NeedLinked
	if r.announced == nil || hasNewID {
		r.announced = map[columnValue]bool{}
		r.repeated = map[columnValue]bool{}
	}
	var delta Delta
	if json.Unmarshal(e.Detail, &delta) != nil {
		return // such a detail sets no value
	}
	for column, value := range delta.Set {
		switch {
		case e.Kind == audit.RecordRepeated:
			r.repeated[columnValue{column: column, value: value}] = true
		case e.Kind.Reaches(audit.Agent):
			r.announced[columnValue{column: column, value: value}] = true
		}
	}
}

// WithoutRepeatedNews returns changes without the news that was announced before.
func (r *Repeats) WithoutRepeatedNews(changes []Change) []Change {
	var kept []Change
	for _, change := range changes {
		if change.Kind == audit.StatusChanged || change.Kind == audit.RecordChanged {
			set := change.Detail.(*Delta).Set
			if holdsAll(r.repeated, set) {
				continue
			}
			if holdsAll(r.announced, set) {
				change.Kind = audit.RecordRepeated
			}
		}
		kept = append(kept, change)
	}
	return kept
}

func holdsAll(known map[columnValue]bool, set Values) bool {
	for column, value := range set {
		if !known[columnValue{column: column, value: value}] {
			return false
		}
	}
	return true
}

// allows reports whether a column may hold that value with no event. The logged one may have been cut to fit.
func (r *Repeats) allows(column, value string) bool {
	for known := range r.repeated {
		start, wasCut := strings.CutSuffix(string(known.value), rawjson.CutMark)
		if known.column == column && (start == value || wasCut && strings.HasPrefix(value, start)) {
			return true
		}
	}
	return false
}

// clockSkew is how far our clock and the service's may differ before a link is in doubt.
const clockSkew = 2 * time.Minute

// CompareLink sets the record of an id beside the attempt that it is thought to come from.
// The service shows no need's text, so times are all there is to go by: the record must
// begin while the POST was under way, and have no stage from before it.
func (h *Handoff) CompareLink(r Record, timeout time.Duration) (comparison string, fits bool) {
	filedAt := r.Timeline.DetectedAt
	theirs := "gives no filing time for that id"
	if filedAt != "" {
		theirs = fmt.Sprintf("filed that id at %s", filedAt)
	}
	comparison = fmt.Sprintf("The service %s, and it is %s; %s was sent at %s, and was %s.",
		theirs, r.Stage(), h.Ref(), h.SentAt, h.State)
	if filedAt == "" || h.SentAt == "" {
		return comparison, false
	}
	earliest := h.SentAt.Add(-clockSkew)
	for _, stage := range r.stagesReached() {
		if stage.at != "" && stage.at < earliest {
			return comparison, false
		}
	}
	return comparison, earliest <= filedAt && filedAt <= h.SentAt.Add(timeout+clockSkew)
}

// Unlink forgets a linked id and all that came with it, which leaves the need unconfirmed again.
func (h *Handoff) Unlink(now null.Time, s Schedule) []Change {
	why := Failure{Code: "outcome_unknown", Message: "its link to " + string(h.ID) + " was undone"}
	h.forgetID()
	h.Plan(now, s)
	return []Change{{Kind: audit.NeedUnconfirmed, Detail: why}}
}

func (h *Handoff) forgetID() {
	h.State = Unconfirmed
	h.Origin = Filed
	h.Record = Record{}
	h.Watch = Watch{}
	h.CheckedAt = ""
	h.ExpiredAt = ""
}

// TimedStates returns the states in which time is spent, in order.
func TimedStates() []State { return []State{Pending, Routed, Accepted, Delivered} }

// A Stay is the time that a handoff spent in one state, by the service's clock.
type Stay struct {
	State    State
	From, To null.Time // To is empty while it lasts
	Took     time.Duration
}

// Stays returns those that the timeline has a time for. Each ends where the next begins.
// The last goes on until now if the handoff, which is in the given state, is open.
func (t Timeline) Stays(current State, now null.Time) []Stay {
	times := []null.Time{t.DetectedAt, t.RoutedAt, t.AcceptedAt, t.DeliveredAt, t.VerdictAt}
	var stays []Stay
	for i, state := range TimedStates() {
		stay := Stay{State: state, From: times[i], To: cmp.Or(times[i+1:]...)}
		if stay.From != "" && (stay.To != "" || current.Open()) {
			stay.Took = max(0, cmp.Or(stay.To, now).Sub(stay.From))
			stays = append(stays, stay)
		}
	}
	return stays
}
