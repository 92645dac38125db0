package store

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// holderFinder needs no state here.
type holderFinder struct{}

// find returns the process that holds the write lock on the file at path, or nil.
// It reads /proc, because fcntl gives no pid for the open file description locks that handoffd takes.
func (holderFinder) find(path string) *process {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil
	}
	descriptors, _ := filepath.Glob("/proc/[0-9]*/fd/*") // the pattern is well formed
	for _, descriptor := range descriptors {
		if target, _ := os.Readlink(descriptor); target != path {
			continue
		}
		info, _ := os.ReadFile(strings.Replace(descriptor, "/fd/", "/fdinfo/", 1)) // empty if it has been closed
		if listsWriteLock(string(info)) {
			return readProcess(filepath.Dir(filepath.Dir(descriptor)))
		}
	}
	return nil
}

// listsWriteLock reads lines such as "lock: 1: POSIX ADVISORY WRITE 4711 08:01:99 120 120".
func listsWriteLock(fdinfo string) bool {
	for line := range strings.Lines(fdinfo) {
		var skip, mode string
		var first, last int
		_, err := fmt.Sscanf(line, "lock: %s %s ADVISORY %s %s %s %d %d",
			&skip, &skip, &mode, &skip, &skip, &first, &last)
		if err == nil && mode == "WRITE" && first <= writeLockByte && writeLockByte <= last {
			return true
		}
	}
	return false
}

// readProcess describes the process with this folder in /proc, or returns nil if it has ended.
func readProcess(dir string) *process {
	status, err := os.ReadFile(filepath.Join(dir, "status"))
	if err != nil {
		return nil
	}
	p := &process{}
	for line := range strings.Lines(string(status)) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), ":\t")
		switch key {
		case "Name":
			p.name = value
		case "Pid":
			p.pid, _ = strconv.Atoi(value)
		case "State":
			p.suspended = strings.Contains(value, "stop") // "stopped", or "tracing stop" under a debugger
		}
	}
	return p
}
