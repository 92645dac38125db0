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

func measureWatcher(ctx context.Context, s *site, w io.Writer) error {
	if err := timePass(ctx, s, w); err != nil {
		return err
	}
	return measureDaemon(ctx, s, w)
}

// timePass times one pass over the site's open handoffs.
func timePass(ctx context.Context, s *site, w io.Writer) error {
	s.stop()
	if err := succeed(s.program(ctx, s.binary, "poll")); err != nil { // brings the history into line with the fake
		return err
	}
	s.api.SetLatency(far)
	before := s.api.Count(fakeapi.Match{})
	began := time.Now()
	if err := succeed(s.program(ctx, s.binary, "poll")); err != nil {
		return err
	}
	took := time.Since(began).Seconds()
	polls := s.api.Count(fakeapi.Match{}) - before
	fmt.Fprintf(w, "\nOne pass over %d open handoffs, 20 ms away: %.2f s.\n", polls, took)
	return nil
}

// measureDaemon prints how much processor time a daemon with nothing to do uses, and how soon it runs on_event.
// It needs Linux.
func measureDaemon(ctx context.Context, s *site, w io.Writer) error {
	home := filepath.Dir(s.database)
	heard := filepath.Join(home, "heard")
	hook := fmt.Sprintf("on_event = ['touch', '%s']", heard)
	if err := os.WriteFile(filepath.Join(home, "config.toml"), []byte(hook), 0o600); err != nil {
		return err
	}
	daemon := s.program(ctx, s.binary, "daemon")
	if err := daemon.Start(); err != nil {
		return err
	}
	defer func() {
		_ = daemon.Process.Kill()
		_ = daemon.Wait()
	}()
	time.Sleep(3 * time.Second) // for its start-up
	before := processorTime(daemon.Process.Pid)
	time.Sleep(idleFor)
	busy := processorTime(daemon.Process.Pid) - before
	if busy > 0 {
		percent := 100 * busy.Seconds() / idleFor.Seconds()
		fmt.Fprintf(w, "An idle daemon on that database: %.3f%% of a core over %s.\n", percent, idleFor)
	}
	ms, err := hookProbe(heard).medians(ctx, []*site{s})
	if err != nil {
		return err
	}
	fmt.Fprintf(w, "It runs on_event %.0f ms after another process's change.\n", ms[0])
	return nil
}

// hookProbe waits until the hook has made the file heard.
func hookProbe(heard string) probe {
	return probe{run: func(ctx context.Context, _ *site) error {
		ctx, cancel := context.WithTimeout(ctx, time.Minute)
		defer cancel()
		for os.Remove(heard) != nil {
			if err := poller.Sleep(ctx, time.Millisecond); err != nil {
				return fmt.Errorf("waiting for on_event: %w", err)
			}
		}
		return nil
	}}.after(handOver)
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
