package filing

import (
	"syscall"

	"golang.org/x/sys/windows"
)

// detachments returns the ways to start a process that outlives this one, best
// first. A host's job object may forbid breaking away from it.
func detachments() []*syscall.SysProcAttr {
	const detached = windows.DETACHED_PROCESS | windows.CREATE_NEW_PROCESS_GROUP
	return []*syscall.SysProcAttr{
		{CreationFlags: detached | windows.CREATE_BREAKAWAY_FROM_JOB},
		{CreationFlags: detached},
	}
}
