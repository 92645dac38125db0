package e2e

import (
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"handoffd/fakeapi"
	"handoffd/internal/testkit/rig"
)

// fillDisk makes each of the process's writes to a file fail, until free is called.
func fillDisk(t *testing.T, pid int) (free func()) {
	t.Helper()
	var was unix.Rlimit
	limit := func(set, get *unix.Rlimit) {
		if err := unix.Prlimit(pid, unix.RLIMIT_FSIZE, set, get); err != nil {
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
	free := fillDisk(t, s.PID())
	storageRefuses(t, s.Call("find_specialist", rig.Need(2)), "disk")
	storageRefuses(t, s.Call("get_handoff_status", rig.Args{"handoff_id": "h1"}), "disk")
	postsAre(t, r, 1)
	free()
	s.Call("find_specialist", rig.Need(2)).OK().Has("tracking.ref", "h2").Has("tracking.duplicate", false)
	intact(t, r)
}

func TestFullDiskDuringAFilingKeepsTheID(t *testing.T) {
	t.Parallel()
	for _, ending := range []string{"room is made", "room is made after a quit", "the sender dies"} {
		t.Run(ending, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			s := r.MCP()
			release := r.API.Inject(fakeapi.Fault{Route: fakeapi.Needs, Hold: true})
			filing := s.Go("find_specialist", rig.Need(1))
			sender := senderInMidPost(t, r)
			freeSender := fillDisk(t, sender)
			freeCaller := fillDisk(t, s.PID())
			release()
			res := filing.Wait()
			storageRefuses(t, res, "do not file again")
			id := r.API.Handoffs()[0].ID
			res.Has("error.handoff_id", id).Has("error.ref", "h1")
			rig.Eventually(t, "the id on stderr", func() bool { return strings.Contains(s.Stderr(), id) })

			switch ending {
			case "room is made":
				freeCaller()
				freeSender()
				awaitFiled(t, r, id)
			case "room is made after a quit":
				s.Kill()
				freeSender()
				awaitFiled(t, r, id)
				s = r.MCP()
			default:
				signalProcess(t, sender, unix.SIGKILL)
				s.Kill()
				s = r.With("HANDOFFD_TIMEOUT=2s").MCP()
				s.Call("find_specialist", rig.Need(1)).Fails("outcome_unknown")
				// As if the 40 s had passed after which it counts as abandoned.
				mustExec(t, r, "UPDATE handoffs SET alarm_at = sent_at")
				rig.Eventually(t, "unconfirmed", func() bool { return r.Text("SELECT state FROM handoffs") == "unconfirmed" })
				s.Call("update_handoff", rig.Args{"handoff_id": "h1", "link_handoff_id": id}).OK()
			}
			s.Call("find_specialist", rig.Need(1)).OK().Has("handoff_id", id).Has("tracking.duplicate", true)
			postsAre(t, r, 1)
			intact(t, r)
		})
	}
}

func TestIDReachesACallerThatCannotLogItsCall(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := r.MCP()
	release := holdReplies(r)
	filing := s.Go("find_specialist", rig.Need(1))
	r.AwaitRequests(fakeapi.Needs, 1)
	fillDisk(t, s.PID())
	release()
	id := r.API.Handoffs()[0].ID
	storageRefuses(t, filing.Wait().Has("error.handoff_id", id), "do not file again")
	wantRows(t, r, "SELECT handoff_id FROM handoffs", id)
}

func TestCallerStoresTheIDWhenItsSenderCannot(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	release := holdReplies(r)
	filing := r.MCP().Go("find_specialist", rig.Need(1))
	free := fillDisk(t, senderInMidPost(t, r))
	release()
	filing.Wait().OK().Has("handoff_id", r.API.Handoffs()[0].ID)
	free()
	rig.Eventually(t, "the sender to end", func() bool { return len(r.Senders()) == 0 })
	wantRows(t, r, changesOfH1, "need_sending need_filed")
}
