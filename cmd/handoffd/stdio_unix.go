//go:build unix

package main

import (
	"io/fs"
	"os"
	"runtime"
	"syscall"
)

// stdio returns the streams to serve MCP on, and what undoes their preparation.
//
// A call is a chain of short steps on different goroutines, and waking another
// thread for each costs a fifth of its time. So on a host's pipes the server runs
// on one processor, which takes reads and writes that do not block it.
func stdio() (in, out *os.File, restore func()) {
	for _, f := range []*os.File{os.Stdin, os.Stdout} {
		if info, err := f.Stat(); err != nil || info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) == 0 {
			return os.Stdin, os.Stdout, func() {}
		}
	}
	setNonblock := func(on bool) { _, _ = syscall.SetNonblock(0, on), syscall.SetNonblock(1, on) }
	setNonblock(true)
	runtime.GOMAXPROCS(1)
	return os.NewFile(0, "stdin"), os.NewFile(1, "stdout"), func() { setNonblock(false) }
}
