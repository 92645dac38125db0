package proof

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"handoffd/internal/audit"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/store"
)

// These stand for values that events do not give exactly.
const (
	anyStage = "filed" // the state is whichever stage the service's record has reached
	anyTime  = "set"
)

// An erasure empties textColumns. It states the deadline and the rest of the service's record
// again, since it may erase the details that gave them.
var textColumns = []string{"gap_summary", "acceptance_criteria", "domain_hint", "verdict"}

// A replay is what a handoff's events say that its row must hold.
type replay struct {
	ref     string
	columns map[string]loggedValue // by the column's name in handoffs
	checks  map[int]loggedCheck    // by criterion
	last    int64                  // the seq of the last event that said anything about the row

	// repeated has, by column, the values that the row may take again without an event. See handoff.Repeats.
	repeated map[string][]string
}

type loggedValue struct {
	text string
	seq  int64
}

type loggedCheck struct {
	check handoff.Check
	seq   int64
}

// bodyDetail is the detail of need_drafted and need_sending.
type bodyDetail struct {
	Body *struct {
		Summary  string          `json:"gap_summary"`
		Criteria json.RawMessage `json:"acceptance_criteria"` // the row holds the same JSON text
		Deadline string          `json:"deadline"`
		Hint     string          `json:"domain_hint"`
	} `json:"body"`
	ChecksMoved bool `json:"checks_moved"`
}

// setDetail is the part that a handoff.Delta and an erasedDetail have in common.
type setDetail struct {
	Set handoff.Values `json:"set"`
}

func newReplay(ref string) *replay {
	return &replay{ref: ref, columns: map[string]loggedValue{}, checks: map[int]loggedCheck{}}
}

// replayOf replays all of a handoff's events. Where they allow a column several values, it takes the row's.
func replayOf(tx *store.Tx, ref string) (*replay, error) {
	r := newReplay(ref)
	err := tx.EachEvent(store.EventFilter{Ref: ref, Changes: true}, func(e *audit.Event) error {
		r.apply(e)
		return nil
	})
	if err != nil {
		return nil, err
	}
	h, err := tx.Handoff(handoff.ParseRef(ref))
	if err != nil || h == nil {
		return r, err
	}
	row := h.Values()
	for column := range r.repeated {
		if stored := string(row[column]); r.isRepeated(column, stored) {
			r.columns[column] = loggedValue{text: stored, seq: r.columns[column].seq}
		}
	}
	return r, nil
}

// isReplayed reports whether e says anything about a handoff's row.
func isReplayed(e *audit.Event) bool {
	r := newReplay(string(e.Ref))
	r.apply(e)
	return e.Ref != "" && r.last != 0
}

// apply takes in the handoff's next event.
func (r *replay) apply(e *audit.Event) {
	switch e.Kind {
	case audit.NeedDrafted:
		r.set(e, "state", string(handoff.Draft))
		r.setBody(e)
	case audit.NeedSending:
		r.set(e, "state", string(handoff.Sending))
		r.set(e, "sent_at", string(e.At))
		r.setBody(e)
	case audit.NeedNotSent, audit.NeedRejected, audit.NeedUnconfirmed:
		r.undoLink(e)
		r.set(e, "state", strings.TrimPrefix(string(e.Kind), "need_"))
	case audit.NeedFiled, audit.NeedLinked, audit.NeedTracked,
		audit.Routed, audit.Accepted, audit.Delivered, audit.Concluded, audit.StatusChanged, audit.RecordChanged:
		r.set(e, "state", anyStage)
		r.setValues(e)
	case audit.RecordRepeated:
		r.setValues(e)
		r.allowValues(e)
	case audit.DeadlineExpired:
		r.set(e, "expired_at", string(e.At))
	case audit.DeadlineMet:
		r.set(e, "expired_at", "")
	case audit.CheckRecorded:
		check := detailOf[handoff.Check](e)
		r.checks[check.Criterion] = loggedCheck{check: check, seq: e.Seq}
	case audit.Erased:
		r.setValues(e)
		for _, name := range textColumns {
			r.set(e, name, "")
		}
		r.set(e, "erased_at", anyTime)
		clear(r.checks)
	default:
		return
	}
	r.last = e.Seq
}

// undoLink empties what came with an id. Only undoing a link takes a need from a stage back to having no id.
func (r *replay) undoLink(e *audit.Event) {
	if r.columns["state"].text != anyStage {
		return
	}
	for _, column := range append(handoff.RecordColumns(), "expired_at") {
		r.set(e, column, "")
	}
	clear(r.repeated)
}

func (r *replay) set(e *audit.Event, column, text string) {
	r.columns[column] = loggedValue{text: text, seq: e.Seq}
}

func (r *replay) setValues(e *audit.Event) {
	for column, value := range detailOf[setDetail](e).Set {
		r.set(e, column, string(value))
	}
}

func (r *replay) allowValues(e *audit.Event) {
	if r.repeated == nil {
		r.repeated = map[string][]string{}
	}
	for column, value := range detailOf[setDetail](e).Set {
		r.repeated[column] = append(r.repeated[column], string(value))
	}
}

// isRepeated reports whether the events let a column hold that text, whatever they set last.
func (r *replay) isRepeated(column, stored string) bool {
	return slices.ContainsFunc(r.repeated[column], func(logged string) bool { return agrees(stored, logged) })
}

func (r *replay) setBody(e *audit.Event) {
	detail := detailOf[bodyDetail](e)
	body := detail.Body
	if body == nil {
		return
	}
	if detail.ChecksMoved {
		r.moveChecks(e, body.Criteria)
	}
	criteria := string(body.Criteria)
	if criteria == "null" {
		criteria = ""
	}
	r.set(e, "gap_summary", body.Summary)
	r.set(e, "acceptance_criteria", criteria)
	r.set(e, "deadline", body.Deadline)
	if body.Hint != "" {
		r.set(e, "domain_hint", body.Hint)
	}
}

// moveChecks follows a need that is sent again with its criteria in another order.
func (r *replay) moveChecks(e *audit.Event, criteria json.RawMessage) {
	var from, to []string
	// Criteria that cannot be read move no check, which the comparison then reports.
	_ = json.Unmarshal([]byte(r.columns["acceptance_criteria"].text), &from)
	_ = json.Unmarshal(criteria, &to)
	var checks []handoff.Check
	for _, criterion := range slices.Sorted(maps.Keys(r.checks)) {
		checks = append(checks, r.checks[criterion].check)
	}
	clear(r.checks)
	for _, check := range handoff.MoveChecks(checks, from, to) {
		r.checks[check.Criterion] = loggedCheck{check: check, seq: e.Seq}
	}
}

// keptValues returns what an erasure states again. They come from the events
// and not from the row, so that erasing cannot make a changed row good.
func (r *replay) keptValues() handoff.Values {
	values := handoff.Values{}
	for _, name := range append(handoff.RecordColumns(), "deadline") {
		if logged, ok := r.columns[name]; ok && !slices.Contains(textColumns, name) {
			values[name] = null.Text(logged.text)
		}
	}
	return values
}
