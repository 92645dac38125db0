package store

import (
	"cmp"

	"handoffd/internal/handoff"
	"handoffd/internal/null"
)

// A Selection is what a report covers. Each zero field selects all, and both ends of the period are included.
type Selection struct {
	Since   null.Time
	Until   null.Time
	Account string
	Project string // see handoff.InProject
}

func (s Selection) args() []any {
	return []any{string(s.Since), cmp.Or(string(s.Until), "~"), s.Account, s.Project}
}

// Selected returns the handoffs after number num that were last sent in the period, or created in it
// if they never were. It returns either the drafts or all the others.
func (tx *Tx) Selected(s Selection, drafts bool, num int64, limit int) ([]handoff.Handoff, error) {
	const where = `NOT INDEXED WHERE coalesce(sent_at, created_at) BETWEEN ?1 AND ?2 AND ?3 IN ('', account)
		AND (?4 = '' OR in_project(project, ?4)) AND (state = 'draft') = ?5 AND id > ?6 ORDER BY id LIMIT ?7`
	return tx.handoffs(where, append(s.args(), drafts, num, limit)...)
}

// A Stage is a row of stage_durations.
type Stage struct {
	Step       int // from 1
	Unfinished bool
	Seconds    *float64 // nil unless it is finished and timed
}

// Stages returns the stages that a handoff has reached. A tracked copy of another handoff has none.
func (tx *Tx) Stages(num int64) ([]Stage, error) {
	return collect(tx, func(s *Stage) []any { return []any{&s.Step, &s.Unfinished, &s.Seconds} },
		"SELECT step, progress = 'unfinished', seconds FROM stage_durations WHERE id = ?", num)
}

// A FilingStep is an event that brought a need here or sent it, or a call that asked for it to be filed.
type FilingStep struct {
	Kind     string
	Actor    null.Text
	Session  null.Text
	Approval null.Text
	Outcome  null.Text
}

// FilingSteps returns a handoff's steps in order, but for dry runs.
func (tx *Tx) FilingSteps(ref string) ([]FilingStep, error) {
	const query = `SELECT kind, actor, session, approval, outcome FROM audit_events INDEXED BY audit_by_ref
		WHERE ref = ? AND (kind IN ('need_drafted', 'need_sending', 'need_tracked')
			OR kind = 'call' AND action = 'find_specialist' AND detail ->> '$.args.dry_run' IS NOT 1)
		ORDER BY seq`
	return collect(tx, func(s *FilingStep) []any {
		return []any{&s.Kind, &s.Actor, &s.Session, &s.Approval, &s.Outcome}
	}, query, ref)
}

// A Refusal counts one caller's calls of one capability that were refused for one reason.
type Refusal struct {
	Actor  null.Text `json:"actor"`
	Action null.Text `json:"action"`
	Code   string    `json:"code"`
	Calls  int       `json:"calls"`
}

// Refusals counts the period's calls that policy or a person refused, and the filings that handoffd or
// the service refused. A call about no handoff has a project only if its arguments name one.
func (tx *Tx) Refusals(s Selection) ([]Refusal, error) {
	const query = `SELECT e.actor, e.action, e.outcome, count(*)
		FROM audit_events e INDEXED BY audit_failures
		LEFT JOIN handoffs h ON h.ref = e.ref LEFT JOIN accounts a ON a.id = e.account
		WHERE e.outcome <> 'ok' AND e.at BETWEEN ?1 AND ?2 AND ?3 IN ('', coalesce(a.merged_into, e.account))
		AND (e.outcome IN ('permission_denied', 'policy_violation') OR e.action = 'find_specialist'
			AND e.outcome IN ('invalid_input', 'rate_limited', 'service_rejected', 'unauthorized'))
		AND e.detail ->> '$.args.dry_run' IS NOT 1
		AND (?4 = '' OR in_project(coalesce(h.project, e.detail ->> '$.args.project'), ?4))
		GROUP BY 1, 2, 3 ORDER BY 4 DESC, 1, 2, 3`
	fields := func(r *Refusal) []any { return []any{&r.Actor, &r.Action, &r.Code, &r.Calls} }
	return collect(tx, fields, query, s.args()...)
}
