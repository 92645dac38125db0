package action

import (
	"time"

	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
)

// A Period is the input that narrows something by time.
type Period struct {
	Since string `json:"since,omitempty" desc:"Start: a time with a zone, a UTC day or month, or a span ago (7d)"`
	Until string `json:"until,omitempty" desc:"End, included; written as since is"`

	zone         *time.Location // if set, a day or a time without a zone is read in it
	since, until null.Time
}

func (p *Period) check(c *call) (problems []errcode.Problem) {
	parse := handoff.ParsePeriod
	zone := time.Local
	if p.zone != nil {
		parse = handoff.ParsePeriodIn
		zone = p.zone
	}
	var err error
	if p.Since != "" {
		p.since, _, err = parse(p.Since, c.now(), zone)
		if err != nil {
			problems = append(problems, errcode.Problem{Field: "since", Message: err.Error()})
		}
	}
	if p.Until != "" {
		_, p.until, err = parse(p.Until, c.now(), zone)
		if err != nil {
			problems = append(problems, errcode.Problem{Field: "until", Message: err.Error()})
		}
	}
	if p.until != "" && p.until < p.since {
		problems = append(problems, errcode.Problem{Field: "until", Message: "is before since"})
	}
	return problems
}
