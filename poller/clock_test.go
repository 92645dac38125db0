package poller

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestTicksEachSecondAndLogsAFailureAtStartAndEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute-time.Millisecond)
		defer cancel()
		var log strings.Builder
		ticks := 0
		eachSecond(ctx, slog.New(slog.NewTextHandler(&log, nil)), func(context.Context) error {
			ticks++
			if ticks > 10 && ticks < 40 {
				return errors.New("the disk is full")
			}
			return nil
		})
		lines := strings.Split(strings.TrimSpace(log.String()), "\n")
		if ticks != 60 || len(lines) != 2 ||
			!strings.Contains(lines[0], "the disk is full") || !strings.Contains(lines[1], "watching again") {
			t.Errorf("%d ticks in a minute, and this log:\n%s", ticks, log.String())
		}
	})
}
