//go:build unix

package e2e

import (
	"bufio"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"handoffd/internal/testkit/rig"
)

// The mode of a pipe is shared with every process that holds it, and a killed server cannot put it back.
func TestSharedPipesStillBlockAfterTheServerIsKilled(t *testing.T) {
	t.Parallel()
	stdin, requests := blockingPipe(t)
	replies, stdout := blockingPipe(t)
	r := rig.New(t)
	cmd := r.Command("mcp")
	cmd.Stdin = stdin
	cmd.Stdout = stdout
	server := r.Launch(cmd)
	if _, err := requests.WriteString(`{"jsonrpc":"2.0","id":1,"method":"ping"}` + "\n"); err != nil {
		t.Fatal(err)
	}
	if _, err := bufio.NewReader(replies).ReadString('\n'); err != nil {
		t.Fatal(err)
	}
	server.Kill()

	for name, pipe := range map[string]*os.File{"stdin": stdin, "stdout": stdout} {
		flags, err := unix.FcntlInt(pipe.Fd(), unix.F_GETFL, 0)
		if err != nil {
			t.Fatal(err)
		}
		if flags&unix.O_NONBLOCK != 0 {
			t.Errorf("%s was left non-blocking", name)
		}
	}
}

// blockingPipe is a pipe as a shell makes it. Go would reset the mode of one from os.Pipe when asked for its Fd.
func blockingPipe(t *testing.T) (r, w *os.File) {
	t.Helper()
	var fds [2]int
	if err := unix.Pipe(fds[:]); err != nil {
		t.Fatal(err)
	}
	unix.CloseOnExec(fds[0])
	unix.CloseOnExec(fds[1])
	r = os.NewFile(uintptr(fds[0]), "pipe")
	w = os.NewFile(uintptr(fds[1]), "pipe")
	t.Cleanup(func() {
		_ = r.Close()
		_ = w.Close()
	})
	return r, w
}
