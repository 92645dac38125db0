package store

import (
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"

	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/internal/rawjson"
)

// handoffColumns and handoffFields list the same things in the same order.
const handoffColumns = "id, handoff_id, account, state, status, origin, project, deadline, " +
	"detected_at, routed_at, accepted_at, delivered_at, verdict_at, specialist_id, specialist_verified_at, record_url, " +
	"created_at, sent_at, checked_at, expired_at, archived_at, erased_at, need_digest, masked_digest, unread, attention, " +
	"poll_at, on_schedule, lease_until, hold_until, alarm_at, armed, failures, denied_at, announced, concluded_at, " +
	"warnings, next_step, domain_hint, gap_summary, acceptance_criteria, verdict"

func handoffFields(h *handoff.Handoff) []any {
	t := &h.Timeline
	return []any{
		&h.Num, &h.ID, &h.Account, (*string)(&h.State), &h.Status, (*string)(&h.Origin), &h.Project, &h.Deadline,
		&t.DetectedAt, &t.RoutedAt, &t.AcceptedAt, &t.DeliveredAt, &t.VerdictAt, &h.Specialist.ID, &h.Specialist.VerifiedAt, &h.URL,
		&h.CreatedAt, &h.SentAt, &h.CheckedAt, &h.ExpiredAt, &h.ArchivedAt, &h.ErasedAt, &h.NeedDigest, &h.MaskedDigest,
		&h.Unread, (*int)(&h.Attention),
		&h.PollAt, &h.OnSchedule, &h.LeaseUntil, &h.HoldUntil, &h.AlarmAt, &h.Armed, &h.Failures, &h.DeniedAt, &h.Announced, &h.ConcludedAt,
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
	if *l = nil; src == nil {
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
	if err != nil || h.Account == "" {
		return nil, err
	}
	return &h, nil
}

// Find returns the account's handoff with that ref or service id, or nil. An
// empty account stands for all. A need of our own comes before a tracked copy of it.
func (tx *Tx) Find(account, id string) (h *handoff.Handoff, err error) {
	num := handoff.ParseRef(id)
	if num == 0 {
		num, err = remember(tx, lookup{what: "number", key: id, account: account}, func(num *int64) error {
			return tx.scan("SELECT id FROM handoffs WHERE handoff_id = ? AND ? IN ('', account) ORDER BY origin = 'tracked', id", []any{id, account}, num)
		})
	}
	if err == nil {
		h, err = tx.Handoff(num)
	}
	if h == nil || account != "" && h.Account != account {
		return nil, err
	}
	return h, nil
}

// Insert stores a new handoff and gives it its number, unless it brings one.
func (tx *Tx) Insert(h *handoff.Handoff) (err error) {
	if h.Num == 0 {
		h.Num, err = tx.nextNum()
		if err != nil {
			return err
		}
	}
	values := append(handoffFields(h), h.Ref(), projectName(h.Project))
	err = tx.exec("INSERT INTO handoffs ("+handoffColumns+", ref, project_name) VALUES ("+placeholders(len(values))+")", values...)
	if err != nil {
		return err
	}
	return tx.index(h)
}

// Update stores the columns in which h differs from before. Naming any other
// would rewrite its indexes for nothing, and most updates only move two times.
func (tx *Tx) Update(before, h *handoff.Handoff) error {
	var set []string
	var values []any
	old, fields, i := handoffFields(before), handoffFields(h), 0
	for column := range strings.SplitSeq(handoffColumns, ", ") {
		if !reflect.DeepEqual(old[i], fields[i]) {
			set, values = append(set, column), append(values, fields[i])
		}
		i++
	}
	if h.Project != before.Project {
		set, values = append(set, "project_name"), append(values, projectName(h.Project))
	}
	if len(set) == 0 {
		return nil
	}
	query, row := "UPDATE handoffs SET "+strings.Join(set, " = ?, ")+" = ? WHERE id = ?", lookup{what: "handoff", num: h.Num}
	// A poll that found nothing new touches nothing else that is remembered.
	if !slices.ContainsFunc(set, func(column string) bool { return column != "checked_at" && column != "poll_at" }) && reflect.DeepEqual(tx.memo[row], *before) {
		tx.note(row, *h)
		return tx.keeping(query, append(values, h.Num)...)
	}
	if err := tx.exec(query, append(values, h.Num)...); err != nil {
		return err
	}
	if h.Summary != before.Summary || h.Verdict != before.Verdict {
		return tx.index(h)
	}
	return nil
}

// projectName is what a project is called: the last part of its path.
func projectName(project null.Text) null.Text {
	if project == "" {
		return ""
	}
	return null.Text(strings.ToLower(path.Base(strings.ReplaceAll(string(project), `\`, "/"))))
}

// Local is what people and agents add to a handoff. None of it is ever sent.
type Local struct {
	Notes  null.Text
	Labels []string
}

// Local returns a handoff's notes and labels.
func (tx *Tx) Local(num int64) (l Local, err error) {
	if err := tx.scan("SELECT text FROM notes WHERE id = ?", []any{num}, &l.Notes); err != nil {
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
	if err := tx.exec("INSERT OR REPLACE INTO notes VALUES (?, ?)", h.Num, string(l.Notes)); err != nil {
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
	return collect(tx, func(c *handoff.Check) []any { return []any{&c.Criterion, &c.Passed, &c.Actor, &c.At, &c.Evidence} },
		"SELECT criterion, passed, actor, at, evidence FROM checks WHERE ref = ? ORDER BY criterion", ref)
}

// SetCheck makes c the latest check of its criterion.
func (tx *Tx) SetCheck(ref string, c handoff.Check) error {
	return tx.exec("INSERT OR REPLACE INTO checks VALUES (?, ?, ?, ?, ?, ?)", ref, c.Criterion, c.Passed, c.Actor, c.At, c.Evidence)
}
