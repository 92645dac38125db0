// Package poller is the watcher's clock. It decides nothing about handoffs.
//
// Due times are rows in the database, and each tick compares them with the wall
// clock. No timer is ever set further ahead than one tick, because timers stop
// while a laptop sleeps: whatever fell due meanwhile is found within a second of
// waking. Watchers claim rows in a transaction, so any number of processes can
// tick at once, with no leader, and together poll no more than one would.
package poller

import (
	"context"
	"log/slog"
	"time"
)

// firstTick lets a host's handshake have the processor first.
const firstTick = 50 * time.Millisecond

// Run calls tick shortly after it starts and then each second, until ctx ends.
// Ticks fall on the whole second, as a schedule's times do. A failure is logged
// when it starts and when it ends.
func Run(ctx context.Context, log *slog.Logger, tick func(context.Context) error) {
	timer := time.NewTimer(firstTick)
	defer timer.Stop()
	for failure := ""; ; timer.Reset(time.Until(time.Now().Truncate(time.Second).Add(time.Second))) {
		select {
		case <-ctx.Done():
			return
		case <-timer.C:
		}
		switch err := tick(ctx); {
		case err != nil && err.Error() != failure && ctx.Err() == nil:
			failure = err.Error()
			log.Error("cannot watch; trying again each second", "error", err)
		case err == nil && failure != "":
			failure = ""
			log.Info("watching again")
		}
	}
}
