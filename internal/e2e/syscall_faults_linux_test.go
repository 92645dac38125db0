package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"handoffd/internal/testkit/rig"
	"handoffd/internal/testkit/testenv"
)

const callsOfAction = "SELECT count(*) FROM audit_events WHERE kind = 'call' AND action = ?"

// faultOnWAL returns a rig whose processes meet a fault, in strace's terms, at one system call on the WAL.
// The file that it names lists those calls.
func faultOnWAL(t *testing.T, r *rig.Rig, call, fault string) (faulty *rig.Rig, trace string) {
	trace = filepath.Join(t.TempDir(), "trace")
	return r.Under(testenv.Program(t, "strace"), "-D", "-f", "-o", trace, "-P", r.DBPath()+"-wal",
		"-e", "trace="+call, "-e", "inject="+call+":"+fault), trace
}

func awaitTrace(t *testing.T, trace, text string) {
	t.Helper()
	rig.Eventually(t, text+" in the trace", func() bool {
		calls, _ := os.ReadFile(trace)
		return strings.Contains(string(calls), text)
	})
}

func TestAChangeThatCannotBeSyncedIsReportedAndLoggedOnce(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.MCP().File(rig.Need(1))
	faulty, _ := faultOnWAL(t, r, "fdatasync", "error=EIO")
	out := faulty.Run("update", "h1", "--notes", "seen on staging", "--json").Exits(1)
	out.Has("error.code", "storage_unavailable")
	if !strings.Contains(out.Get("error.message").Str, "is recorded, but may not be on the disk") {
		t.Errorf("it says %s", out.Stdout)
	}
	if calls := r.Int(callsOfAction, "update_handoff"); calls != 1 {
		t.Errorf("the call is in the log %d times", calls)
	}
	r.Run("show", "h1", "--json").OK().Has("notes", "seen on staging")
	intact(t, r)
}

func TestCallsDoNotWaitForEverOnASuspendedWriter(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := r.MCP()
	s.File(rig.Need(1))
	faulty, trace := faultOnWAL(t, r, "pwrite64", "signal=STOP:when=1")
	holder := faulty.Start("list")
	awaitTrace(t, trace, "stopped by SIGSTOP")
	storageRefuses(t, s.Call("list_handoffs", nil), "a suspended handoffd")
	holder.Kill()
	s.Call("list_handoffs", nil).OK()
}

func TestTheHintSaysThatAnotherProgramMayHoldTheLock(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := r.MCP()
	s.File(rig.Need(1))
	shellHolds(t, r, "DELETE FROM labels")
	storageRefuses(t, s.Call("list_handoffs", nil), "a program with an open transaction")
}

// An erasure truncates the WAL while it holds the write lock, so a delay there stands for a large file.
func TestCallsWaitForASlowErasure(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := r.MCP()
	s.File(erasableNeed())
	slow, trace := faultOnWAL(t, r, "ftruncate", "delay_enter=8s:when=1")
	eraser := slow.Terminal("erase", "h1").Answer("[y/N]", "y")
	awaitTrace(t, trace, "ftruncate(")
	s.Call("list_handoffs", nil).OK()
	eraser.Wait().OK()
	checkErased(t, r)
}

func TestCallsDoNotWaitForEverOnASuspendedErasure(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := r.MCP()
	s.File(erasableNeed())
	faulty, trace := faultOnWAL(t, r, "ftruncate", "signal=STOP:when=1")
	eraser := faulty.Terminal("erase", "h1").Answer("[y/N]", "y")
	awaitTrace(t, trace, "stopped by SIGSTOP")
	storageRefuses(t, s.Call("list_handoffs", nil), "a suspended handoffd")
	eraser.Signal(syscall.SIGKILL).Wait()
	s.Call("list_handoffs", nil).OK()
	eraseAtTerminal(r, "h1").OK()
	checkErased(t, r)
}
