//go:build unix

package hook

import (
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

func killAsGroup(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}

// writeAtEnd keeps file free of holes. On Linux, a script's "> /dev/stderr" opens it again and empties it.
func writeAtEnd(file *os.File) {
	_, _ = unix.FcntlInt(file.Fd(), unix.F_SETFL, unix.O_APPEND)
}
