//go:build unix

package main

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// hostCheck is shorter than the time for which a waker holds news back, so that none goes to a host that has gone.
const hostCheck = 300 * time.Millisecond

// watchHost returns a channel that is closed once the parent process, or the reader of the output, has gone.
func watchHost() <-chan struct{} {
	parent := os.Getppid()
	gone := make(chan struct{})
	go func() {
		defer close(gone)
		for os.Getppid() == parent && !outputClosed() {
			time.Sleep(hostCheck)
		}
	}()
	return gone
}

func outputClosed() bool {
	output := []unix.PollFd{{Fd: int32(unix.Stdout), Events: unix.POLLOUT}}
	_, err := unix.Poll(output, 0)
	return err == nil && output[0].Revents&(unix.POLLERR|unix.POLLHUP) != 0
}
