package main

import "os"

// watchHost returns a channel that is closed once the parent process has gone.
func watchHost() <-chan struct{} {
	gone := make(chan struct{})
	parent, err := os.FindProcess(os.Getppid())
	if err != nil {
		return gone // a write that nobody reads still ends the command
	}
	go func() {
		defer close(gone)
		_, _ = parent.Wait()
	}()
	return gone
}
