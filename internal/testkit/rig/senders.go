package rig

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"handoffd/internal/filing"
)

// Senders returns the ids of the detached processes that are filing needs for this
// rig's user. It finds them in /proc, so only on Linux.
func (r *Rig) Senders() (pids []int) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil || !slices.Contains(ProcessStrings(pid, "cmdline"), filing.SenderCommand) {
			continue
		}
		if slices.Contains(ProcessStrings(pid, "environ"), "HOME="+r.UserHome) {
			pids = append(pids, pid)
		}
	}
	return pids
}

// ProcessStrings returns a Linux process's "cmdline" or "environ", which are empty once it has ended.
func ProcessStrings(pid int, file string) []string {
	text, _ := os.ReadFile(filepath.Join("/proc", strconv.Itoa(pid), file))
	return strings.Split(string(text), "\x00")
}

// killSenders keeps the senders, which outlive their callers, from outliving the test.
func (r *Rig) killSenders() {
	Eventually(r.tb, "the senders to end", func() bool {
		pids := r.Senders()
		for _, pid := range pids {
			if process, err := os.FindProcess(pid); err == nil {
				_ = process.Kill()
			}
		}
		return len(pids) == 0
	})
}
