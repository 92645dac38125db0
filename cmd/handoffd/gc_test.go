package main

import (
	"runtime/debug"
	"testing"
)

func TestUsersCollectorSettingsAreKept(t *testing.T) {
	const startPercent, startLimit = 150, 1 << 30
	for _, tc := range []struct {
		name, gogc, gomemlimit string
		wantPercent            int
		wantLimit              int64
	}{
		{name: "neither", wantPercent: servingGCPercent, wantLimit: servingMemoryLimit},
		{name: "GOGC", gogc: "150", wantPercent: startPercent, wantLimit: startLimit},
		{name: "GOMEMLIMIT", gomemlimit: "1GiB", wantPercent: startPercent, wantLimit: startLimit},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Setenv("GOGC", tc.gogc)
			t.Setenv("GOMEMLIMIT", tc.gomemlimit)
			oldPercent := debug.SetGCPercent(startPercent)
			oldLimit := debug.SetMemoryLimit(startLimit)
			tuneGCForServing()
			percent := debug.SetGCPercent(oldPercent)
			limit := debug.SetMemoryLimit(oldLimit)
			if percent != tc.wantPercent || limit != tc.wantLimit {
				t.Errorf("got %d%% and %d bytes, want %d%% and %d", percent, limit, tc.wantPercent, tc.wantLimit)
			}
		})
	}
}
