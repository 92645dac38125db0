package handoff

import (
	"encoding/json"
	"strings"

	"handoffd/internal/audit"
	"handoffd/internal/null"
	"handoffd/internal/rawjson"
)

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
