package e2e

import (
	"fmt"
	"testing"

	"handoffd/fakeapi"
	"handoffd/internal/audit"
	"handoffd/internal/testkit/rig"
	"handoffd/store"
)

func TestARefIsNeverGivenOutTwice(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := r.MCP()
	for n := 1; n <= 3; n++ {
		s.File(rig.Need(n))
	}
	mustExec(t, r, "DELETE FROM handoffs WHERE id > 1")
	s.Call("find_specialist", rig.Need(4)).OK().Has("tracking.ref", "h4")
	r.Run("audit", "verify", "--json").Exits(1).Has("ref", "h2")
}

// Another version may log a check with more or fewer members, and in another order.
func TestVerifyComparesTheFieldsOfACheck(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := r.MCP()
	id := s.File(rig.Need(1))
	r.API.Advance(id, fakeapi.Delivered)
	s.Call("get_handoff_status", rig.Args{"handoff_id": id, "refresh": true}).OK()
	s.Close().OK()
	const at = "2027-01-01T00:00:00.000Z"
	detail := fmt.Sprintf(`{"at": %q, "weight": 2, "passed": true, "criterion": 1}`, at)
	db := store.New(r.DBPath())
	err := db.Write(func(tx *store.Tx) error {
		return tx.Append(&audit.Event{At: at, Kind: audit.CheckRecorded, Ref: "h1", Detail: []byte(detail)})
	})
	if closeErr := db.Close(); err != nil || closeErr != nil {
		t.Fatal(err, closeErr)
	}
	restore := "DELETE FROM checks; INSERT INTO checks (ref, criterion, passed, at) VALUES ('h1', 1, 1, '" + at + "');"
	mustExec(t, r, restore)
	intact(t, r)
	for _, change := range []string{"passed = 0", "evidence = 'x'", "actor = 'x'", "at = 'x'", "criterion = 2"} {
		mustExec(t, r, restore+"UPDATE checks SET "+change)
		r.Run("audit", "verify", "--json").Exits(1).Has("ref", "h1")
	}
}
