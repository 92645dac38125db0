package handoff

import (
	"cmp"
	"slices"
	"strings"

	"github.com/segmentio/encoding/json"

	"handoffd/internal/audit"
	"handoffd/internal/null"
	"handoffd/internal/rawjson"
)

// A Body is the detail of need_drafted and need_sending.
type Body struct {
	Need *Need `json:"body,omitempty"`
}

// A Statement says outright what earlier events no longer do. It is the detail of erased and carried_over.
type Statement struct {
	Body
	Set    Values  `json:"set,omitempty"`
	Checks []Check `json:"checks,omitempty"`
}

// A Replay is a handoff as its events tell it. Verifying compares it with the row, and restoring rebuilds from it.
type Replay struct {
	Handoff
	Checks []Check // the latest of each criterion, in order
	Last   int64   // the seq of the last event that said anything about the row

	repeated Repeats
}

// Apply takes in the handoff's next event. A detail that was erased or cannot be read says nothing.
func (r *Replay) Apply(e *audit.Event) {
	var detail struct {
		Statement
		Check
		ChecksMoved bool  `json:"checks_moved"`
		Unneeded    *bool `json:"no_longer_needed"`
	}
	_ = json.Unmarshal(e.Detail, &detail)
	r.CreatedAt = cmp.Or(r.CreatedAt, e.At)
	r.Account = string(e.Account)

	switch e.Kind {
	case audit.NeedDrafted, audit.NeedSending:
		r.applyAttempt(e, detail.Need, detail.ChecksMoved)
	case audit.NeedNotSent, audit.NeedRejected, audit.NeedUnconfirmed:
		if r.ID != "" { // only undoing a link takes an id away
			r.forgetID()
		}
		r.State = State(strings.TrimPrefix(string(e.Kind), "need_"))
	case audit.NeedFiled, audit.NeedLinked, audit.NeedTracked:
		r.Origin = Origin(strings.TrimPrefix(string(e.Kind), "need_"))
		r.repeated = Repeats{}
		r.set(detail.Set)
	case audit.Routed, audit.Accepted, audit.Delivered, audit.Concluded:
		r.markAnnounced(e.Kind)
		r.set(detail.Set)
	case audit.StatusChanged, audit.RecordChanged,
		audit.DeliverableAdded, audit.MessageSent, audit.Settled, audit.Unsettled:
		r.set(detail.Set)
	case audit.RecordRepeated:
		r.repeated.Read(e)
		r.set(detail.Set)
	case audit.DeadlineExpired:
		r.markAnnounced(e.Kind)
		r.ExpiredAt = e.At
	case audit.DeadlineMet:
		r.ExpiredAt = ""
	case audit.CheckRecorded:
		r.putCheck(detail.Check)
	case audit.Erased:
		r.EraseText()
		r.ErasedAt = cmp.Or(r.ErasedAt, e.At)
		r.set(detail.Set)
		r.Checks = detail.Checks
	case audit.CarriedOver:
		r.Need = *cmp.Or(detail.Need, &Need{})
		r.set(detail.Set)
		r.Checks = detail.Checks
	default:
		r.applyMark(e, detail.Unneeded)
		return
	}
	r.Last = e.Seq
}

func (r *Replay) applyAttempt(e *audit.Event, need *Need, checksMoved bool) {
	r.Origin = Filed
	r.State = Draft
	r.ArchivedAt = ""
	r.UnneededAt = ""
	if e.Kind == audit.NeedSending {
		r.State = Sending
		r.SentAt = e.At
	}
	if need == nil {
		return
	}
	if checksMoved {
		r.moveChecks(need.Criteria)
	}
	r.Need = *need
	r.NeedDigest = need.Digest()
}

// applyMark takes in the working state that a restore needs, and that verifying does not compare.
func (r *Replay) applyMark(e *audit.Event, unneeded *bool) {
	switch {
	case e.Kind == audit.Archived:
		r.ArchivedAt = e.At
	case e.Kind == audit.Restored:
		r.ArchivedAt = ""
	case unneeded != nil:
		r.SetUnneeded(*unneeded, e.At)
	}
}

func (h *Handoff) set(values Values) {
	for _, c := range h.columns() {
		if value, found := values[c.name]; found {
			*c.value = string(value)
		}
	}
	if h.ID != "" {
		h.State = h.Stage()
	}
}

func (r *Replay) putCheck(check Check) {
	r.Checks = slices.DeleteFunc(r.Checks, func(c Check) bool { return c.Criterion == check.Criterion })
	r.Checks = append(r.Checks, check)
	slices.SortFunc(r.Checks, func(a, b Check) int { return cmp.Compare(a.Criterion, b.Criterion) })
}

// moveChecks follows a log of format 2, in which checks were renumbered when criteria came again in another order.
func (r *Replay) moveChecks(criteria []string) {
	unmatched := slices.Clone(criteria)
	checks := r.Checks
	r.Checks = nil
	for _, check := range checks {
		if check.Criterion < 1 || check.Criterion > len(r.Criteria) {
			continue
		}
		text := Plain(r.Criteria[check.Criterion-1])
		if i := slices.IndexFunc(unmatched, func(other string) bool { return Plain(other) == text }); i >= 0 {
			unmatched[i] = ""
			check.Criterion = i + 1
			r.putCheck(check)
		}
	}
}

// Allow takes from a row the values that the events leave open: the rest of a text that
// was cut to fit, and a value that the service may go back to without an event.
func (r *Replay) Allow(row *Handoff) {
	logged := r.columns()
	for i, c := range row.columns() {
		start, wasCut := strings.CutSuffix(*logged[i].value, rawjson.CutMark)
		if wasCut && strings.HasPrefix(*c.value, start) || r.repeated.allows(c.name, *c.value) {
			*logged[i].value = *c.value
		}
	}
	r.set(nil)
}

// Difference names the first thing in which a row and its checks disagree with the events, if there is one.
func (r *Replay) Difference(row *Handoff, checks []Check) string {
	logged := r.columns()
	for i, c := range row.columns() {
		if *c.value != *logged[i].value {
			return c.name
		}
	}
	switch {
	case !slices.Equal(row.Criteria, r.Criteria):
		return "acceptance_criteria"
	case (row.ErasedAt == "") != (r.ErasedAt == ""):
		return "erased_at"
	case !slices.Equal(checks, r.Checks):
		return "checks"
	}
	return ""
}

// Correct gives a row all that verifying compares, as the events have it.
func (r *Replay) Correct(row *Handoff) {
	row.State = r.State
	row.Need = r.Need
	row.Record = r.Record
	row.Dealings = r.Dealings
	row.SentAt = r.SentAt
	row.ExpiredAt = r.ExpiredAt
	row.ErasedAt = r.ErasedAt
}

// Stated returns all that verifying compares of a handoff with those checks.
func (h *Handoff) Stated(checks []Check) Statement {
	s := Statement{Set: Values{}, Checks: checks}
	for _, c := range h.columns() {
		s.Set[c.name] = null.Text(*c.value)
	}
	if h.Criteria != nil {
		s.Need = &h.Need
	}
	return s
}

// A column is one of the handoffs table that events account for.
type column struct {
	name  string
	value *string
}

func (h *Handoff) columns() []column {
	all := []column{
		{name: "gap_summary", value: (*string)(&h.Summary)},
		{name: "domain_hint", value: (*string)(&h.Hint)},
		{name: "deadline", value: (*string)(&h.Deadline)},
		{name: "sent_at", value: (*string)(&h.SentAt)},
		{name: "expired_at", value: (*string)(&h.ExpiredAt)},
	}
	for _, f := range h.fields() {
		all = append(all, column{name: f.column, value: (*string)(f.value)})
	}
	all = append(all, h.Dealings.columns()...)
	return append(all, column{name: "state", value: (*string)(&h.State)})
}
