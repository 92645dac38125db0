package config_test

import (
	"testing"
	"time"

	"handoffd/internal/config"
)

func TestSchedules(t *testing.T) {
	from := time.Date(2027, 1, 4, 8, 0, 0, 0, time.UTC)
	for spec, want := range map[string]time.Duration{
		"@every 1m": time.Minute, " @EVERY  90 s ": 90 * time.Second, "@every 1d": 24 * time.Hour, "*/5 * * * *": 5 * time.Minute,
		"*/10 * * * * *": 10 * time.Second, "TZ=Asia/Tokyo 0 18 * * *": time.Hour, "CRON_TZ=UTC @Daily": 16 * time.Hour,
	} {
		if schedule, err := config.ParseSchedule(spec); err != nil {
			t.Errorf("%q: %v", spec, err)
		} else if got := schedule.Next(from).Sub(from); got != want {
			t.Errorf("%q is next due in %s, want %s", spec, got, want)
		}
	}
	for _, spec := range []string{"", "1m", "TZ=UTC", "TZ=UTC@daily", "TZ=Nowhere * * * * *", "@every 100ms", "@every -1m", "@every", "0 0 30 2 *", "61 * * * *"} {
		if _, err := config.ParseSchedule(spec); err == nil {
			t.Errorf("%q was accepted", spec)
		}
	}
}
