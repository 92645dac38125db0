package e2e

import (
	"bytes"
	"database/sql"
	"os"
	"runtime"
	"strings"
	"testing"

	"handoffd/fakeapi"
	"handoffd/internal/testkit/rig"
)

// storageRefuses fails the test unless res is storage_unavailable, names the file and mentions advice.
func storageRefuses(t *testing.T, res rig.Result, advice string) {
	t.Helper()
	res.Fails("storage_unavailable")
	if !strings.Contains(res.Get("error.message").Str, "handoffd.db") || !strings.Contains(strings.ToLower(res.Get("error.hint").Str), advice) {
		t.Errorf("want the file's name, and %q in the hint: %s", advice, res.Text())
	}
}

func postsAre(t *testing.T, r *rig.Rig, want int) {
	t.Helper()
	if got := len(r.API.Posts()); got != want {
		t.Fatalf("%d POSTs, want %d", got, want)
	}
}

// shellHolds leaves a transaction open, as a sqlite3 shell might, after running statement in it.
func shellHolds(t *testing.T, r *rig.Rig, statement string) *sql.Tx {
	t.Helper()
	tx, err := r.DB().Begin()
	if err == nil {
		_, err = tx.Exec(statement)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = tx.Rollback() })
	return tx
}

func TestWriteLockHeldByAShell(t *testing.T) {
	t.Parallel()
	r := rig.New(t).With("HANDOFFD_TIMEOUT=40s")
	s := r.MCP()
	s.File(rig.Need(1))
	release := r.API.Inject(fakeapi.Fault{Route: fakeapi.Needs, Hold: true})
	underWay := s.Go("find_specialist", rig.Need(2))
	r.AwaitRequests(fakeapi.Needs, 2)
	shell := shellHolds(t, r, "DELETE FROM labels")
	release()

	filing, reading := s.Go("find_specialist", rig.Need(3)), s.Go("get_handoff_status", rig.Args{"handoff_id": "h1"})
	newcomer := r.MCP().Go("list_handoffs", nil)
	for _, call := range []*rig.Pending{filing, reading, newcomer} {
		storageRefuses(t, call.Wait(), "lock")
	}
	postsAre(t, r, 2)

	_ = shell.Rollback()
	underWay.Wait().OK().Has("handoff_id", r.API.Handoffs()[1].ID) // an id outwaits the other calls
	s.File(rig.Need(3))
	intact(t, r)
}

func TestReadTransactionHeldByAShell(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := r.MCP()
	s.File(rig.Need(1))
	shell := shellHolds(t, r, "SELECT count(*) FROM audit_events")
	walSize := func() int64 {
		info, err := os.Stat(r.DBPath() + "-wal")
		if err != nil {
			t.Fatal(err)
		}
		return info.Size()
	}
	const limit = 8 << 20 // journal_size_limit
	for walSize() <= limit {
		s.Call("get_handoff_status", rig.Args{"handoff_id": "h1", "padding": strings.Repeat("long text ", 6000)}).OK()
	}
	s.File(rig.Need(2))
	r.Run("list").OK()
	var seen int
	if err := shell.QueryRow("SELECT count(*) FROM handoffs").Scan(&seen); err != nil || seen != 1 {
		t.Fatalf("the shell sees %d handoffs (%v), want the 1 that it began with", seen, err)
	}

	_ = shell.Rollback()
	rig.Eventually(t, "the WAL to shrink", func() bool {
		s.Call("get_handoff_status", rig.Args{"handoff_id": "h1"}).OK()
		return walSize() <= limit
	})
	intact(t, r)
}

func TestDamagedFileIsKeptAndNamed(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string]func([]byte) []byte{
		"not a database": func([]byte) []byte { return []byte(strings.Repeat("some other file\n", 100)) },
		"emptied":        func([]byte) []byte { return nil },
		"cut short":      func(good []byte) []byte { return good[:len(good)/2] },
		"pages zeroed":   func(good []byte) []byte { return append(good[:4096:4096], make([]byte, len(good)-4096)...) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			first := r.MCP()
			id := first.File(rig.Need(1))
			first.Close().OK()
			good, err := os.ReadFile(r.DBPath())
			if err != nil {
				t.Fatal(err)
			}
			r.WriteFile(r.DBPath(), string(damage(good)))

			s := r.MCP()
			storageRefuses(t, s.Call("find_specialist", rig.Need(2)), "damaged")
			if out := r.Run("list").Exits(1); !strings.Contains(out.Stderr, r.DBPath()) {
				t.Errorf("the error does not name the file: %s", out.Stderr)
			}
			postsAre(t, r, 1)
			if now, _ := os.ReadFile(r.DBPath()); !bytes.Equal(now, damage(good)) {
				t.Error("the damaged file was changed")
			}

			r.WriteFile(r.DBPath(), string(good))
			s.Call("get_handoff_status", rig.Args{"handoff_id": "h1"}).OK().Has("handoff_id", id)
		})
	}
}

func TestNewerSchemaStopsAllWriting(t *testing.T) {
	t.Parallel()
	r := rig.New(t).With("HANDOFFD_SCHEDULE=@every 1s", "HANDOFFD_NOTIFY=false")
	running, daemon := r.MCP(), r.Start("daemon")
	id := running.File(rig.Need(1))
	mustExec(t, r, "INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, 1)")
	const contents = "SELECT (SELECT count(*) FROM audit_events), * FROM handoffs"
	before := r.Text(contents)
	r.API.Advance(id, fakeapi.Routed)
	fresh := r.MCP()
	for _, s := range []*rig.Session{running, fresh} {
		storageRefuses(t, s.Call("find_specialist", rig.Need(2)), "upgrade")
		storageRefuses(t, s.Call("get_handoff_status", rig.Args{"handoff_id": id}), "upgrade")
	}
	rig.Eventually(t, "the daemon to ask for an upgrade", func() bool { return strings.Contains(daemon.Stderr(), "upgrade") })
	if after := r.Text(contents); after != before {
		t.Errorf("the file changed from\n%s to\n%s", before, after)
	}
	postsAre(t, r, 1)

	mustExec(t, r, "DELETE FROM goose_db_version WHERE version_id = 9999")
	running.File(rig.Need(2))
	fresh.File(rig.Need(3))
}

func TestFileMovedAwayIsNotWrittenTo(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("an open file cannot be moved")
	}
	r := rig.New(t)
	s := r.MCP()
	s.File(rig.Need(1))
	if err := os.Rename(r.Home, r.Home+".old"); err != nil {
		t.Fatal(err)
	}
	storageRefuses(t, s.Call("find_specialist", rig.Need(2)), "put it back")
	postsAre(t, r, 1)
	if err := os.Rename(r.Home+".old", r.Home); err != nil {
		t.Fatal(err)
	}
	s.File(rig.Need(2))
	intact(t, r)
}
