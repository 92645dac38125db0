//go:build unix

package filing

import "syscall"

// detachments returns the ways to start a process that outlives this one, best first.
func detachments() []*syscall.SysProcAttr {
	return []*syscall.SysProcAttr{{Setsid: true}}
}
