package store

import (
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"handoffd/internal/handoff"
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
	"no_longer_needed_at, dismissed, delivery_seen_at, " +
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
		&h.UnneededAt, &h.Dismissed, &h.DeliverySeenAt,
		(*list)(&h.Warnings), &h.NextStep, &h.Hint, &h.Summary, (*list)(&h.Criteria), &h.Verdict,
	}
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
