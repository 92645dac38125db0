package logbook

import (
	"database/sql"
	"path/filepath"
	"strings"
	"testing"

	"handoffd/internal/audit"
	"handoffd/internal/config"
	"handoffd/internal/testkit/seed"
	"handoffd/store"
)

// damagedLog returns a history of 12 concluded handoffs and 200 events, after the statements have run on it.
func damagedLog(t *testing.T, statements string) *store.Store {
	t.Helper()
	home := t.TempDir()
	identity := config.Identity{URL: "http://127.0.0.1", Key: t.Name(), AgentID: "agent"}
	options := seed.Options{Seed: 1, Handoffs: 12, Events: 200, Identities: []config.Identity{identity}}
	if _, err := seed.Fill(home, options); err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(home, "handoffd.db")
	raw, err := sql.Open("sqlite", path)
	if err != nil {
		t.Fatal(err)
	}
	defer raw.Close()
	const unguard = `DROP TRIGGER audit_only_next; DROP TRIGGER audit_no_delete;
		DROP TRIGGER audit_no_update; DROP TRIGGER audit_only_erase;`
	if statements != "" {
		if _, err := raw.Exec(unguard + statements); err != nil {
			t.Fatal(err)
		}
	}
	db := store.New(path)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func intactLog(t *testing.T) *store.Store { return damagedLog(t, "") }

func verify(t *testing.T, db *store.Store, checkpoints ...audit.Checkpoint) Verification {
	t.Helper()
	v, err := Verify(t.Context(), db, checkpoints...)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func TestAnIntactLogVerifiesAgainstItsOwnCheckpointsOnly(t *testing.T) {
	db := intactLog(t)
	v := verify(t, db)
	if !v.OK || v.Handoffs != 12 || v.Seq != 200 {
		t.Fatalf("got %+v", v)
	}
	if again := verify(t, db, audit.Checkpoint{Seq: v.Seq, Hash: v.Hash}); !again.OK || again.Checkpoints <= v.Checkpoints {
		t.Errorf("with its head: %+v", again)
	}
	for seq, blamed := range map[int64]int64{7: 7, 300: 201} {
		if other := verify(t, db, audit.Checkpoint{Seq: seq, Hash: v.Hash}); other.OK || other.BadSeq != blamed {
			t.Errorf("with a wrong checkpoint at %d: %+v", seq, other)
		}
	}
}

func TestDamageIsAFaultAndNeverAnError(t *testing.T) {
	for _, c := range []struct {
		damage  string
		seq     int64  // the event blamed for a broken chain
		ref     string // or else the handoff
		problem string
	}{
		{damage: "UPDATE audit_events SET duration_ms = 'slow' WHERE seq = 3", seq: 3, problem: "wrong type"},
		{damage: "UPDATE audit_events SET ref = CAST(ref AS BLOB) WHERE seq = 1", seq: 1, problem: "wrong type"},
		{damage: "UPDATE audit_events SET detail = '[' WHERE seq = 2", seq: 2, problem: "its hash"},
		{damage: "DELETE FROM audit_events WHERE seq = 199", seq: 199, problem: "missing"},
		{damage: "UPDATE audit_events SET seq = 0 WHERE seq = 9", seq: 1, problem: "inserted before"},
		{damage: "UPDATE handoffs SET status = 'other' WHERE id IN (2, 10)", ref: "h2", problem: "its status"},
		{damage: "UPDATE handoffs SET status = 'other' WHERE id = 9", ref: "h9", problem: "its status"},
		{damage: "UPDATE handoffs SET verdict = x'00' WHERE id = 12", ref: "h12", problem: "never stores"},
		{damage: "UPDATE handoffs SET ref = 'h99' WHERE id = 1", ref: "h1", problem: "never stores"},
		{
			damage: "UPDATE handoffs SET ref = -id WHERE id < 3; UPDATE handoffs SET ref = 'h' || (3 - id) WHERE id < 3",
			ref:    "h2", problem: "never stores",
		},
		{damage: "UPDATE handoffs SET id = 99, ref = 'h99' WHERE id = 1", ref: "h99", problem: "has no events"},
		{damage: "DELETE FROM handoffs WHERE id = 10", ref: "h10", problem: "row was removed"},
	} {
		t.Run(c.damage, func(t *testing.T) {
			t.Parallel()
			v := verify(t, damagedLog(t, c.damage))
			if v.OK || v.Ref != c.ref || !strings.Contains(v.Problem, c.problem) || c.ref == "" && v.BadSeq != c.seq {
				t.Errorf("got %+v", v)
			}
		})
	}
}
