package poller

import (
	"time"

	"handoffd/internal/null"
)

// This file says when background work that failed is tried again.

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
