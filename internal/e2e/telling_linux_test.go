package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/google/uuid"

	"handoffd/fakeapi"
	"handoffd/internal/testkit/rig"
	"handoffd/internal/testkit/testenv"
)

func TestWakeEndsWithTheReaderOfItsOutput(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer writer.Close()
	cmd := r.Command("wake")
	cmd.Stdout = writer
	waker := r.Launch(cmd)
	_ = reader.Close()
	waker.Wait().OK()
}

func TestWakeEndsWithItsParent(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "sh")
	r := rig.New(t).With("HANDOFFD_WAKE=false") // so that it says when it has started
	log := filepath.Join(r.UserHome, "log")
	host := r.Under("sh", "-c", `"$@" >"$0" 2>&1 & echo $!; wait`, log).Start("wake")
	rig.Eventually(t, "wake to start", func() bool {
		text, _ := os.ReadFile(log)
		return len(text) > 0 && host.Stdout() != ""
	})
	pid, err := strconv.Atoi(strings.TrimSpace(host.Stdout()))
	if err != nil {
		t.Fatal(err)
	}
	host.Kill()
	rig.Eventually(t, "wake to end", func() bool { return rig.ProcessStrings(pid, "cmdline")[0] == "" })
}

// A fakeCodex is a program, laid out as Codex is, that records its arguments. It fails while it is broken.
type fakeCodex struct {
	t   *testing.T
	dir string
}

func installFakeCodex(t *testing.T, r *rig.Rig) (fakeCodex, *rig.Rig) {
	t.Helper()
	codex := fakeCodex{t: t, dir: t.TempDir()}
	program := filepath.Join(codex.dir, "bin", "codex")
	r.WriteFile(program, "#!/bin/sh\ncd '"+codex.dir+"'\n[ -e broken ] && exit 1\necho \"$*\" >>queued\n")
	if err := os.Chmod(program, 0o700); err != nil {
		t.Fatal(err)
	}
	return codex, r.With("PATH=" + filepath.Join(codex.dir, "codex-path"))
}

func (c fakeCodex) awaitQueued(thread, line string) {
	c.t.Helper()
	var queued []byte
	rig.Eventually(c.t, "a queued message", func() bool {
		queued, _ = os.ReadFile(filepath.Join(c.dir, "queued"))
		return len(queued) > 0
	})
	if want := "queue --thread " + thread + " --message " + line; string(queued) != want {
		c.t.Errorf("codex was run with\n%swant\n%s", queued, want)
	}
}

func callFromThread(session *rig.Session, thread string) {
	session.Request("tools/call", rig.Args{"name": "get_permissions", "_meta": rig.Args{"threadId": thread}}).OK()
}

func TestCodexIsWokenAfterAFailedQueue(t *testing.T) {
	t.Parallel()
	codex, r := installFakeCodex(t, rig.New(t))
	broken := filepath.Join(codex.dir, "broken")
	r.WriteFile(broken, "")
	thread := uuid.NewString()
	session := r.Connect(rig.Host{Name: "codex-mcp-client"})
	callFromThread(session, thread)
	callFromThread(session, "--remote=elsewhere")
	callFromThread(r.MCP(), uuid.NewString()) // which is not Codex
	callFromThread(r.With("HANDOFFD_WAKE=false").Connect(rig.Host{Name: "codex-mcp-client"}), uuid.NewString())

	anywhere := workIn(t, r, ".")
	anywhere.reach(anywhere.file(1), fakeapi.Delivered)
	rig.Eventually(t, "a failure", func() bool { return strings.Contains(session.Stderr(), "could not wake Codex") })
	if err := os.Remove(broken); err != nil {
		t.Fatal(err)
	}
	codex.awaitQueued(thread, wakeLine("h1", "is delivered"))
}

func TestCodexIsWokenBeforeItsFirstToolCall(t *testing.T) {
	t.Parallel()
	codex, r := installFakeCodex(t, rig.New(t))
	anywhere := workIn(t, r, ".")
	id := anywhere.file(1)
	r.Connect(rig.Host{Name: "codex-mcp-client"}).Request("tools/list", nil).OK()
	const input = `{"session_id": %q, "transcript_path": %q}`
	thread := uuid.NewString()
	r.RunInput(fmt.Sprintf(input, uuid.NewString(), "/projects/claude.jsonl"), "brief").OK()
	r.RunInput(fmt.Sprintf(input, thread, "/sessions/rollout-1.jsonl"), "brief").OK()
	anywhere.reach(id, fakeapi.Delivered)
	codex.awaitQueued(thread, wakeLine("h1", "is delivered"))
}
