package action

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"handoffd/internal/audit"
	"handoffd/internal/handoff"
	"handoffd/internal/jsontext"
	"handoffd/internal/null"
	"handoffd/store"
)

// A replay is what a handoff's events say that its row must hold.
type replay struct {
	ref    string
	last   int64           // the seq of its last change
	facts  map[string]fact // by column
	checks map[int]fact    // by criterion; the text is the event's detail
	erased int64           // the seq that erased it
}

// A fact is a value, and the event that gave it.
type fact struct {
	text string
	seq  int64
}

const (
	criteriaColumn = "acceptance_criteria"
	filedState     = "filed" // stands for whichever stage the record has reached
	present        = "set"   // stands for a time that events do not give exactly
)

var (
	needColumns = []string{"gap_summary", criteriaColumn, "domain_hint", "deadline"}
	textColumns = []string{"gap_summary", criteriaColumn, "domain_hint", "verdict"}
)

func newReplay(ref string) *replay {
	return &replay{ref: ref, facts: map[string]fact{}, checks: map[int]fact{}}
}

// apply takes in the next event, and reports whether it says anything about the row.
func (r *replay) apply(s *store.Step) bool {
	r.last = s.Seq
	set := func(column, text string) { r.facts[column] = fact{text, s.Seq} }
	setAll := func() {
		for column, value := range gjson.Get(s.Detail, "set").ForEach {
			set(column.Str, value.Str)
		}
	}
	switch kind := audit.Kind(s.Kind); kind {
	case audit.NeedDrafted, audit.NeedSending:
		body := gjson.Get(s.Detail, "body")
		for _, column := range needColumns {
			set(column, body.Get(column).String())
		}
		if set("state", string(handoff.Sending)); kind == audit.NeedDrafted {
			set("state", string(handoff.Draft))
		}
	case audit.NeedNotSent, audit.NeedRejected, audit.NeedUnconfirmed:
		set("state", strings.TrimPrefix(s.Kind, "need_"))
	case audit.NeedFiled, audit.NeedLinked, audit.NeedTracked,
		audit.Routed, audit.Accepted, audit.Delivered, audit.Concluded, audit.StatusChanged, audit.RecordChanged:
		set("state", filedState)
		setAll()
	case audit.DeadlineExpired:
		set("expired_at", present)
	case audit.DeadlineMet:
		set("expired_at", "")
	case audit.CheckRecorded:
		r.checks[int(gjson.Get(s.Detail, "criterion").Int())] = fact{s.Detail, s.Seq}
	case audit.Erased:
		setAll()
		for _, column := range textColumns {
			set(column, "")
		}
		set("erased_at", present)
		r.erased, r.checks = s.Seq, map[int]fact{}
	default:
		return false
	}
	return true
}

// columns returns h's values in the form of a replay's facts.
func columns(h *handoff.Handoff) handoff.Values {
	values := h.Values()
	values["gap_summary"], values["domain_hint"], values["deadline"], values["state"] = h.Summary, h.Hint, null.Text(h.Deadline), null.Text(h.State)
	if h.ID != "" && h.State == h.Stage() {
		values["state"] = filedState
	}
	if h.Criteria != nil {
		list, _ := jsontext.Marshal(h.Criteria) // strings always marshal
		values[criteriaColumn] = null.Text(list)
	}
	if h.ExpiredAt != "" {
		values["expired_at"] = present
	}
	if h.ErasedAt != "" {
		values["erased_at"] = present
	}
	return values
}

// agrees reports whether a stored text is the logged one, which may have been shortened.
func agrees(stored null.Text, logged string) bool {
	start, cut := strings.CutSuffix(logged, jsontext.CutMark)
	return string(stored) == logged || cut && strings.HasPrefix(string(stored), start)
}

// contradiction names the part of h that differs from the replay, the earliest event's first.
func (r *replay) contradiction(h *handoff.Handoff, checks []handoff.Check) (what string, seq int64) {
	differs := func(name string, f fact) {
		if f.seq == 0 {
			f.seq = r.last
		}
		if what == "" || f.seq < seq || f.seq == seq && name < what {
			what, seq = name, f.seq
		}
	}
	stored := columns(h)
	for column, f := range r.facts {
		if !agrees(stored[column], f.text) {
			differs(column, f)
		}
		delete(stored, column)
	}
	for column, value := range stored {
		if value != "" {
			differs(column, fact{})
		}
	}
	unstored := maps.Clone(r.checks)
	for _, check := range checks {
		if text, _ := jsontext.Marshal(check); string(text) != r.checks[check.Criterion].text {
			differs("checks", r.checks[check.Criterion])
		}
		delete(unstored, check.Criterion)
	}
	for _, f := range unstored {
		differs("checks", f)
	}
	return what, seq
}

// compare returns how the stored handoff disagrees with the replay, if it does.
func (r *replay) compare(tx *store.Tx) (Fault, error) {
	fault := func(seq int64, format string, args ...any) (Fault, error) {
		return Fault{BadSeq: seq, Ref: r.ref, Problem: r.ref + " " + fmt.Sprintf(format, args...)}, nil
	}
	h, checks, err := tx.Stored(r.ref)
	switch {
	case errors.Is(err, store.ErrMalformed):
		return fault(r.last, "was changed: a column holds a value of the wrong type")
	case err != nil:
		return Fault{}, err
	case h == nil:
		return fault(r.last, "has events, but its row was removed from handoffs")
	}
	if what, seq := r.contradiction(h, checks); what != "" {
		return fault(seq, "disagrees with its events about its %s", what)
	}
	if r.erased == 0 {
		return Fault{}, nil
	}
	local, err := tx.Local(h.Num)
	if slices.Max([]null.Text{local.Notes, h.Project, h.NextStep}) != "" || len(local.Labels) > 0 {
		return fault(r.erased, "was erased, but holds text")
	}
	return Fault{}, err
}

// compareHandoffs replays every handoff, and returns the contradiction of the earliest event.
func (v *verifier) compareHandoffs() (first Fault, err error) {
	err = v.store.Read(func(tx *store.Tx) error {
		var r *replay
		finish := func() error {
			if r == nil {
				return nil
			}
			fault, err := r.compare(tx)
			if v.Handoffs++; fault.Problem != "" && (first.Problem == "" || fault.BadSeq < first.BadSeq) {
				first = fault
			}
			return errors.Join(err, v.ctx.Err())
		}
		err := tx.EachStep("", func(s *store.Step) (err error) {
			if r == nil || s.Ref != r.ref {
				err = finish()
				r = newReplay(s.Ref)
			}
			r.apply(s)
			return err
		})
		if err = errors.Join(err, finish()); err != nil || first.Problem != "" {
			return err
		}
		ref, err := tx.Unlogged()
		if ref != nil {
			first = Fault{Ref: *ref, Problem: *ref + " has no events: its row was added to handoffs, or they were cut off"}
		}
		return err
	})
	return first, err
}
