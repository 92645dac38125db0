package poller

import (
	"context"
	"errors"
	"log/slog"
	"sync"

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
