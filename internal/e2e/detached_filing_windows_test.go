package e2e

import (
	"testing"
	"unsafe"

	"golang.org/x/sys/windows"

	"handoffd/fakeapi"
	"handoffd/internal/testkit/rig"
)

// What a host's job allows the processes in it. Codex's allows no breakaway.
const (
	breakaway   = windows.JOB_OBJECT_LIMIT_BREAKAWAY_OK
	noBreakaway = 0
)

// serverInJob starts a server in a job, as a host does. quit ends all that is still in the job.
func serverInJob(t *testing.T, r *rig.Rig, allowed uint32) (s *rig.Session, quit func()) {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	job, err := windows.CreateJobObject(nil, nil)
	must(err)
	t.Cleanup(func() { _ = windows.CloseHandle(job) })
	limits := new(windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION)
	limits.BasicLimitInformation.LimitFlags = allowed
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(limits)), uint32(unsafe.Sizeof(*limits)))
	must(err)

	s = r.MCP()
	server, err := windows.OpenProcess(windows.PROCESS_SET_QUOTA|windows.PROCESS_TERMINATE, false, uint32(s.PID()))
	must(err)
	must(windows.AssignProcessToJobObject(job, server))
	must(windows.CloseHandle(server))
	return s, func() {
		must(windows.TerminateJobObject(job, 1))
		s.Wait()
	}
}

// quitInMidPost files a need from a server in a job, and ends the job between the POST and its reply.
func quitInMidPost(t *testing.T, r *rig.Rig, allowed uint32) (id string) {
	t.Helper()
	release := r.API.Inject(fakeapi.Fault{Route: fakeapi.Needs, After: true, Hold: true})
	s, quit := serverInJob(t, r, allowed)
	s.Go("find_specialist", rig.Need(1))
	r.AwaitRequests(fakeapi.Needs, 1)
	quit()
	release()
	return r.API.Handoffs()[0].ID
}

func startWatchingDaemon(t *testing.T, r *rig.Rig) {
	t.Helper()
	r.Run("list").OK() // so that there is a database to look in
	r.Start("daemon")
	rig.Eventually(t, "the daemon", func() bool { return r.Int("SELECT count(*) FROM watchers WHERE daemon") > 0 })
}

const senderOfH1 = "SELECT via FROM audit_events WHERE ref = 'h1' AND kind = 'need_sending'"

func TestJobThatAllowsBreakawayLosesNoID(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	startWatchingDaemon(t, r)
	awaitFiled(t, r, quitInMidPost(t, r, breakaway))
	wantRows(t, r, senderOfH1, "mcp")
	wantPosts(t, r, 1)
	intact(t, r)
}

func TestJobThatAllowsNoBreakawayLosesNoIDWhileADaemonWatches(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	startWatchingDaemon(t, r)
	id := quitInMidPost(t, r, noBreakaway)
	awaitFiled(t, r, id)
	wantRows(t, r, senderOfH1, "watcher")
	r.Run("next", "--json").OK().Has("unread", 1)
	r.MCP().Call("find_specialist", rig.Need(1)).OK().Has("handoff_id", id).Has("tracking.duplicate", true)
	wantPosts(t, r, 1)
	intact(t, r)
}

func TestJobsServerAnswersWithWhatTheDaemonGot(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	startWatchingDaemon(t, r)
	s, _ := serverInJob(t, r, noBreakaway)
	need := rig.Need(1).With("notes", "for later").With("project", "shop")

	r.API.Inject(fakeapi.Fault{Route: fakeapi.Needs, Status: 400, Times: 1})
	s.Call("find_specialist", need).Fails("service_rejected").Has("error.ref", "h1")
	s.Call("get_next_actions", nil).Has("unread", 0)
	filed := s.Call("find_specialist", need).OK()
	filed.Has("handoff_id", r.API.Handoffs()[0].ID).Has("tracking.ref", "h1").Has("tracking.duplicate", false)
	s.Call("get_next_actions", nil).Has("unread", 0)

	wantRows(t, r, senderOfH1, "watcher watcher")
	wantRows(t, r, "SELECT project, text FROM handoffs JOIN notes USING (id)", "shop|for later")
	wantPosts(t, r, 2)
	intact(t, r)
}

func TestJobsServerCanAskAgainForWhatTheDaemonCouldNotSend(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	startWatchingDaemon(t, r)
	s, _ := serverInJob(t, r, noBreakaway)
	r.API.Close()
	refused := s.Call("find_specialist", rig.Need(1)).Fails("service_unavailable").Has("error.state", "not_sent")
	wantWords(t, refused.Get("error.hint").Str, "will try again")
	if err := r.API.Reopen(); err != nil {
		t.Fatal(err)
	}
	id := s.File(rig.Need(1))
	awaitFiled(t, r, id)
	wantRows(t, r, "SELECT count(*) FROM approvals WHERE state = 'granted'", "0")
	wantPosts(t, r, 1)
}

func TestJobsServerSendsByItselfWhenNoDaemonWatchesItsAccount(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	startWatchingDaemon(t, r.As(r.API.NewAgent()))
	s, _ := serverInJob(t, r, noBreakaway)
	s.File(rig.Need(1))
	wantRows(t, r, senderOfH1, "mcp")
}
