package main

import (
	"encoding/json"
	"fmt"
	"runtime"
	"time"

	"handoffd/fakeapi"
	"handoffd/internal/testkit/rig"
	"handoffd/internal/testkit/rig/wire"
)

const (
	far      = 20 * time.Millisecond
	inFlight = 32
)

// row is one line of the table.
type row struct {
	name, label string
	unit        unit
	latency     time.Duration
	measure     func(*trial) (float64, error)
}

func rows() []row {
	all := []row{
		{"start", "Start to tool list", millis, 0, laterStart},
		{"first-start", "The same, first start", millis, 0, firstStart},
		{"status", "`get_handoff_status`, one at a time, service 0 ms away", millis, 0, latency(status)},
		{"parallel", "The same, 32 in flight", perSecond, 0, throughput},
		{"refresh", "The same, one at a time with `refresh`", millis, 0, latency(refresh)},
		{"status-far", "`get_handoff_status`, service 20 ms away", millis, far, latency(status)},
		{"file", "`find_specialist`, service 20 ms away", millis, far, latency(filing)},
		{"proposals", "`list_match_proposals`, service 0 ms away", millis, 0, latency(proposals)},
	}
	if runtime.GOOS == "linux" {
		all = append(all,
			row{"idle", "Memory, idle", megabytes, 0, idleMemory},
			row{"peak", "Memory, peak with 32 in flight", megabytes, 0, peakMemory})
	}
	return all
}

func names() (all []string) {
	for _, r := range rows() {
		all = append(all, r.name)
	}
	return all
}

type unit string

const (
	millis    unit = "%.3f ms"
	megabytes unit = "%.1f MB"
	perSecond unit = "%.0f a second"
)

func (u unit) format(v float64) string { return fmt.Sprintf(string(u), v) }

// ratio is above 1 when ours is the better figure.
func (u unit) ratio(ours, other float64) float64 {
	if u == perSecond {
		return ours / other
	}
	return other / ours
}

func millisSince(t time.Time) float64 { return time.Since(t).Seconds() * 1000 }

// work is a kind of call, and the evidence that a server really did it.
type work struct {
	params func(n int) string // of the nth tools/call
	want   string             // in every reply
	route  fakeapi.Route      // if set, every call must reach it
}

func filing(*trial) work {
	return work{want: "handoff_id", route: fakeapi.Needs, params: func(n int) string {
		args, _ := json.Marshal(rig.Need(n))
		return wire.ToolParams("find_specialist", string(args))
	}}
}

func status(t *trial) work {
	return repeated("get_handoff_status", `{"handoff_id":"`+t.handoff+`"}`, "detected_at", "")
}

func refresh(t *trial) work {
	return repeated("get_handoff_status", `{"handoff_id":"`+t.handoff+`","refresh":true}`, "detected_at", fakeapi.Handoffs)
}

func proposals(t *trial) work {
	list := t.api.SetProposals(t.agent, fakeapi.SampleProposal(), fakeapi.SampleProposal(), fakeapi.SampleProposal())
	return repeated("list_match_proposals", "{}", list[2].ID, fakeapi.Matches)
}

func repeated(tool, args, want string, route fakeapi.Route) work {
	params := wire.ToolParams(tool, args)
	return work{func(int) string { return params }, want, route}
}

func firstStart(t *trial) (float64, error) {
	began := time.Now()
	err := t.start()
	return millisSince(began), err
}

// laterStart is the median of three starts on a home that has been used.
func laterStart(t *trial) (float64, error) {
	if err := t.startAndFile(); err != nil {
		return 0, err
	}
	times := make([]float64, 3)
	for i := range times {
		var err error
		t.stop()
		if times[i], err = firstStart(t); err != nil {
			return 0, err
		}
	}
	return median(times), nil
}

func latency(kind func(*trial) work) func(*trial) (float64, error) {
	return func(t *trial) (float64, error) {
		times, _, err := t.warmLoad(kind, 1)
		if err != nil {
			return 0, err
		}
		return median(times), nil
	}
}

func throughput(t *trial) (float64, error) {
	times, elapsed, err := t.warmLoad(status, inFlight)
	return float64(len(times)) / elapsed.Seconds(), err
}

// idleMemory lets the server finish what it put off until after the tool list.
func idleMemory(t *trial) (float64, error) {
	if err := t.startAndFile(); err != nil {
		return 0, err
	}
	t.stop()
	if err := t.start(); err != nil {
		return 0, err
	}
	time.Sleep(min(t.budget, time.Second))
	return t.memory("VmRSS")
}

func peakMemory(t *trial) (float64, error) {
	if _, err := throughput(t); err != nil {
		return 0, err
	}
	return t.memory("VmHWM")
}
