package store

import (
	"handoffd/internal/config"
	"handoffd/internal/null"
)

// A Stage is a row of stage_durations.
type Stage struct {
	Step       int // from 1
	Unfinished bool
	Seconds    *float64 // nil unless it is finished and timed
}

// Stages returns the stages that a handoff has reached. A tracked copy of another handoff has none.
func (tx *Tx) Stages(num int64) ([]Stage, error) {
	return collect(tx, func(s *Stage) []any { return []any{&s.Step, &s.Unfinished, &s.Seconds} },
		"SELECT step, progress = 'unfinished', seconds FROM stage_durations WHERE id = ? ORDER BY step", num)
}

// A Refusal counts one caller's calls of one capability that were refused for one reason.
type Refusal struct {
	Actor  null.Text `json:"actor"`
	Action null.Text `json:"action"`
	Code   string    `json:"code"`
	Calls  int       `json:"calls"`
}

// Refusals counts the calls of f's period, account and project that policy or a person refused, and the filings
// that handoffd or the service refused. A call about no handoff has a project only if its arguments name one.
func (tx *Tx) Refusals(f Filter) ([]Refusal, error) {
	const from = " FROM (SELECT *, coalesce((SELECT project FROM handoffs WHERE ref = e.ref), " +
		"detail ->> '$.args.project') AS project FROM audit_events e WHERE outcome <> 'ok')"
	projects, err := tx.spellings("SELECT DISTINCT CAST(project AS TEXT)"+from, f.Project, config.MatchProject(f.Project))
	if err != nil {
		return nil, err
	}
	w := (&EventFilter{Account: f.Account, Since: f.Since, Until: f.Until}).conditions()
	w.add(true, isRefusedCall+` AND outcome <> 'possible_duplicate' AND detail ->> '$.args.dry_run' IS NOT 1
		AND (action = 'find_specialist' OR outcome IN ('permission_denied', 'policy_violation'))`)
	w.add(f.Project != "", "project IN (SELECT value FROM json_each(?))", projects)
	query := "SELECT actor, action, outcome, count(*)" + from + w.String() + " GROUP BY 1, 2, 3 ORDER BY 4 DESC, 1, 2, 3"
	return collect(tx, func(r *Refusal) []any { return []any{&r.Actor, &r.Action, &r.Code, &r.Calls} }, query, w.args...)
}
