package main

import (
	"fmt"
	"io"
	"sync/atomic"
	"time"
)

const (
	queuedLogLines  = 8192
	logFlushTimeout = time.Second
)

// A logQueue is a writer that never waits, so that a log that nobody reads
// stops neither the work nor the exit. When it is full it drops lines, and says so later.
type logQueue struct {
	entries chan logEntry
	dropped atomic.Int64
}

// A logEntry is a line, or a request to be told when all before it are written.
type logEntry struct {
	line    string
	reached chan struct{}
}

func newLogQueue(out io.Writer) *logQueue {
	q := &logQueue{entries: make(chan logEntry, queuedLogLines)}
	go q.copyTo(out)
	return q
}

func (q *logQueue) copyTo(out io.Writer) {
	for entry := range q.entries {
		if dropped := q.dropped.Swap(0); dropped > 0 {
			fmt.Fprintf(out, "handoffd: %d log lines were dropped, because this log was not being read\n", dropped)
		}
		if entry.reached != nil {
			close(entry.reached)
			continue
		}
		fmt.Fprint(out, entry.line)
	}
}

func (q *logQueue) Write(line []byte) (int, error) {
	select {
	case q.entries <- logEntry{line: string(line)}:
	default:
		q.dropped.Add(1)
	}
	return len(line), nil
}

// flush waits until the queued lines are written, but not for long.
func (q *logQueue) flush() {
	timeout := time.After(logFlushTimeout)
	reached := make(chan struct{})
	select {
	case q.entries <- logEntry{reached: reached}:
	case <-timeout:
		return
	}
	select {
	case <-reached:
	case <-timeout:
	}
}
