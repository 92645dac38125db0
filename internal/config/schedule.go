package config

import (
	"errors"
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // for TZ= on Windows

	"github.com/robfig/cron/v3"

	"handoffd/internal/handoff"
)

// ParseSchedule reads a cron spec: five fields, six with seconds, or a
// descriptor such as "@every 1m". It refuses one that is never due or is under a second.
func ParseSchedule(spec string) (cron.Schedule, error) {
	spec = strings.Join(strings.Fields(spec), " ")
	if at := strings.IndexByte(spec, '@'); at >= 0 {
		descriptor, period, _ := strings.Cut(spec[at:], " ") // the period keeps its case: 2M is not 2m
		spec = strings.TrimSpace(spec[:at] + strings.ToLower(descriptor) + " " + period)
	} else if !strings.Contains(spec, " ") { // the parser panics on a lone TZ=
		return nil, errors.New(`must be a cron spec, such as "@every 1m" or "*/5 * * * *"`)
	}
	if _, every, ok := strings.Cut(spec, "@every"); ok { // the parser would round a short period up
		period, err := handoff.ParseSpan(every)
		if errors.Is(err, handoff.ErrAmbiguousSpan) {
			return nil, err
		}
		if err != nil || period < time.Second {
			return nil, errors.New(`needs a period of at least 1s, as in "@every 30s"`)
		}
		return cron.Every(period), nil
	}
	if strings.Contains(spec, "TZ=") && !strings.Contains(spec, " ") {
		return nil, errors.New("has a zone but no times")
	}
	fields := cron.SecondOptional | cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor
	schedule, err := cron.NewParser(fields).Parse(spec)
	if err != nil {
		return nil, fmt.Errorf("is not a cron spec: %w", err)
	}
	if schedule.Next(time.Now()).IsZero() {
		return nil, errors.New("is never due")
	}
	return localSchedule{Schedule: schedule}, nil
}

// A localSchedule reads a spec without TZ= in the machine's zone, as cron does, whatever
// the zone of the time that it is given.
type localSchedule struct{ cron.Schedule }

func (l localSchedule) Next(t time.Time) time.Time { return l.Schedule.Next(t.Local()) }
