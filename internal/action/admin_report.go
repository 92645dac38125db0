package action

import (
	"io"

	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/internal/report"
	"handoffd/store"
)

// ReportInput is the input of report.
type ReportInput struct {
	Period
	Project string `json:"project,omitempty" desc:"Only this project: its name or path"`
	Account string `json:"account,omitempty" desc:"Only this account: its name or id"`
	Format  string `json:"format,omitempty" is:"lower" enum:"text csv json" desc:"Default text. One of"`
}

// Report is the result of report, as its JSON format has it. The rows go to the stream only.
type Report struct {
	Since    null.Time     `json:"since"`
	Until    null.Time     `json:"until"`
	Handoffs []report.Row  `json:"handoffs"`
	Totals   report.Totals `json:"totals"`
}

func reportOnPeriod() *Capability {
	return define(Capability{
		Name:    "report",
		Title:   "Report on the handoffs of a period",
		Command: "report",
		Purpose: "One row for each handoff sent in the period, with who asked and approved, its outcome, " +
			"stage times and checks. Then drafts, refusals, duplicates stopped and estimated charges. " +
			"Concluded does not mean succeeded: the outcome says what our own checks found.",
		Risk:    handoff.Forbidden,
		Scope:   AllAccounts,
		Effects: reads(false),
		Errors:  []errcode.Code{errcode.NotFound},
	}, writeReport)
}

func writeReport(c *call, in *ReportInput) (Report, error) {
	out := c.Stream
	if out == nil {
		out = io.Discard
	}
	if err := c.narrowToAccount("account", in.Account); err != nil {
		return Report{}, err
	}
	opts := report.Options{
		Selection: store.Selection{Since: in.since, Until: in.until, Account: c.scope, Project: in.Project},
		Now:       c.now(),
		Price:     c.settings.Price,
		Format:    in.Format,
	}
	totals, err := report.Write(c.ctx, out, c.store, opts)
	if err != nil {
		return Report{}, err
	}
	return Report{Since: in.since, Until: in.until, Handoffs: []report.Row{}, Totals: totals}, nil
}
