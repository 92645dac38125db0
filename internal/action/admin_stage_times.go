package action

import (
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/report"
	"handoffd/store"
)

// StageTimesInput is the input of get_stage_times.
type StageTimesInput struct {
	Account string `json:"account,omitempty" desc:"Only this account: its name or id"`
}

func getStageTimes() *Capability {
	return define(Capability{
		Name:    "get_stage_times",
		Title:   "Show how long each stage takes",
		Command: "audit stages",
		Purpose: "The median and the 90th percentile of each stage, over the newest 500 handoffs.",
		Risk:    handoff.Forbidden,
		Scope:   AllAccounts,
		Effects: reads(false),
		Errors:  []errcode.Code{errcode.NotFound},
	}, runStageTimes)
}

func runStageTimes(c *call, in *StageTimesInput) (out report.StageTimes, err error) {
	if err := c.narrowToAccount("account", in.Account); err != nil {
		return out, err
	}
	err = c.store.Read(func(tx *store.Tx) (err error) {
		out, err = report.TimeStages(tx, c.scope)
		return err
	})
	return out, err
}
