package poller

import (
	"errors"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"handoffd/internal/null"
	"handoffd/store"
)

func TestWhenAJobRunsAgain(t *testing.T) {
	for _, c := range []struct {
		name     string
		err      error
		runs     []int // the ticks at which it runs
		warnings int
	}{
		{name: "success", runs: []int{0, 1, 2, 3, 4, 5, 6, 7}},
		{name: "failure", err: errors.New("refused"), runs: []int{0, 2, 6}, warnings: 1},
		{name: "failure of storage", err: storageFailure(t), runs: []int{0, 1, 2, 3, 4, 5, 6, 7}, warnings: 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			now := null.At(time.Now())
			var log strings.Builder
			js := newJobs(func() null.Time { return now }, slog.New(slog.NewTextHandler(&log, nil)))
			var runs []int
			for tick := range 8 {
				js.start(t.Context(), "work", func() error {
					runs = append(runs, tick)
					return c.err
				})
				js.running.Wait()
				now = now.Add(time.Second + time.Millisecond)
			}
			if !slices.Equal(runs, c.runs) || strings.Count(log.String(), "cannot work") != c.warnings {
				t.Errorf("it ran at %v, want %v; the log:\n%s", runs, c.runs, log.String())
			}
		})
	}
}

// storageFailure is what a store says whose file is a folder.
func storageFailure(t *testing.T) error {
	db := store.New(t.TempDir())
	defer db.Close()
	return db.Write(func(*store.Tx) error { return nil })
}

func TestRunningJobIsNotStartedTwiceAndHoldsUpNoOther(t *testing.T) {
	js := newJobs(func() null.Time { return null.At(time.Now()) }, slog.New(slog.DiscardHandler))
	otherRan := make(chan struct{})
	js.start(t.Context(), "slow", func() error {
		<-otherRan
		return nil
	})
	js.start(t.Context(), "slow", func() error {
		t.Error("it was started twice")
		return nil
	})
	js.start(t.Context(), "other", func() error {
		close(otherRan)
		return nil
	})
	js.running.Wait()
}
