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

// With no bus at the address, the library turns to notify-send. Package notify tests the bus itself.
func TestDaemonNotifiesTheDesktop(t *testing.T) {
	t.Parallel()
	for _, enabled := range []string{"", "false"} {
		t.Run("notify="+enabled, func(t *testing.T) {
			r := hooked(t, "cat >>heard")
			stub := filepath.Join(t.TempDir(), "notify-send")
			r.WriteFile(stub, "#!/bin/sh\necho \"$1|$2\" >>\"$HOME/shown\"\n")
			if err := os.Chmod(stub, 0o700); err != nil {
				t.Fatal(err)
			}
			r = r.With("PATH="+filepath.Dir(stub)+":"+os.Getenv("PATH"), "DBUS_SESSION_BUS_ADDRESS=unix:path="+stub+".bus", "HANDOFFD_NOTIFY="+enabled)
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
				line(3, ": Sent, but the answer was lost, so it may exist") + " Look for it at ConnexAgents",
				line(4, ": Overdue: waiting to be routed") + " Chase it at ConnexAgents",
			}
			if got := hookLines(t, r, "shown", len(want)); !slices.EqualFunc(got, want, strings.HasPrefix) {
				t.Errorf("got %q\nwant %q", got, want)
			}
		})
	}
}
