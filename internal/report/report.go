// Package report gives one row for each handoff of a period, the drafts last, and their totals.
package report

import (
	"slices"

	"handoffd/internal/action"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/store"
)

// Input is the input of report.
type Input struct {
	action.Period
	Project string `json:"project,omitempty" desc:"Only this project: its name or path"`
	Account string `json:"account,omitempty" desc:"Only this account: its name or id"`
	Format  string `json:"format,omitempty" is:"lower" enum:"text csv json" desc:"Default text. One of"`
}

// A Report is the result of report.
type Report struct {
	Since    null.Time `json:"since"`
	Until    null.Time `json:"until"`
	Handoffs []Row     `json:"handoffs"`
	Totals   Totals    `json:"totals"`
}

// Len tells the path whether anything was found.
func (r Report) Len() int { return len(r.Handoffs) }

// OnPeriod is the capability report.
var OnPeriod = action.Read(action.Capability{
	Name:    "report",
	Title:   "Report on the handoffs of a period",
	Command: "report",
	Purpose: "One row for each handoff sent in the period, with who asked and approved, its outcome, " +
		"stage times and checks. Then drafts, refusals, duplicates stopped and charges. " +
		"Concluded does not mean succeeded: the outcome says what our own checks found.",
	Risk:  handoff.Forbidden,
	Scope: action.AllAccounts,
}, run)

func run(c *action.Env, tx *store.Tx, in *Input) (Report, error) {
	if err := c.Narrow(tx, "account", in.Account); err != nil {
		return Report{}, err
	}
	filter := store.Filter{Account: c.Scope, Project: in.Project, Since: in.First, Until: in.Last, WithArchived: true}
	handoffs, err := tx.List(filter, store.NoLimit)
	if err != nil {
		return Report{}, err
	}
	var drafts []Row
	out := Report{Since: in.First, Until: in.Last, Handoffs: []Row{}}
	for _, h := range slices.Backward(handoffs) {
		row, err := readRow(c, tx, &h)
		if err != nil {
			return Report{}, err
		}
		if row.State == handoff.Draft {
			drafts = append(drafts, row)
		} else {
			out.Handoffs = append(out.Handoffs, row)
		}
	}
	out.Handoffs = append(out.Handoffs, drafts...)
	out.Totals = totalsOf(out.Handoffs, c.Settings.Price)
	out.Totals.Refusals, err = tx.Refusals(filter)
	return out, err
}
