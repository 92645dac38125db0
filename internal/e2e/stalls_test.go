//go:build unix

package e2e

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"handoffd/fakeapi"
	"handoffd/internal/testkit/rig"
	"handoffd/internal/testkit/testenv"
)

// untilGo is shell code that waits for the file "go", or for the test's folder to be removed.
const untilGo = `while [ ! -e go ] && [ -d "$HOME" ]; do sleep 0.05; done`

func TestHooksBackgroundJobMayPrintAfterTheWatcherHasGone(t *testing.T) {
	r := hooked(t, `(`+untilGo+`; echo out; echo err >&2; echo alive >survived) &`)
	s := r.MCP()
	r.API.Advance(s.File(rig.Need(1)), fakeapi.Routed)
	rig.Eventually(t, "the hook to succeed", func() bool {
		return r.Int("SELECT count(*) FROM cursors JOIN audit_events USING (seq) WHERE kind = 'routed'") == 1
	})
	s.Close()
	r.WriteFile(filepath.Join(r.UserHome, "go"), "")
	hookLines(t, r, "survived", 1)
}

func TestChecksBackgroundJobMayPrintAfterCheckHasEnded(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "sh")
	r := rig.New(t)
	r.MCP().File(rig.Need(1))
	const script = `cd; echo started; (` + untilGo + `; echo out; echo err >&2; echo alive >survived) &`
	r.Run("check", "h1", "--criterion", "1", "--", "sh", "-c", script).OK()
	r.WriteFile(filepath.Join(r.UserHome, "go"), "")
	hookLines(t, r, "survived", 1)
}

func TestSuspendedHostHoldsUpNoOtherWatchersHook(t *testing.T) {
	r := hooked(t, `[ -e stuck ] || { echo >stuck; `+untilGo+`; exit; }; cat >>heard`)
	s := r.MCP()
	id := s.File(rig.Need(1))
	r.API.Advance(id, fakeapi.Routed)
	hookLines(t, r, "stuck", 1)
	lock, err := r.DB().Begin() // so that the host is not suspended in the middle of a write
	if err != nil {
		t.Fatal(err)
	}
	if _, err := lock.Exec("UPDATE cursors SET seq = seq"); err != nil {
		t.Fatal(err)
	}
	s.Signal(syscall.SIGSTOP)
	if err := lock.Rollback(); err != nil {
		t.Fatal(err)
	}
	r.API.Advance(id, fakeapi.Delivered)
	r.Start("daemon")
	hookHeard(t, r, 3, "true")

	// The host's own run now ends, and must not take the cursor back.
	r.WriteFile(filepath.Join(r.UserHome, "go"), "")
	s.Signal(syscall.SIGCONT)
	r.API.Advance(id, fakeapi.Concluded)
	hookHeard(t, r, 4, "true")
}

func TestUnreadLogStopsNeitherPollingNorSIGTERM(t *testing.T) {
	for _, command := range []string{"daemon", "mcp"} {
		t.Run(command, func(t *testing.T) {
			r := hooked(t, `cat >>heard; [ -e failed ] || { echo >failed; exit 1; }`) // which makes mcp log too
			s := r.MCP()
			id := s.File(rig.Need(1))
			s.Close()
			cmd := r.Command(command)
			cmd.Stderr = fullPipe(t)
			if _, err := cmd.StdinPipe(); err != nil {
				t.Fatal(err)
			}
			watcher := r.Launch(cmd)
			r.API.Advance(id, fakeapi.Routed)
			hookLines(t, r, "heard", 2)
			r.API.Advance(id, fakeapi.Accepted)
			if heard := hookLines(t, r, "heard", 3); gjson.Get(heard[2], "kind").Str != "accepted" {
				t.Errorf("the hook heard %q", heard)
			}
			watcher.Signal(syscall.SIGTERM).Wait().OK()
		})
	}
}

// fullPipe returns a pipe that takes no more.
func fullPipe(t *testing.T) *os.File {
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = reader.Close()
		_ = writer.Close()
	})
	conn, err := writer.SyscallConn()
	if err != nil {
		t.Fatal(err)
	}
	var full error
	err = conn.Control(func(fd uintptr) { // os.Pipe's ends do not block
		for full == nil {
			_, full = syscall.Write(int(fd), []byte("x"))
		}
	})
	if err != nil || !errors.Is(full, syscall.EAGAIN) {
		t.Fatalf("filling the pipe: %v, %v", err, full)
	}
	return writer
}
