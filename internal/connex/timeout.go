package connex

import (
	"context"
	"time"
)

const (
	// step is how often the time is counted. A step that takes twice as long was a suspension.
	step = 250 * time.Millisecond
	// afterWaking is the least time left after a suspension.
	afterWaking = time.Second
)

// WithTimeout returns a context that ends once the process has run for d, with context.DeadlineExceeded as its cause.
// An ordinary one ends the moment that a suspended process wakes, and so beats a reply that has long been waiting.
func WithTimeout(parent context.Context, d time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(parent)
	go func() {
		for left := d; left > 0; {
			start := time.Now()
			select {
			case <-ctx.Done():
				return
			case <-time.After(min(left, step)):
			}
			left = remaining(left, time.Since(start))
		}
		cancel(context.DeadlineExceeded)
	}()
	return ctx, func() { cancel(nil) }
}

// remaining returns what is left of a time-out after one step, which took elapsed.
func remaining(left, elapsed time.Duration) time.Duration {
	if elapsed > 2*step {
		return max(left, afterWaking)
	}
	return left - elapsed
}
