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

	client  *wire.Client
	pid     int
	stop    func() // ends the process, if there is one
	handoff string
	sent    atomic.Int64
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
	t.command = func() *exec.Cmd {
		cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
		cmd.Env = append(rig.Environ(home, api, t.agent), "HANDOFFD_RATE_LIMIT=0")
		cmd.Stderr, cmd.WaitDelay = &stderr, time.Second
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
	t.client, t.pid = client, cmd.Process.Pid
	t.stop = func() {
		client.CloseStdin()
		defer time.AfterFunc(3*time.Second, func() { _ = cmd.Process.Kill() }).Stop()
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
	before, each := t.api.Count(route), make([][]float64, workers)
	var group errgroup.Group
	began := time.Now()
	for i := range each {
		group.Go(func() error {
			for n := 0; n == 0 || (n < t.calls/workers && time.Since(began) < t.budget); n++ {
				ms, err := t.call(w)
				if err != nil {
					return err
				}
				each[i] = append(each[i], ms)
			}
			return nil
		})
	}
	err = group.Wait()
	elapsed, times = time.Since(began), slices.Concat(each...)
	if reached := t.api.Count(route) - before; err == nil && w.route != "" && reached < len(times) {
		err = fmt.Errorf("only %d of %d calls reached the service", reached, len(times))
	}
	return times, elapsed, err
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
