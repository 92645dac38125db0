package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"handoffd/fakeapi"
	"handoffd/internal/testkit/rig"
)

// withDesktop returns a rig whose notifications go to the file "shown" in HOME, one a line.
// With no bus at the address, the library turns to notify-send. Package notify tests the bus itself.
func withDesktop(t *testing.T, r *rig.Rig) *rig.Rig {
	stub := filepath.Join(t.TempDir(), "notify-send")
	r.WriteFile(stub, "#!/bin/sh\necho \"$1|$2\" >>\"$HOME/shown\"\n")
	if err := os.Chmod(stub, 0o700); err != nil {
		t.Fatal(err)
	}
	return r.With("PATH="+filepath.Dir(stub)+":"+os.Getenv("PATH"), "DBUS_SESSION_BUS_ADDRESS=unix:path="+stub+".bus")
}

func TestTheDesktopTellsOfAPersonsTurnAndAFreeSlot(t *testing.T) {
	r := withDesktop(t, hooked(t, "cat >>heard"))
	r.API.SetMaxOpen(1)
	s := r.MCP()
	id := s.File(rig.Need(1).With("acceptance_criteria", []string{"it answers"}))
	s.Call("find_specialist", rig.Need(2)).Fails("service_rejected")
	r.Start("daemon")
	rig.Eventually(t, "the daemon", func() bool { return r.Int("SELECT count(*) FROM watchers WHERE daemon") > 0 })
	wantShown := func(n int, words ...string) {
		t.Helper()
		wantWords(t, hookLines(t, r, "shown", n)[n-1], words...)
	}

	r.API.Advance(id, fakeapi.Delivered)
	wantShown(1, "h1: Delivered")
	s.Call("record_check", passCheck(1)).OK()
	wantShown(2, "h1: Delivered; every criterion passed", "Give the verdict", "handoffd message h1")
	s.Call("update_handoff", aboutHandoff("h1").With("no_longer_needed", true)).OK()
	wantShown(3, "h1: No longer needed", "Withdraw it", "handoffd message h1")
	r.API.Advance(id, fakeapi.Concluded)
	wantShown(5, "h2: A slot is free")
}

func TestDaemonNotifiesTheDesktop(t *testing.T) {
	t.Parallel()
	for _, enabled := range []string{"", "false"} {
		t.Run("notify="+enabled, func(t *testing.T) {
			r := withDesktop(t, hooked(t, "cat >>heard")).With("HANDOFFD_NOTIFY=" + enabled)
			s := r.MCP()
			conclude := func(id string) {
				r.API.Advance(id, fakeapi.Concluded)
				s.Call("get_handoff_status", rig.Args{"handoff_id": id, "refresh": true}).OK()
			}
			conclude(s.File(rig.Need(1))) // before the daemon's time
			r.Start("daemon")
			rig.Eventually(t, "the daemon", func() bool { return r.Int("SELECT count(*) FROM watchers WHERE daemon") > 0 })

			id := s.File(rig.Need(2))
			approval := s.Call("archive_handoff", rig.Args{"handoff_id": id}).Get("error.approval_id").Str
			conclude(id)
			r.API.Inject(fakeapi.Fault{Route: fakeapi.Needs, Times: 1, Status: 502})
			s.Call("find_specialist", rig.Need(3)).Fails("outcome_unknown")
			s.File(rig.Need(4).With("deadline", "3s"))
			rig.Eventually(t, "the deadline", func() bool { return strings.Contains(fmt.Sprint(hookLines(t, r, "heard", 1)), "deadline_expired") })

			if enabled == "false" {
				if shown := hookLines(t, r, "shown", 0); len(shown) > 0 {
					t.Errorf("shown: %q", shown)
				}
				return
			}
			line := func(n int, headline string) string {
				return fmt.Sprintf("handoffd: h%d%s|%s", n, headline, rig.Need(n)["gap_summary"])
			}
			concluded := line(2, ": Concluded") // for the delivery too, since the words are as things now stand
			want := []string{
				line(2, " needs your approval") + " Run: handoffd approve " + approval, concluded, concluded,
				line(3, ": Sent, but the answer was lost") + " Look for it at ConnexAgents",
				line(4, ": Overdue, and still pending") + " Chase it at ConnexAgents",
			}
			if got := hookLines(t, r, "shown", len(want)); !slices.EqualFunc(got, want, strings.HasPrefix) {
				t.Errorf("got %q\nwant %q", got, want)
			}
		})
	}
}
