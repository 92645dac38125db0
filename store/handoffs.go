package store

import (
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"handoffd/internal/audit"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/internal/rawjson"
)

// handoffColumns and handoffFields list the same things in the same order.
const handoffColumns = "id, handoff_id, account, state, status, origin, project, deadline, " +
	"detected_at, routed_at, accepted_at, delivered_at, verdict_at, " +
	"specialist_id, specialist_verified_at, record_url, " +
	"created_at, sent_at, checked_at, expired_at, archived_at, erased_at, " +
	"need_digest, checkout, erased_criteria, unread, " +
	"poll_at, on_schedule, lease_until, hold_until, alarm_at, armed, " +
	"failures, denied_at, announced, concluded_at, " +
	"no_longer_needed_at, delivery_seen_at, " +
	"deliverable, deliverable_at, message_purpose, message_gist, message_sent_at, " +
	"settled_at, charged, charged_currency, " +
	"warnings, next_step, domain_hint, gap_summary, acceptance_criteria, verdict"

func handoffFields(h *handoff.Handoff) []any {
	t := &h.Timeline
	return []any{
		&h.Num, &h.ID, &h.Account, (*string)(&h.State), &h.Status, (*string)(&h.Origin), &h.Project, &h.Deadline,
		&t.DetectedAt, &t.RoutedAt, &t.AcceptedAt, &t.DeliveredAt, &t.VerdictAt,
		&h.Specialist.ID, &h.Specialist.VerifiedAt, &h.URL,
		&h.CreatedAt, &h.SentAt, &h.CheckedAt, &h.ExpiredAt, &h.ArchivedAt, &h.ErasedAt,
		&h.NeedDigest, &h.Checkout, &h.ErasedCriteria, &h.Unread,
		&h.PollAt, &h.OnSchedule, &h.LeaseUntil, &h.HoldUntil, &h.AlarmAt, &h.Armed,
		&h.Failures, &h.DeniedAt, &h.Announced, &h.ConcludedAt,
		&h.UnneededAt, &h.DeliverySeenAt,
		&h.Deliverable, &h.HandedOverAt, &h.Said, &h.SaidGist, &h.SaidAt,
		&h.SettledAt, amount{Text: &h.Charged}, &h.Currency,
		(*list)(&h.Warnings), &h.NextStep, &h.Hint, &h.Summary, (*list)(&h.Criteria), &h.Verdict,
	}
}

// An amount is stored as a number, so that SQL can compare and add it.
type amount struct{ *null.Text }

func (a amount) Scan(src any) error {
	if number, ok := src.(float64); ok {
		src = fmt.Sprintf("%.2f", number)
	}
	return a.Text.Scan(src)
}

// A list is stored as a JSON array, or NULL if it is empty.
type list []string

func (l *list) Value() (driver.Value, error) {
	if len(*l) == 0 {
		return nil, nil
	}
	text, err := rawjson.Marshal([]string(*l))
	return string(text), err
}

func (l *list) Scan(src any) error {
	*l = nil
	if src == nil {
		return nil
	}
	return json.Unmarshal(fmt.Append(nil, src), (*[]string)(l))
}

func (tx *Tx) handoffs(rest string, args ...any) ([]handoff.Handoff, error) {
	return collect(tx, handoffFields, "SELECT "+handoffColumns+" FROM handoffs "+rest, args...)
}

// Handoff returns the handoff with that number, or nil.
func (tx *Tx) Handoff(num int64) (*handoff.Handoff, error) {
	h, err := remember(tx, lookup{what: "handoff", num: num}, func(h *handoff.Handoff) error {
		return tx.scan("SELECT "+handoffColumns+" FROM handoffs WHERE id = ?", []any{num}, handoffFields(h)...)
	})
	if err != nil {
		return nil, err
	}
	if h.Account == "" { // there is no such row
		return nil, nil
	}
	// The caller may change its copy, but not the memo's.
	h.Criteria = slices.Clone(h.Criteria)
	h.Warnings = slices.Clone(h.Warnings)
	return &h, nil
}

// Find returns the account's handoff with that ref or service id, or nil. An
// empty account stands for all. A need of our own comes before a tracked copy of it.
func (tx *Tx) Find(account, id string) (*handoff.Handoff, error) {
	num, err := tx.numberOf(account, id)
	if err != nil {
		return nil, err
	}
	h, err := tx.Handoff(num)
	if err != nil {
		return nil, err
	}
	if !belongsTo(h, account) {
		return nil, nil
	}
	return h, nil
}

// belongsTo reports whether h exists and is the account's. An empty account stands for all.
func belongsTo(h *handoff.Handoff, account string) bool {
	return h != nil && (account == "" || h.Account == account)
}

// numberOf returns the number that a ref or service id stands for, or 0.
func (tx *Tx) numberOf(account, id string) (int64, error) {
	if num := handoff.ParseRef(id); num != 0 {
		return num, nil
	}
	const query = "SELECT id FROM handoffs WHERE handoff_id = ? AND ? IN ('', account) ORDER BY origin = 'tracked', id"
	return remember(tx, lookup{what: "number", key: id, account: account}, func(num *int64) error {
		return tx.scan(query, []any{id, account}, num)
	})
}

// Insert stores a new handoff and gives it its number, unless it brings one.
func (tx *Tx) Insert(h *handoff.Handoff) error {
	if h.Num == 0 {
		num, err := tx.nextNum()
		if err != nil {
			return err
		}
		h.Num = num
	}
	values := append(handoffFields(h), h.Ref())
	query := "INSERT INTO handoffs (" + handoffColumns + ", ref) VALUES (" + placeholders(len(values)) + ")"
	if err := tx.exec(query, values...); err != nil {
		return err
	}
	return tx.index(h)
}

// Update stores the columns in which h differs from before. Naming any other
// would rewrite its indexes for nothing, and most updates only move two times.
func (tx *Tx) Update(before, h *handoff.Handoff) error {
	var assignments []string
	var values []any
	oldFields := handoffFields(before)
	newFields := handoffFields(h)
	for i, column := range strings.Split(handoffColumns, ", ") {
		if !reflect.DeepEqual(oldFields[i], newFields[i]) {
			assignments = append(assignments, column+" = ?")
			values = append(values, newFields[i])
		}
	}
	if len(assignments) == 0 {
		return nil
	}
	query := "UPDATE handoffs SET " + strings.Join(assignments, ", ") + " WHERE id = ?"
	if err := tx.exec(query, append(values, h.Num)...); err != nil {
		return err
	}
	if h.Summary != before.Summary || h.Verdict != before.Verdict || h.Project != before.Project {
		return tx.index(h)
	}
	return nil
}

// HandoffByRef returns the handoff that an event or an approval refers to, or nil if it has none.
func (tx *Tx) HandoffByRef(ref null.Text) (*handoff.Handoff, error) {
	return tx.Handoff(handoff.ParseRef(string(ref)))
}

// nextNum returns the number for a new handoff. It passes over any ref that the log knows, so that
// a ref whose row was deleted never comes to mean another need.
func (tx *Tx) nextNum() (num int64, err error) {
	err = tx.scan(`WITH RECURSIVE candidates (num) AS (
			SELECT max(coalesce((SELECT max(id) FROM handoffs), 0), (SELECT up_to FROM retired_refs)) + 1
			UNION ALL
			SELECT num + 1 FROM candidates
			WHERE EXISTS (SELECT 1 FROM audit_events WHERE ref = 'h' || num AND kind <> 'call'))
		SELECT max(num) FROM candidates`, nil, &num)
	return num, err
}

// LastNum returns the highest number that has been given out or retired.
func (tx *Tx) LastNum() (int64, error) {
	next, err := tx.nextNum()
	return next - 1, err
}

// RetireNums keeps new handoffs from getting any number up to last.
func (tx *Tx) RetireNums(last int64) error {
	return tx.exec("UPDATE retired_refs SET up_to = max(up_to, ?)", last)
}

// Local is what people and agents add to a handoff. None of it is ever sent.
type Local struct {
	Notes  handoff.Notes
	Labels []string
}

// Local returns a handoff's notes and labels.
func (tx *Tx) Local(num int64) (l Local, err error) {
	err = tx.scan("SELECT text, last_from FROM notes WHERE id = ?", []any{num}, &l.Notes.Text, &l.Notes.LastFrom)
	if err != nil {
		return l, err
	}
	l.Labels, err = tx.Labels(num)
	return l, err
}

// Labels returns a handoff's labels in order.
func (tx *Tx) Labels(num int64) ([]string, error) {
	return collect(tx, alone[string], "SELECT label FROM labels WHERE id = ? ORDER BY label", num)
}

// SetLocal replaces a handoff's notes and labels.
func (tx *Tx) SetLocal(h *handoff.Handoff, l Local) error {
	err := tx.exec("INSERT OR REPLACE INTO notes VALUES (?, ?, ?)", h.Num, string(l.Notes.Text), l.Notes.LastFrom)
	if err != nil {
		return err
	}
	if err := tx.exec("DELETE FROM labels WHERE id = ?", h.Num); err != nil {
		return err
	}
	if err := tx.exec("INSERT INTO labels SELECT ?, value FROM json_each(?)", h.Num, (*list)(&l.Labels)); err != nil {
		return err
	}
	return tx.index(h)
}

// Checks returns the latest check of each criterion that has one.
func (tx *Tx) Checks(ref string) ([]handoff.Check, error) {
	const query = "SELECT criterion, passed, actor, at, evidence FROM checks WHERE ref = ? ORDER BY criterion"
	return collect(tx, checkFields, query, ref)
}

func checkFields(c *handoff.Check) []any {
	return []any{&c.Criterion, &c.Passed, &c.Actor, &c.At, &c.Evidence}
}

// SetCheck makes c the latest check of its criterion.
func (tx *Tx) SetCheck(ref string, c handoff.Check) error {
	const query = "INSERT OR REPLACE INTO checks VALUES (?, ?, ?, ?, ?, ?)"
	return tx.exec(query, ref, c.Criterion, c.Passed, c.Actor, c.At, c.Evidence)
}

// ReplaceChecks makes checks all that a handoff has.
func (tx *Tx) ReplaceChecks(ref string, checks []handoff.Check) error {
	if err := tx.exec("DELETE FROM checks WHERE ref = ?", ref); err != nil {
		return err
	}
	for _, check := range checks {
		if err := tx.SetCheck(ref, check); err != nil {
			return err
		}
	}
	return nil
}

// Standing returns where h stands at now.
func (tx *Tx) Standing(h *handoff.Handoff, now null.Time) (s handoff.Standing, err error) {
	var facts handoff.Facts
	if h.State.Unfiled() {
		facts, err = tx.whyUnfiled(h)
		if err != nil {
			return s, err
		}
	}
	if h.State == handoff.Draft || h.State == handoff.NotSent {
		facts.Approval, err = tx.LastFilingApproval(h.Ref())
		if err != nil {
			return s, err
		}
	}
	facts.Checks, err = remember(tx, lookup{what: "checks", num: h.Num}, func(checks *[]handoff.Check) (err error) {
		*checks, err = tx.Checks(h.Ref())
		return err
	})
	return h.StandingAt(facts, now), err
}

// whyUnfiled returns why the need's last attempt brought no id, and whether a slot has come free since.
func (tx *Tx) whyUnfiled(h *handoff.Handoff) (facts handoff.Facts, err error) {
	err = tx.EachEvent(EventFilter{Ref: h.Ref(), Changes: true}, func(e *audit.Event) error {
		switch e.Kind {
		case audit.NeedNotSent, audit.NeedRejected:
			facts = handoff.Facts{Failure: &handoff.Failure{}}
			_ = json.Unmarshal(e.Detail, facts.Failure) // one that was erased says nothing
		case audit.SlotFree:
			facts.SlotFree = true
		}
		return nil
	})
	return facts, err
}
