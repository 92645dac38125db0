package poller

import (
	"testing"
	"time"

	"handoffd/internal/null"
)

func TestDelayDoublesUpToFiveMinutes(t *testing.T) {
	for failures, want := range map[int]time.Duration{
		0:    2 * time.Second,
		1:    4 * time.Second,
		7:    256 * time.Second,
		8:    5 * time.Minute,
		1000: 5 * time.Minute,
	} {
		if got := Backoff(failures); got != want {
			t.Errorf("after %d failures: %s, want %s", failures, got, want)
		}
	}
}

func TestWaitingEndsOnTimeOrWhenTheClockIsSetBack(t *testing.T) {
	now := null.At(time.Now())
	for retryAt, want := range map[null.Time]bool{
		"":                       false,
		now.Add(-time.Second):    false,
		now.Add(time.Second):     true,
		now.Add(5 * time.Minute): true,
		now.Add(time.Hour):       false,
	} {
		if got := backingOff(now, retryAt); got != want {
			t.Errorf("at %s, waiting for %q is %t", now, retryAt, got)
		}
	}
}
