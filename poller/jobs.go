package poller

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"handoffd/internal/null"
	"handoffd/store"
)

// jobs runs work in the background, one run of each name at a time, and backs off from work that fails.
type jobs struct {
	now func() null.Time
	log *slog.Logger

	running sync.WaitGroup // the jobs, and the polls that they start
	mu      sync.Mutex
	byName  map[string]*job
}

// A job is one that is running, or whose last run failed.
type job struct {
	running  bool
	failures int
	retryAt  null.Time
}

func newJobs(now func() null.Time, log *slog.Logger) *jobs {
	return &jobs{now: now, log: log, byName: map[string]*job{}}
}

// start runs work, unless the job of that name is running or backing off. The name follows "cannot" in the log.
func (js *jobs) start(ctx context.Context, name string, work func() error) {
	js.mu.Lock()
	defer js.mu.Unlock()
	j := js.byName[name]
	if j == nil {
		j = &job{}
		js.byName[name] = j
	}
	if j.running || backingOff(js.now(), j.retryAt) {
		return
	}
	j.running = true
	js.running.Go(func() { js.finish(ctx, name, work()) })
}

func (js *jobs) finish(ctx context.Context, name string, err error) {
	js.mu.Lock()
	defer js.mu.Unlock()
	if err == nil || ctx.Err() != nil {
		delete(js.byName, name)
		return
	}
	j := js.byName[name]
	j.running = false
	// After a failure of storage, the next tick that works may as well try again.
	if _, storage := errors.AsType[*store.Error](err); !storage {
		j.retryAt = js.now().Add(Backoff(j.failures))
	}
	j.failures++
	if j.failures == 1 {
		js.log.Warn("cannot "+name, "error", err)
	}
}

const (
	shortest = 2 * time.Second
	longest  = 5 * time.Minute
)

// Backoff is the wait after a failure that follows so many others in a row. It doubles, up to five minutes.
func Backoff(earlierFailures int) time.Duration {
	doublings := min(earlierFailures, 10) // more could overflow
	return min(shortest<<doublings, longest)
}

// backingOff reports whether retryAt is still to come. A time further off than
// any Backoff means that the clock was set back, and holds nothing up.
func backingOff(now, retryAt null.Time) bool {
	return now.Within(longest+time.Second, retryAt)
}

// Sleep waits for d, and fails if ctx ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
