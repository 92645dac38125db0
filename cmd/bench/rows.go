package main

import (
	"encoding/json"
	"runtime"
	"slices"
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
	latency     time.Duration // of the service
	measure     func(*trial) (float64, error)
}

func rows() []row {
	start := []row{{name: "start", label: "Start to tool list", unit: millis, measure: startTime}}
	memory := []row{
		{name: "idle", label: "Memory, idle", unit: megabytes, measure: idleMemory},
		{name: "peak", label: "Memory, peak with 32 in flight", unit: megabytes, measure: peakMemory},
	}
	calls := []row{
		{name: "status", label: "`get_handoff_status`, one at a time", unit: millis, measure: callTime(status)},
		{name: "parallel", label: "The same, 32 in flight", unit: perSecond, measure: throughput},
		{name: "proposals", label: "`list_match_proposals`", unit: millis, measure: callTime(proposals)},
		farRow("status-far", "`get_handoff_status`, service 20 ms away", status),
		farRow("refresh-far", "The same with `refresh`", refresh),
		farRow("file", "`find_specialist`, service 20 ms away", filing),
	}
	if runtime.GOOS != "linux" { // memory is read from /proc
		return slices.Concat(start, calls)
	}
	return slices.Concat(start, memory, calls)
}

func farRow(name, label string, kind func(*trial) work) row {
	return row{name: name, label: label, unit: millis, latency: far, measure: callTime(kind)}
}

func rowNames() []string {
	var names []string
	for _, r := range rows() {
		names = append(names, r.name)
	}
	return names
}

// work is a kind of call, and the evidence that a server really did it.
type work struct {
	params func(n int) string // of the nth tools/call
	want   string             // in every reply
	route  fakeapi.Route      // if set, every call must reach it
}

func filing(*trial) work {
	return work{want: "handoff_id", route: fakeapi.Needs, params: func(n int) string {
		args, _ := json.Marshal(rig.Need(n).Regardless())
		return wire.ToolParams("find_specialist", string(args))
	}}
}

func status(t *trial) work {
	return work{want: "detected_at", params: always("get_handoff_status", `{"handoff_id":"`+t.handoff+`"}`)}
}

func refresh(t *trial) work {
	args := `{"handoff_id":"` + t.handoff + `","refresh":true}`
	return work{want: "detected_at", route: fakeapi.Handoffs, params: always("get_handoff_status", args)}
}

func proposals(t *trial) work {
	return work{want: t.lastProposal, params: always("list_match_proposals", "{}")}
}

// always returns the params of a call that never varies.
func always(tool, args string) func(int) string {
	params := wire.ToolParams(tool, args)
	return func(int) string { return params }
}

// startTime is the median of three starts on a home that has been used.
func startTime(t *trial) (float64, error) {
	if err := t.startAndFile(); err != nil {
		return 0, err
	}
	var times []float64
	for range 3 {
		t.stop()
		began := time.Now()
		if err := t.start(); err != nil {
			return 0, err
		}
		times = append(times, millisSince(began))
	}
	return median(times), nil
}

// callTime measures the median call, one at a time.
func callTime(kind func(*trial) work) func(*trial) (float64, error) {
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
	if err != nil {
		return 0, err
	}
	return float64(len(times)) / elapsed.Seconds(), nil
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
