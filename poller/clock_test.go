package poller_test

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"handoffd/poller"
)

func TestTicksEachSecondAndLogsAFailureAtStartAndEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute-time.Millisecond)
		defer cancel()
		var log strings.Builder
		ticks := 0
		poller.Run(ctx, slog.New(slog.NewTextHandler(&log, nil)), func(context.Context) error {
			if ticks++; ticks > 10 && ticks < 40 {
				return errors.New("the disk is full")
			}
			return nil
		})
		lines := strings.Split(strings.TrimSpace(log.String()), "\n")
		if ticks != 60 || len(lines) != 2 || !strings.Contains(lines[0], "the disk is full") || !strings.Contains(lines[1], "watching again") {
			t.Errorf("%d ticks in a minute, and this log:\n%s", ticks, log.String())
		}
	})
}

func TestSchedules(t *testing.T) {
	from := time.Date(2027, 1, 4, 8, 0, 0, 0, time.UTC)
	for spec, want := range map[string]time.Duration{
		"@every 1m": time.Minute, " @EVERY  90 s ": 90 * time.Second, "@every 1d": 24 * time.Hour, "*/5 * * * *": 5 * time.Minute,
		"*/10 * * * * *": 10 * time.Second, "TZ=Asia/Tokyo 0 18 * * *": time.Hour, "CRON_TZ=UTC @Daily": 16 * time.Hour,
	} {
		if schedule, err := poller.ParseSchedule(spec); err != nil {
			t.Errorf("%q: %v", spec, err)
		} else if got := schedule.Next(from).Sub(from); got != want {
			t.Errorf("%q is next due in %s, want %s", spec, got, want)
		}
	}
	for _, spec := range []string{"", "1m", "TZ=UTC", "TZ=UTC@daily", "TZ=Nowhere * * * * *", "@every 100ms", "@every -1m", "@every", "0 0 30 2 *", "61 * * * *"} {
		if _, err := poller.ParseSchedule(spec); err == nil {
			t.Errorf("%q was accepted", spec)
		}
	}
}
