package engine_test

import (
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"handoffd/fakeapi"
	"handoffd/internal/testkit/rig"
)

func TestEachStageIsOneEventAndLaterValuesAreChanges(t *testing.T) {
	t.Parallel()
	s := newSim(t)
	id := s.file(1, "2d")
	delivered := s.API.Advance(id, fakeapi.Delivered).DeliveredAt
	s.after(time.Minute)
	want := []string{"routed accepted delivered"}
	for _, c := range []struct {
		edit        func(*fakeapi.Handoff)
		adds, state string
	}{
		{func(*fakeapi.Handoff) {}, "", "delivered"},
		{func(h *fakeapi.Handoff) { h.DeliveredAt = time.Time{} }, " record_changed", "accepted"},
		{func(h *fakeapi.Handoff) { h.DeliveredAt = delivered }, " record_repeated", "delivered"},
		{func(h *fakeapi.Handoff) { h.Specialist = s.Agent.ID }, " record_changed", "delivered"},
		{func(h *fakeapi.Handoff) { h.Status = "in_review" }, " status_changed", "delivered"},
		{func(h *fakeapi.Handoff) { h.Status = "completed" }, " concluded", "concluded"},
	} {
		s.API.Edit(id, c.edit)
		s.after(time.Minute)
		want = append(want, c.adds)
		s.history("h1", strings.Join(want, ""))
		s.row("h1", "state, checked_at", c.state+"|"+s.stamp())
	}
	s.between("events with both clocks' times", s.Int(`SELECT count(*) FROM audit_events JOIN handoffs USING (ref)
		WHERE kind = 'routed' AND detail ->> 'service_at' = routed_at AND at > routed_at`), 1, 1)
}

func TestReplyToAnOlderRequestIsDropped(t *testing.T) {
	t.Parallel()
	s := newSim(t)
	id := s.file(1, "2d")
	release := s.API.Inject(fakeapi.Fault{Route: fakeapi.Handoffs, After: true, Hold: true, Times: 1})
	s.jump(time.Minute)
	s.start()
	s.AwaitRequests(fakeapi.Handoffs, 1)
	s.jump(time.Second)
	s.has(s.status(id), "tracking.state", "pending")
	s.API.Advance(id, fakeapi.Routed)
	s.has(s.call("get_handoff_status", rig.Args{"handoff_id": id, "refresh": true}), "tracking.state", "routed")
	release()
	s.watcher.Wait()
	s.row("h1", "state, checked_at", "routed|"+s.stamp())
	s.history("h1", "routed")
}

func TestOlderReplyDoesNotHideANewerRefusal(t *testing.T) {
	t.Parallel()
	s := newSim(t)
	id := s.file(1, "2d")
	release := s.API.Inject(fakeapi.Fault{Route: fakeapi.Handoffs, Hold: true, Times: 1})
	s.jump(time.Minute)
	s.start()
	s.AwaitRequests(fakeapi.Handoffs, 1)
	s.jump(time.Second)
	s.API.Inject(fakeapi.Fault{Status: 404})
	s.has(s.status(id), "error.code", "not_found")
	release()
	s.watcher.Wait()
	s.has(s.status(id), "error.code", "not_found")
}

func TestLongOverdueHandoffIsPolledHourly(t *testing.T) {
	t.Parallel()
	s := newSim(t)
	s.file(1, "1h")
	s.after(day)
	s.between("polls while overdue by less than a day", s.pass(time.Hour, time.Minute), 60, 60)
	s.after(time.Minute)
	s.between("polls in the next 4 hours", s.pass(4*time.Hour, time.Minute), 4, 4)
	s.history("h1", "watcher_gap deadline_expired")
}

func TestConcludedHandoffIsPolledForItsRecordForAWeek(t *testing.T) {
	t.Parallel()
	s := newSim(t)
	found, never := s.file(1, "2d"), s.file(2, "2d")
	for _, id := range []string{found, never} {
		s.API.Edit(id, func(h *fakeapi.Handoff) { h.Status = "completed" })
	}
	s.after(time.Minute)
	s.between("polls in 2 hours", s.pass(2*time.Hour, 5*time.Minute), 4, 4)
	s.API.Edit(found, func(h *fakeapi.Handoff) { h.RecordURL = "https://records.example/1" })
	s.after(time.Hour)
	s.history("h1", "concluded record_changed")
	s.between("polls in the rest of the week", s.pass(7*day, time.Hour), 7*24-4, 7*24-2)
	s.between("polls after that", s.pass(day, time.Hour), 0, 0)
	s.history("h2", "concluded")
}

func TestFailuresBackOffAndAreLoggedAtStartAndEnd(t *testing.T) {
	t.Parallel()
	s := newSim(t)
	const handoffs = 8
	for n := range handoffs {
		s.file(n, "2d")
	}
	filed := s.stamp()
	release := s.API.Inject(fakeapi.Fault{Status: 503})
	s.between("polls of each in 2 hours", s.pass(2*time.Hour, time.Minute)/handoffs, 8, 22)
	s.between("different times for the next try", s.Int("SELECT count(DISTINCT poll_at) FROM handoffs"), handoffs-1, handoffs)
	s.has(s.has(s.status("h1"), "tracking.stale", "true"), "tracking.checked_at", filed)
	s.history("h1", "poll_failing")
	release()
	s.pass(16*time.Minute, time.Minute)
	s.history("h1", "poll_failing poll_recovered")
	s.between("polls of each in 5 minutes", s.pass(5*time.Minute, time.Minute)/handoffs, 5, 5)
}

func TestRetryAfterHoldsOffWatcherCallerAndDeadline(t *testing.T) {
	t.Parallel()
	s := newSim(t)
	id := s.file(1, "30m")
	s.API.Inject(fakeapi.Fault{Status: 429, Header: map[string]string{"Retry-After": "3600"}, Times: 1})
	s.after(time.Minute)
	s.has(s.call("get_handoff_status", rig.Args{"handoff_id": id, "refresh": true}), "tracking.stale", "true")
	s.pass(59*time.Minute, time.Minute)
	s.between("polls", s.polls(), 1, 1)
	s.after(time.Minute)
	s.history("h1", "poll_failing deadline_near deadline_expired poll_recovered")
}

func TestWhatHangsBlocksNoOtherHandoffOrAccount(t *testing.T) {
	t.Parallel()
	s := newSim(t)
	var stuck *sim
	for i, name := range []string{"one", "two", "three"} {
		stuck = s.beside(s.As(s.API.NewAgent()))
		s.Identity(name, stuck.Agent)
		for n := range 40 {
			stuck.file(100*(i+1)+n, "2d")
		}
		s.API.Inject(fakeapi.Fault{Key: stuck.Agent.Key, Hold: true})
	}
	hanging, fine := s.file(1, "2d"), s.file(2, "2d")
	s.API.Inject(fakeapi.Fault{ID: hanging, Hold: true})
	ofStuck := fakeapi.Match{Route: fakeapi.Handoffs, Key: stuck.Agent.Key}
	answered := s.API.Count(ofStuck) // its filings asked whether it is one of the other agents
	for range 3 {
		s.jump(time.Minute)
		rig.Eventually(t, "a poll of the healthy handoff", func() bool {
			s.start()
			return s.Text("SELECT checked_at FROM handoffs WHERE handoff_id = ?", fine) == s.stamp()
		})
	}
	s.between("requests left hanging", s.API.Count(ofStuck)-answered, 1, 32)
	s.between("time-outs waited for", s.Int("SELECT count(*) FROM audit_events WHERE kind = 'poll_failing'"), 0, 0)
}

func TestRefusedKeyIsPausedAndItsHandoffsAreNot(t *testing.T) {
	t.Parallel()
	s := newSim(t)
	id := s.file(1, "2d")
	s.file(2, "2d")
	s.API.Revoke(s.Agent)
	s.after(time.Minute)
	s.between("tries in 20 minutes", s.pass(20*time.Minute, time.Minute), 3, 4)
	s.has(s.status(id), "error.code", "unauthorized")
	s.between("key_refused events", s.Int("SELECT count(*) FROM audit_events WHERE kind = 'key_refused'"), 1, 1)
	s.between("poll_failing events", s.Int("SELECT count(*) FROM audit_events WHERE kind = 'poll_failing'"), 0, 0)

	s.Identity("rotated", s.API.Rotate(s.Agent))
	s.pass(2*time.Second, time.Second)
	s.between("handoffs polled with the new key", s.Int("SELECT count(*) FROM handoffs WHERE checked_at = ?", s.stamp()), 2, 2)
}

func TestGapIsFivePeriodsUnpolled(t *testing.T) {
	t.Parallel()
	s := newSim(t)
	s.file(1, "2d")
	s.after(5*time.Minute - time.Second)
	s.history("h1", "")
	from := s.stamp()
	s.after(5 * time.Minute)
	if got, want := s.Text("SELECT detail FROM audit_events WHERE kind = 'watcher_gap'"), `{"from":"`+from+`","to":"`+s.stamp()+`"}`; got != want {
		t.Fatalf("the gap is %s, want %s", got, want)
	}
}

func TestWatchersShareTheWork(t *testing.T) {
	t.Parallel()
	s := newSim(t)
	for n := range 40 {
		s.API.Advance(s.file(n, "2d"), fakeapi.Routed)
	}
	watchers := []*sim{s, s.another(), s.another()}
	for range 5 {
		s.jump(time.Minute)
		var ticks sync.WaitGroup
		for _, w := range watchers {
			ticks.Go(func() { w.after(0) })
		}
		ticks.Wait()
	}
	s.between("polls", s.polls(), 200, 200)
	s.between("routed events", s.Int("SELECT count(*) FROM audit_events WHERE kind = 'routed'"), 40, 40)
}

// It is not parallel, because it measures the whole process.
func TestADayOfPollingLeavesNothingBehind(t *testing.T) {
	others := goleak.IgnoreCurrent()
	s := newSim(t)
	for n := range 3 {
		s.file(n, "7d")
	}
	heap := func() int {
		var m runtime.MemStats
		runtime.GC()
		runtime.GC() // the second empties the pools
		runtime.ReadMemStats(&m)
		return int(m.HeapAlloc)
	}
	events := s.Int("SELECT count(*) FROM audit_events")
	s.pass(time.Hour, time.Minute)
	before := heap()
	s.between("polls", s.pass(day, time.Minute), 3*1440, 3*1440)
	growth := heap() - before
	t.Logf("the heap grew by %d bytes", growth)
	s.between("bytes of heap gained", max(growth, 0), 0, 256<<10)
	s.between("events", s.Int("SELECT count(*) FROM audit_events"), events, events)

	s.API.Inject(fakeapi.Fault{Hold: true})
	polls := s.polls()
	s.jump(time.Minute)
	s.start()
	s.AwaitRequests(fakeapi.Handoffs, polls+3)
	s.stop()
	s.API.Close()
	goleak.VerifyNone(t, others)
}
