package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"handoffd/fakeapi"
	"handoffd/poller"
)

const idleFor = time.Minute

// watcher times one pass over the site's open handoffs, and measures an idle daemon on it.
func watcher(ctx context.Context, s *site, w io.Writer) error {
	s.stop()
	if err := succeed(s.program(ctx, s.binary, "poll")); err != nil { // brings the history into line with the fake
		return err
	}
	s.api.SetLatency(far)
	before, began := s.api.Count(fakeapi.Match{}), time.Now()
	if err := succeed(s.program(ctx, s.binary, "poll")); err != nil {
		return err
	}
	took, polls := time.Since(began), s.api.Count(fakeapi.Match{})-before
	least := time.Duration(polls) * far / poller.PollsAtOnce
	fmt.Fprintf(w, "\nOne pass over %d open handoffs, 20 ms away: %.2f s, %.0f%% above the %.2f s that %d requests at once allow.\n",
		polls, took.Seconds(), 100*(took.Seconds()/least.Seconds()-1), least.Seconds(), poller.PollsAtOnce)

	daemon := s.program(ctx, s.binary, "daemon")
	if err := daemon.Start(); err != nil {
		return err
	}
	defer func() { _, _ = daemon.Process.Kill(), daemon.Wait() }()
	time.Sleep(3 * time.Second)
	busy := -processorTime(daemon.Process.Pid)
	time.Sleep(idleFor)
	if busy += processorTime(daemon.Process.Pid); busy > 0 { // Linux only
		fmt.Fprintf(w, "An idle daemon on that database: %.3f%% of a core over %s.\n", 100*busy.Seconds()/idleFor.Seconds(), idleFor)
	}
	return nil
}

func processorTime(pid int) (total time.Duration) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
	for _, thread := range threads {
		var ran int64
		text, _ := os.ReadFile(thread)
		_, _ = fmt.Sscan(string(text), &ran)
		total += time.Duration(ran)
	}
	return total
}
