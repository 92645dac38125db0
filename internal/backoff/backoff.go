// Package backoff says when background work that failed is tried again.
package backoff

import (
	"time"

	"handoffd/internal/null"
)

const (
	shortest = 2 * time.Second
	longest  = 5 * time.Minute
)

// Delay is the wait after a failure that follows so many others in a row. It doubles, up to five minutes.
func Delay(earlierFailures int) time.Duration {
	doublings := min(earlierFailures, 10) // more could overflow
	return min(shortest<<doublings, longest)
}

// Waiting reports whether retryAt is still to come. A time further off than
// any Delay means that the clock was set back, and holds nothing up.
func Waiting(now, retryAt null.Time) bool {
	return now.Within(longest+time.Second, retryAt)
}
