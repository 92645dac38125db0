package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"handoffd/fakeapi"
	"handoffd/internal/testkit/rig"
	"handoffd/internal/testkit/testenv"
)

// enrolled returns a rig with an open database that knows its key, so that a filing's first write is its own.
func enrolled(t *testing.T) *rig.Rig {
	r := rig.New(t)
	r.MCP().Call("list_handoffs", nil).OK()
	return r
}

// signalCallerAt files a need, and signals the caller, but not its sender, at its first such call on the WAL.
func signalCallerAt(t *testing.T, r *rig.Rig, call, signal string) *rig.Process {
	trace := filepath.Join(t.TempDir(), "trace")
	caller := r.Under(testenv.Program(t, "strace"), "-D", "-f", "-b", "execve", "-o", trace, "-P", r.DBPath()+"-wal",
		"-e", "trace="+call, "-e", "inject="+call+":when=1:signal="+signal).Start(fileCommand()...)
	awaitTrace(t, trace, "by SIG"+signal)
	return caller
}

func TestCallerLostBeforeItsCommitLeavesNothing(t *testing.T) {
	t.Parallel()
	r := enrolled(t)
	caller := signalCallerAt(t, r, "pwrite64", "STOP")
	if senders := r.Senders(); len(senders) != 1 {
		t.Fatalf("%d senders are waiting, want 1", len(senders))
	}
	caller.Kill()
	rig.Eventually(t, "the sender to end", func() bool { return len(r.Senders()) == 0 })
	wantRows(t, r, "SELECT count(*) FROM handoffs", "0")
	wantPosts(t, r, 0)
}

func TestCallerLostJustAfterItsCommitLosesNoID(t *testing.T) {
	t.Parallel()
	for _, signal := range []string{"KILL", "STOP"} {
		t.Run(signal, func(t *testing.T) {
			t.Parallel()
			r := enrolled(t)
			signalCallerAt(t, r, "fdatasync", signal)
			r.AwaitRequests(fakeapi.Needs, 1)
			awaitFiled(t, r, r.API.Handoffs()[0].ID)
			wantPosts(t, r, 1)
		})
	}
}

func TestSenderSyncsBeforeItConnects(t *testing.T) {
	t.Parallel()
	r := enrolled(t)
	trace := filepath.Join(t.TempDir(), "trace")
	r.Under(testenv.Program(t, "strace"), "-f", "-o", trace, "-e", "trace=fdatasync,connect").Run(fileCommand()...).OK()
	calls, err := os.ReadFile(trace)
	if err != nil {
		t.Fatal(err)
	}
	before, _, connected := strings.Cut(string(calls), "AF_INET")
	if !connected || strings.Count(before, "fdatasync(") < 2 {
		t.Errorf("want the caller's sync and the sender's before the connection:\n%s", calls)
	}
}

func TestNeedThatCannotBeSyncedIsNotSent(t *testing.T) {
	t.Parallel()
	r := enrolled(t)
	faulty, _ := faultOnWAL(t, r, "fdatasync", "error=EIO")
	faulty.Run(append(fileCommand(), "--json")...).Exits(1).Has("error.code", "storage_unavailable")
	wantRows(t, r, changesOfH1, "need_sending need_not_sent")
	wantRows(t, r, "SELECT count(*) FROM audit_events WHERE kind = 'call' AND action = 'find_specialist'", "1")
	wantPosts(t, r, 0)
}
