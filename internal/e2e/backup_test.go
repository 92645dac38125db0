package e2e

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"handoffd/fakeapi"
	"handoffd/internal/testkit/rig"
)

func restoreBackup(t *testing.T, file string, to *rig.Rig) {
	t.Helper()
	content, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	to.WriteFile(to.DBPath(), string(content))
}

func TestBackupUnderLoadOpensAloneAndVerifies(t *testing.T) {
	t.Parallel()
	r := rig.New(t).With("HANDOFFD_TIMEOUT=40s", "HANDOFFD_RATE_LIMIT=0")
	r.API.SetMaxOpen(fakeapi.Unlimited)
	s := r.MCP()
	s.Call("archive_handoff", rig.Args{"handoff_id": s.File(rig.Need(0))}).Fails("confirmation_required")
	release := r.API.Inject(fakeapi.Fault{Route: fakeapi.Needs, Hold: true, Times: 1})
	held := s.Go("find_specialist", rig.Need(1))
	r.AwaitRequests(fakeapi.Needs, 2)

	var stop atomic.Bool
	var load sync.WaitGroup
	busy := r.MCP()
	load.Go(func() {
		for n := 2; !stop.Load(); n++ {
			busy.Call("find_specialist", rig.Need(n))
		}
	})
	r.AwaitRequests(fakeapi.Needs, 5)
	dir := t.TempDir()
	file := filepath.Join(dir, "été #1 %41.db")
	made, verified := r.Run("backup", file, "--json"), r.Run("audit", "verify")
	stop.Store(true)
	load.Wait()
	made.OK().Has("voided", 1)
	verified.OK()

	const states = "SELECT state FROM handoffs WHERE id = 2 UNION ALL SELECT state FROM approvals"
	if got := r.Text(states); got != "sending\npending" {
		t.Errorf("the source has %q", got)
	}
	release()
	held.Wait().OK()
	alone := rig.New(t)
	restoreBackup(t, file, alone)
	alone.Run("audit", "verify", "--checkpoint", made.Get("checkpoint.seq").Raw+":"+made.Get("checkpoint.hash").Str).OK()
	if got := alone.Text(states); got != "unconfirmed\nvoid" {
		t.Errorf("the copy has %q", got)
	}
	if runtime.GOOS != "windows" { // Wine has no Python
		if out, ok := pythonVerify(t, file); !ok {
			t.Error(out)
		}
	}
	entries, _ := os.ReadDir(dir)
	if info, err := os.Stat(file); err != nil || len(entries) != 1 || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the folder has %v; the file is %v (%v)", entries, info, err)
	}
}

func TestBackupNeverOverwrites(t *testing.T) {
	t.Parallel()
	r, dir := seededLog(t, 2, 50), t.TempDir()
	file := filepath.Join(dir, "mine")
	r.WriteFile(file, "precious")
	for _, target := range []string{file, dir, r.DBPath(), filepath.Join(dir, "missing", "copy.db")} {
		r.Run("backup", target, "--json").Exits(1).Has("error.code", "invalid_input")
	}
	entries, _ := os.ReadDir(dir)
	if content, _ := os.ReadFile(file); string(content) != "precious" || len(entries) != 1 {
		t.Errorf("the file has %q and the folder %v", content, entries)
	}
}

func TestVerifyExplainsARestore(t *testing.T) {
	t.Parallel()
	r, file := seededLog(t, 2, 50), filepath.Join(t.TempDir(), "copy.db")
	r.Run("backup", file).OK()
	r.Run("list").OK()
	restoreBackup(t, file, r)
	for range 2 {
		out := r.Run("audit", "verify", "--json").Exits(1).Has("bad_seq", 51)
		if !strings.Contains(out.Get("advice").Str, "handoffd restore") {
			t.Errorf("the advice is %s", out.Get("advice"))
		}
	}
	move(t, r.DBPath(), file)
	runRestore(r, file).OK()
	r.Run("audit", "verify").OK()

	// The old restore is no excuse for a later cut.
	last := r.Int("SELECT max(seq) FROM audit_events")
	r.Run("list").OK()
	mustExec(t, r, unguard+"DELETE FROM audit_events WHERE seq = (SELECT max(seq) FROM audit_events)")
	r.Run("audit", "verify", "--json").Exits(1).Has("bad_seq", last+1)
}
