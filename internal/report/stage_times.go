package report

import (
	"slices"

	"handoffd/internal/handoff"
	"handoffd/internal/screen"
	"handoffd/store"
)

// timedHandoffs is how many of the newest handoffs say what is usual.
const timedHandoffs = 500

// StageTimes say how long handoffs usually spend in each stage, by the service's clock.
type StageTimes struct {
	Stages []StageTime `json:"stages" desc:"Only those that some handoff has finished"`
	Newest int         `json:"newest" desc:"The most handoffs that are covered"`
}

// A StageTime sums up every finished stay in one stage.
type StageTime struct {
	Stage    handoff.State `json:"stage"`
	Finished int           `json:"finished"`
	Median   float64       `json:"median_seconds"`
	Slow     float64       `json:"p90_seconds" desc:"Nine in ten took no longer"`
}

// TimeStages sums up the newest handoffs of one account, or of all, archived ones too.
func TimeStages(tx *store.Tx, account string) (StageTimes, error) {
	times := StageTimes{Stages: []StageTime{}, Newest: timedHandoffs}
	took, err := tx.StageSeconds(account, timedHandoffs)
	for _, stage := range stageOrder {
		seconds := took[stage]
		n := len(seconds)
		if n == 0 {
			continue
		}
		slices.Sort(seconds)
		times.Stages = append(times.Stages, StageTime{
			Stage:    stage,
			Finished: n,
			Median:   (seconds[(n-1)/2] + seconds[n/2]) / 2,
			Slow:     seconds[(9*n-1)/10],
		})
	}
	return times, err
}

// ShowStageTimes adds the times to a page.
func ShowStageTimes(p *screen.Page, t StageTimes) {
	if len(t.Stages) == 0 {
		p.Line("No handoff has finished a stage yet.")
		return
	}
	p.Row("STAGE", "FINISHED", "MEDIAN", "9 IN 10 WITHIN")
	for _, s := range t.Stages {
		p.Row(s.Stage, s.Finished, span(&s.Median), span(&s.Slow))
	}
}
