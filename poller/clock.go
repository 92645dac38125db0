package poller

import (
	"context"
	"log/slog"
	"time"
)

// firstTick lets a host's handshake have the processor first.
const firstTick = 50 * time.Millisecond

// eachSecond calls tick shortly after it starts and then each second, until ctx ends.
// Ticks fall on the whole second, as a schedule's times do. A failure is logged
// when it starts and when it ends.
func eachSecond(ctx context.Context, log *slog.Logger, tick func(context.Context) error) {
	timer := time.NewTimer(firstTick)
	defer timer.Stop()
	var failure string
	for {
		select {
		case <-ctx.Done():
			return
		case <-timer.C:
		}
		err := tick(ctx)
		switch {
		case err != nil && err.Error() != failure && ctx.Err() == nil:
			failure = err.Error()
			log.Error("cannot watch; trying again each second", "error", err)
		case err == nil && failure != "":
			failure = ""
			log.Info("watching again")
		}
		nextSecond := time.Now().Truncate(time.Second).Add(time.Second)
		timer.Reset(time.Until(nextSecond))
	}
}
