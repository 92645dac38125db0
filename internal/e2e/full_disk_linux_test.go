package e2e

import (
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"handoffd/fakeapi"
	"handoffd/internal/rig"
)

// fillDisk makes each of the process's writes to a file fail, until free is called.
func fillDisk(t *testing.T, s *rig.Session) (free func()) {
	t.Helper()
	var was unix.Rlimit
	limit := func(set, get *unix.Rlimit) {
		if err := unix.Prlimit(s.PID(), unix.RLIMIT_FSIZE, set, get); err != nil {
			t.Fatal(err)
		}
	}
	limit(nil, &was)
	limit(&unix.Rlimit{Max: was.Max}, nil)
	return func() { limit(&was, nil) }
}

func TestFullDiskBeforeAFilingSendsNothing(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := r.MCP()
	s.File(rig.Need(1))
	free := fillDisk(t, s)
	storageRefuses(t, s.Call("find_specialist", rig.Need(2)), "disk")
	storageRefuses(t, s.Call("get_handoff_status", rig.Args{"handoff_id": "h1"}), "disk")
	postsAre(t, r, 1)
	free()
	s.Call("find_specialist", rig.Need(2)).OK().Has("tracking.ref", "h2").Has("tracking.duplicate", false)
	intact(t, r)
}

func TestFullDiskDuringAFilingKeepsTheID(t *testing.T) {
	t.Parallel()
	for _, ending := range []string{"room is made", "the process dies"} {
		t.Run(ending, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			s := r.MCP()
			release := r.API.Inject(fakeapi.Fault{Route: fakeapi.Needs, Hold: true})
			filing := s.Go("find_specialist", rig.Need(1))
			r.AwaitRequests(fakeapi.Needs, 1)
			free := fillDisk(t, s)
			release()
			res := filing.Wait()
			storageRefuses(t, res, "do not file again")
			id := r.API.Handoffs()[0].ID
			res.Has("error.handoff_id", id).Has("error.ref", "h1")
			rig.Eventually(t, "the id on stderr", func() bool { return strings.Contains(s.Stderr(), id) })

			if ending == "room is made" {
				free()
				rig.Eventually(t, "the id to be stored", func() bool { return r.Text("SELECT handoff_id FROM handoffs") == id })
			} else {
				s.Kill()
				s = r.With("HANDOFFD_TIMEOUT=2s").MCP()
				s.Call("find_specialist", rig.Need(1)).Fails("outcome_unknown")
				// As if the 40 s had passed after which it counts as abandoned.
				if err := r.Exec("UPDATE handoffs SET alarm_at = sent_at"); err != nil {
					t.Fatal(err)
				}
				rig.Eventually(t, "unconfirmed", func() bool { return r.Text("SELECT state FROM handoffs") == "unconfirmed" })
				s.Call("update_handoff", rig.Args{"handoff_id": "h1", "link_handoff_id": id}).OK()
			}
			s.Call("find_specialist", rig.Need(1)).OK().Has("handoff_id", id).Has("tracking.duplicate", true)
			postsAre(t, r, 1)
			intact(t, r)
		})
	}
}
