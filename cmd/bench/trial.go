package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"handoffd/fakeapi"
	"handoffd/internal/testkit/rig"
	"handoffd/internal/testkit/rig/wire"
)

// trial is one server's turn at one row.
type trial struct {
	options
	api     *fakeapi.Server
	agent   fakeapi.Agent
	command func() *exec.Cmd

	client *wire.Client
	pid    int
	stop   func() // ends the process, if there is one
	sent   atomic.Int64

	handoff      string // the id that status calls ask about
	lastProposal string // the id of the last of the agent's proposals
}

func measure(ctx context.Context, o options, r row, argv []string, dir string) (float64, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, 30*time.Second+2*o.budget, errors.New("the server hung"))
	defer cancel()
	home, err := os.MkdirTemp(dir, "")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(home)
	api, err := fakeapi.Start(fakeapi.Options{Latency: r.latency, MaxOpen: fakeapi.Unlimited})
	if err != nil {
		return 0, err
	}
	defer api.Close()

	if r.latency > 0 {
		o.calls = min(o.calls, 100) // enough when the wait is most of each call
	}
	var stderr strings.Builder
	t := &trial{options: o, api: api, agent: api.NewAgent(), stop: func() {}}
	offered := api.SetProposals(t.agent, fakeapi.SampleProposal(), fakeapi.SampleProposal(), fakeapi.SampleProposal())
	t.lastProposal = offered[len(offered)-1].ID
	t.command = func() *exec.Cmd {
		cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
		cmd.Env = append(rig.Environ(home, api, t.agent), "HANDOFFD_RATE_LIMIT=0")
		cmd.Stderr = &stderr
		cmd.WaitDelay = time.Second
		return cmd
	}
	value, err := r.measure(t)
	t.stop()
	if err != nil {
		return 0, fmt.Errorf("%w\n%.2000s", errors.Join(context.Cause(ctx), err), &stderr)
	}
	return value, nil
}

// start runs the server and returns once it has listed its tools.
func (t *trial) start() error {
	cmd := t.command()
	client, err := wire.Attach(cmd, wire.Options{Name: "bench"})
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	ended := make(chan struct{})
	go func() {
		_ = cmd.Wait()
		client.Hangup()
		close(ended)
	}()
	t.client = client
	t.pid = cmd.Process.Pid
	t.stop = func() {
		client.CloseStdin()
		kill := time.AfterFunc(3*time.Second, func() { _ = cmd.Process.Kill() })
		defer kill.Stop()
		<-ended
	}
	if err := verify(client.Greet(), "protocolVersion"); err != nil {
		return err
	}
	return verify(<-client.Start("tools/list", "{}").Reply, "get_handoff_status")
}

// startAndFile starts the server and has it file the handoff that status calls ask about.
func (t *trial) startAndFile() error {
	if err := t.start(); err != nil {
		return err
	}
	if _, err := t.call(filing(t)); err != nil {
		return err
	}
	filed := t.api.Handoffs()
	if len(filed) == 0 {
		return errors.New("find_specialist answered without reaching the service")
	}
	t.handoff = filed[0].ID
	return nil
}

// warmLoad starts the server and loads it twice; the first time is for caches and compilers.
func (t *trial) warmLoad(kind func(*trial) work, workers int) (times []float64, elapsed time.Duration, err error) {
	if err := t.startAndFile(); err != nil {
		return nil, 0, err
	}
	w := kind(t)
	if _, _, err := t.load(w, workers); err != nil {
		return nil, 0, err
	}
	return t.load(w, workers)
}

// load calls until the count or the time runs out, and returns each call's milliseconds.
func (t *trial) load(w work, workers int) (times []float64, elapsed time.Duration, err error) {
	route := fakeapi.Match{Route: w.route}
	before := t.api.Count(route)
	byWorker := make([][]float64, workers)
	var group errgroup.Group
	began := time.Now()
	for i := range byWorker {
		group.Go(func() (err error) {
			byWorker[i], err = t.repeat(w, t.calls/workers, began.Add(t.budget))
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, 0, err
	}
	elapsed = time.Since(began)
	times = slices.Concat(byWorker...)
	reached := t.api.Count(route) - before
	if w.route != "" && reached < len(times) {
		return nil, 0, fmt.Errorf("only %d of %d calls reached the service", reached, len(times))
	}
	return times, elapsed, nil
}

// repeat calls at least once, and then until the count or the deadline is reached.
func (t *trial) repeat(w work, count int, deadline time.Time) ([]float64, error) {
	var times []float64
	for {
		ms, err := t.call(w)
		if err != nil {
			return nil, err
		}
		times = append(times, ms)
		if len(times) >= count || time.Now().After(deadline) {
			return times, nil
		}
	}
}

func (t *trial) call(w work) (ms float64, err error) {
	params := w.params(int(t.sent.Add(1)))
	began := time.Now()
	reply := <-t.client.Start("tools/call", params).Reply
	return millisSince(began), verify(reply, w.want)
}

func verify(reply, want string) error {
	result := gjson.Get(reply, "result")
	switch {
	case reply == "":
		return errors.New("the server ended without replying")
	case result.Get("isError").Bool() || !strings.Contains(result.Raw, want):
		return fmt.Errorf("want a result with %q, got %.500s", want, reply)
	}
	return nil
}

// memory reads a figure of /proc/PID/status in MB. The server's children are not counted.
func (t *trial) memory(field string) (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", t.pid))
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(status), field+":")
	var kib float64
	if _, err := fmt.Sscan(rest, &kib); err != nil {
		return 0, fmt.Errorf("reading %s: %w", field, err)
	}
	return kib * 1024 / 1e6, nil
}
