package e2e

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"handoffd/internal/config"
	"handoffd/internal/testkit/rig"
	"handoffd/internal/testkit/seed"
	"handoffd/internal/testkit/testenv"
)

var (
	logEvents   = flag.Int("log.events", 1_000_000, "events in BenchmarkWholeLog's database")
	logHandoffs = flag.Int("log.handoffs", 100_000, "handoffs in BenchmarkWholeLog's database")
)

// seededLog returns a rig whose home has a history of that size.
func seededLog(tb testing.TB, handoffs, events int) *rig.Rig {
	tb.Helper()
	r := rig.New(tb)
	identity := config.Identity{URL: r.API.URL(), Key: r.Agent.Key, AgentID: r.Agent.ID}
	if _, err := seed.Fill(r.Home, seed.Options{Seed: 1, Handoffs: handoffs, Open: seed.OpenAmong(handoffs), Events: events, Identities: []config.Identity{identity}}); err != nil {
		tb.Fatal(err)
	}
	return r
}

// timedRun runs cmd with its output discarded. The peak memory is known only on Linux.
func timedRun(b *testing.B, cmd *exec.Cmd) (took time.Duration, peakMB float64) {
	start, done := time.Now(), make(chan error)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = nil, nil, os.Stderr
	if err := cmd.Start(); err != nil {
		b.Fatal(err)
	}
	go func() { done <- cmd.Wait() }()
	for tick := time.Tick(20 * time.Millisecond); ; {
		select {
		case err := <-done:
			if err != nil {
				b.Fatal(cmd, err)
			}
			return time.Since(start), peakMB
		case <-tick: // the rusage of a child would include this process's own peak
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
			_, line, _ := strings.Cut(string(status), "VmHWM:")
			var kB float64
			_, _ = fmt.Sscan(line, &kB)
			peakMB = max(peakMB, kB/1024)
		}
	}
}

// BenchmarkWholeLog compares the best runs of each pass over the log and of the sqlite3 shell.
func BenchmarkWholeLog(b *testing.B) {
	sqlite3, r := testenv.Program(b, "sqlite3"), seededLog(b, *logHandoffs, *logEvents)
	for _, pass := range []struct {
		command, mode string
		limit         float64
	}{{"verify", "-list", 4}, {"export", "-json", 4}} {
		b.Run(pass.command, func(b *testing.B) {
			ours, theirs, peak := time.Hour, time.Hour, 0.0
			for b.Loop() {
				took, mb := timedRun(b, r.Command("audit", pass.command))
				shell, _ := timedRun(b, exec.Command(sqlite3, pass.mode, r.DBPath(), "SELECT * FROM audit_events"))
				ours, theirs, peak = min(ours, took), min(theirs, shell), max(peak, mb)
			}
			ratio := ours.Seconds() / theirs.Seconds()
			b.ReportMetric(float64(ours), "ns/op")
			b.ReportMetric(theirs.Seconds(), "sqlite3-s")
			b.ReportMetric(ratio, "x-sqlite3")
			b.ReportMetric(peak, "peak-MB")
			if ratio > pass.limit || peak >= 100 {
				b.Logf("MISSES its target of %vx in under 100 MB", pass.limit)
			}
		})
	}
}

// bytesPerRead returns how much the file grows for each of n status calls by the service's id.
func bytesPerRead(tb testing.TB, n int) float64 {
	r := rig.New(tb).With("HANDOFFD_MAX_AGE=1h")
	s := r.Connect(rig.Host{Name: "claude-code"})
	id := s.File(rig.Need(1))
	const size = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
	before := r.Int(size)
	for range n {
		s.Call("get_handoff_status", rig.Args{"handoff_id": id}).OK()
	}
	return float64(r.Int(size)-before) / float64(n)
}

func BenchmarkBytesPerRead(b *testing.B) {
	for b.Loop() {
		b.ReportMetric(bytesPerRead(b, 10_000), "bytes/call")
	}
}

func TestReadCallAddsLittleToTheFile(t *testing.T) {
	t.Parallel()
	if size := bytesPerRead(t, 600); size > 450 {
		t.Errorf("a read call adds %.0f bytes, want at most 450", size)
	}
}
