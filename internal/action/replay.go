package action

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"handoffd/internal/audit"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/internal/rawjson"
	"handoffd/store"
)

// A replay is what a handoff's events say that its row must hold.
type replay struct {
	facts  [len(factNames)]fact
	checks map[int]fact // by criterion; the text is the event's detail
	last   int64        // the seq of the last event that gave a fact
}

// A fact is a value, and the event that gave it.
type fact struct {
	text string
	seq  int64
}

// factNames are columns of handoffs: the texts, then what else a detail can set, then what events only imply.
var factNames = [...]string{
	"gap_summary", "acceptance_criteria", "domain_hint", "verdict",
	"deadline", "handoff_id", "status", "detected_at", "routed_at", "accepted_at", "delivered_at", "verdict_at",
	"specialist_id", "specialist_verified_at", "record_url",
	"state", "sent_at", "expired_at", "erased_at",
}

const (
	textFacts, impliedFacts = 4, 4 // how many of factNames

	filedState = "filed" // stands for whichever stage the record has reached
	present    = "set"   // stands for a time that events do not give exactly
)

// storedFacts returns s's values in the order of factNames.
func storedFacts(s *store.Stored) [len(factNames)]string {
	t, state := s.Timeline, string(s.State)
	if s.ID != "" && s.State == s.Stage() {
		state = filedState
	}
	var erased string
	if s.ErasedAt != "" {
		erased = present
	}
	return [...]string{
		string(s.Summary), string(s.CriteriaJSON), string(s.Hint), string(s.Verdict),
		string(s.Deadline), string(s.ID), string(s.Status), string(t.DetectedAt), string(t.RoutedAt), string(t.AcceptedAt), string(t.DeliveredAt), string(t.VerdictAt),
		string(s.Specialist.ID), string(s.Specialist.VerifiedAt), string(s.URL),
		state, string(s.SentAt), string(s.ExpiredAt), erased,
	}
}

// replayOf replays all of a handoff's events.
func replayOf(tx *store.Tx, ref string) (*replay, error) {
	r := &replay{}
	return r, tx.EachEvent(store.EventFilter{Ref: ref, Changes: true}, func(e *audit.Event) error { r.apply(e); return nil })
}

// apply takes in the next event, and reports whether it says anything about the row.
func (r *replay) apply(e *audit.Event) bool {
	set := func(name, text string) {
		if i := slices.Index(factNames[:], name); i >= 0 {
			r.facts[i] = fact{text, e.Seq}
		}
	}
	setAll := func(member string) {
		for name, value := range gjson.GetBytes(e.Detail, member).ForEach {
			set(name.Str, value.String())
		}
	}
	switch e.Kind {
	case audit.NeedDrafted:
		set("state", string(handoff.Draft))
		setAll("body")
	case audit.NeedSending:
		set("state", string(handoff.Sending))
		set("sent_at", string(e.At))
		setAll("body")
	case audit.NeedNotSent, audit.NeedRejected, audit.NeedUnconfirmed:
		set("state", strings.TrimPrefix(string(e.Kind), "need_"))
	case audit.NeedFiled, audit.NeedLinked, audit.NeedTracked,
		audit.Routed, audit.Accepted, audit.Delivered, audit.Concluded, audit.StatusChanged, audit.RecordChanged:
		set("state", filedState)
		setAll("set")
	case audit.DeadlineExpired:
		set("expired_at", string(e.At))
	case audit.DeadlineMet:
		set("expired_at", "")
	case audit.CheckRecorded:
		if r.checks == nil {
			r.checks = map[int]fact{}
		}
		detail := string(e.Detail)
		r.checks[int(gjson.Get(detail, "criterion").Int())] = fact{detail, e.Seq}
	case audit.Erased:
		setAll("set")
		for _, name := range factNames[:textFacts] {
			set(name, "")
		}
		set("erased_at", present)
		r.checks = nil
	default:
		return false
	}
	r.last = e.Seq
	return true
}

// survivors returns what the details say that is not text. An erasure restates that from
// the events, not from the row, so that erasing cannot make a changed row good.
func (r *replay) survivors() handoff.Values {
	values := handoff.Values{}
	for i := textFacts; i < len(factNames)-impliedFacts; i++ {
		if r.facts[i].seq != 0 {
			values[factNames[i]] = null.Text(r.facts[i].text)
		}
	}
	return values
}

// agrees reports whether a stored text is the logged one, which may have been shortened.
func agrees(stored, logged string) bool {
	start, cut := strings.CutSuffix(logged, rawjson.CutMark)
	return stored == logged || cut && strings.HasPrefix(stored, start)
}

// checkAgrees reports whether a stored check is the one in an event's detail. It compares the fields that
// every version has logged, so that a detail with more or fewer members than today's still agrees.
func checkAgrees(stored handoff.Check, detail string) bool {
	logged := gjson.Parse(detail)
	return stored.Passed == logged.Get("passed").Bool() &&
		string(stored.Evidence) == logged.Get("evidence").Str &&
		string(stored.Actor) == logged.Get("actor").Str &&
		string(stored.At) == logged.Get("at").Str
}

// contradiction returns how s differs from the earliest event that it differs from, if any.
func (r *replay) contradiction(tx *store.Tx, s *store.Stored) (first Fault, err error) {
	differs := func(what string, f fact) {
		first.keepEarlier(Fault{BadSeq: cmp.Or(f.seq, r.last), Ref: s.Ref(), Problem: fmt.Sprintf("%s disagrees with its events about its %s", s.Ref(), what)})
	}
	for i, stored := range storedFacts(s) {
		if !agrees(stored, r.facts[i].text) {
			differs(factNames[i], r.facts[i])
		}
	}
	for _, check := range s.Checks {
		if logged, ok := r.checks[check.Criterion]; !ok || !checkAgrees(check, logged.text) {
			differs("checks", r.checks[check.Criterion])
		}
	}
	for criterion, f := range r.checks {
		if !slices.ContainsFunc(s.Checks, func(c handoff.Check) bool { return c.Criterion == criterion }) {
			differs("checks", f)
		}
	}
	if s.ErasedAt == "" {
		return first, nil
	}
	local, err := tx.Local(s.Num)
	if cmp.Or(local.Notes, s.Project, s.NextStep) != "" || len(local.Labels) > 0 {
		differs("erasure: it holds text", r.facts[len(factNames)-1])
	}
	return first, err
}
