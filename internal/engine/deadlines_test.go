package engine_test

import (
	"strings"
	"testing"
	"time"

	"handoffd/fakeapi"
	"handoffd/internal/testkit/rig"
)

// rarely leaves the alarms as the only cause of a poll.
const rarely = "HANDOFFD_SCHEDULE=@every 12h"

func TestDeadlineIsNearThenMissedOnceWhateverTheSchedule(t *testing.T) {
	t.Parallel()
	s := newSim(t, rarely)
	id := s.file(1, "100m")
	s.after(90*time.Minute - time.Second)
	s.history("h1", "")
	s.after(time.Second)
	s.history("h1", "deadline_near")
	s.after(10 * time.Minute)
	s.history("h1", "deadline_near")
	s.between("polls before declaring it missed", s.pass(time.Second, time.Second), 1, 1)
	s.history("h1", "deadline_near deadline_expired")
	s.has(s.has(s.status(id), "tracking.overdue", "true"), "tracking.unread", "1")

	s.API.Edit(id, func(h *fakeapi.Handoff) { h.DeliveredAt = s.now().Add(time.Hour) })
	s.pass(day, time.Hour)
	s.history("h1", "deadline_near deadline_expired delivered")
	s.row("h1", "state, expired_at IS NOT NULL", "delivered|1")
}

func TestWhatWakingAfterTheDeadlineFinds(t *testing.T) {
	t.Parallel()
	const early, late = -time.Minute, time.Minute
	for name, c := range map[string]struct {
		delivered, verdict time.Duration // from the deadline; 0 is null
		status, want       string
	}{
		"nothing":                   {0, 0, "pending", "deadline_expired"},
		"delivery on time":          {early, 0, "pending", "delivered"},
		"late delivery":             {late, 0, "pending", "delivered deadline_expired"},
		"only a verdict, on time":   {0, early, "completed", "concluded"},
		"only a verdict, late":      {0, late, "completed", "concluded deadline_expired"},
		"on time with late verdict": {early, late, "completed", "delivered concluded"},
		"completed with no times":   {0, 0, "completed", "concluded"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSim(t)
			at := func(d time.Duration) time.Time {
				if d == 0 {
					return time.Time{}
				}
				return s.now().Add(time.Hour + d)
			}
			s.API.Edit(s.file(1, "1h"), func(h *fakeapi.Handoff) {
				h.Status, h.DeliveredAt, h.VerdictAt = c.status, at(c.delivered), at(c.verdict)
			})
			s.after(10 * time.Hour)
			s.history("h1", "watcher_gap "+c.want)
			s.pass(10*time.Minute, time.Minute)
			s.history("h1", "watcher_gap "+c.want)
		})
	}
}

func TestDeadlineDeclaredDuringAnOutageIsTakenBack(t *testing.T) {
	t.Parallel()
	s := newSim(t)
	onTime, late := s.file(1, "10m"), s.file(2, "10m")
	s.API.Close()
	s.API.Edit(onTime, func(h *fakeapi.Handoff) { h.DeliveredAt = s.now().Add(10 * time.Minute) })
	s.API.Edit(late, func(h *fakeapi.Handoff) { h.DeliveredAt = s.now().Add(10*time.Minute + time.Millisecond) })
	s.pass(10*time.Minute, time.Minute)
	s.after(time.Second)
	const outage = "poll_failing deadline_near deadline_expired"
	s.history("h1", outage)

	if err := s.API.Reopen(); err != nil {
		t.Fatal(err)
	}
	s.pass(20*time.Minute, time.Minute)
	s.history("h1", outage+" poll_recovered delivered deadline_met")
	s.row("h1", "expired_at", "")
	s.history("h2", outage+" poll_recovered delivered")
	s.row("h2", "expired_at IS NOT NULL", "1")
}

func TestMissedDeadlinesShowInEveryTool(t *testing.T) {
	t.Parallel()
	s := newSim(t, rarely)
	s.file(1, "1h")
	s.API.Advance(s.file(2, "1h"), fakeapi.Delivered)
	unseen := s.API.Advance(s.file(3, "1h"), fakeapi.Delivered).ID
	release := s.API.Inject(fakeapi.Fault{ID: unseen, Status: 503})
	s.after(time.Hour + time.Second)
	s.after(5 * time.Second)
	s.has(s.call("list_handoffs", rig.Args{"overdue": true}), "handoffs.#.ref", `["h3","h1"]`)
	again := s.call("find_specialist", rig.Need(1))
	s.has(again, "error.code", "possible_duplicate")
	s.has(again, "error.ref", "h1")
	if !strings.Contains(again.Raw, "extended") {
		t.Errorf("nothing is said about extending the deadline: %s", again)
	}

	release()
	s.has(s.call("get_handoff_status", rig.Args{"handoff_id": "h3", "refresh": true}), "tracking.overdue", "false")
	events := s.Strings(`SELECT ref, kind FROM audit_events
		WHERE kind IN ('deadline_expired', 'deadline_met') ORDER BY ref, seq`)
	if got := strings.Join(events, " "); got != "h1|deadline_expired h3|deadline_expired h3|deadline_met" {
		t.Errorf("the events are %s", got)
	}
	next := s.call("get_next_actions", rig.Args{})
	s.has(next, "actions.#.reason", `["delivered","delivered","overdue"]`)
	s.has(next, "actions.2.state", "pending")
}

func TestHangingPollDoesNotPutOffTheDeadline(t *testing.T) {
	t.Parallel()
	s := newSim(t, rarely)
	s.file(1, "1h")
	s.API.Inject(fakeapi.Fault{Route: fakeapi.Handoffs, Hold: true})
	s.jump(time.Hour + time.Second)
	s.start()
	s.AwaitRequests(fakeapi.Handoffs, 1)
	s.history("h1", "")
	s.jump(5 * time.Second)
	s.start()
	s.history("h1", "deadline_expired")
}

func TestDeadlinePassesWithoutAKeyButNotOnceArchived(t *testing.T) {
	t.Parallel()
	s := newSim(t)
	s.file(1, "1h")
	s.file(2, "1h")
	s.person("approve", rig.Args{"approval_id": s.call("archive_handoff", rig.Args{"handoff_id": "h2"}).Get("error.approval_id").Str})
	s = s.beside(s.Keyless())
	s.after(2 * time.Hour)
	s.after(5 * time.Second)
	s.history("h1", "deadline_expired")
	s.row("h2", "archived_at IS NOT NULL, expired_at", "1|")
}

// holdFiling starts filing need 1 and leaves it waiting for its reply. finish lets that through.
func (s *sim) holdFiling() (finish func() (id string)) {
	release := s.API.Inject(fakeapi.Fault{Route: fakeapi.Needs, After: true, Hold: true, Times: 1})
	done := make(chan string, 1)
	go func() { done <- s.call("find_specialist", rig.Need(1)).Get("handoff_id").Str }()
	rig.Eventually(s.t, "the POST", func() bool { return len(s.API.Handoffs()) == 1 })
	return func() string { release(); return <-done }
}

func TestAbandonedSendingBecomesUnconfirmedAndALateReplyWins(t *testing.T) {
	t.Parallel()
	s := newSim(t)
	finish := s.holdFiling()
	other := s.another()
	other.after(69 * time.Second) // the time-out is 40 s
	s.row("h1", "state", "sending")
	other.after(time.Second)
	s.row("h1", "state", "unconfirmed")
	s.has(other.call("find_specialist", rig.Need(1)), "error.code", "outcome_unknown")

	id := finish()
	s.row("h1", "state, handoff_id", "pending|"+s.API.Handoffs()[0].ID)
	s.has(other.call("find_specialist", rig.Need(1)), "handoff_id", id)
	s.history("h1", "need_unconfirmed")
	s.between("polls", other.pass(time.Minute, time.Minute), 1, 1)
	s.between("POSTs", len(s.API.Posts()), 1, 1)
}

func TestApprovalsExpireAfterADay(t *testing.T) {
	t.Parallel()
	s := newSim(t)
	s.Config("[risk]\nfind_specialist = \"high\"\n")
	s = s.another()
	ask := func(n int) string {
		refused := s.call("find_specialist", rig.Need(n).With("deadline", "7d"))
		return s.has(refused, "error.code", "confirmation_required").Get("error.approval_id").Str
	}
	unanswered, granted := ask(1), ask(2)
	s.after(day - time.Second)
	if again := ask(1); again != unanswered {
		t.Fatalf("asking again gave %s, want %s", again, unanswered)
	}
	s.has(s.beside(s.Keyless()).person("approve", rig.Args{"approval_id": granted}), "state", "granted")

	s.after(2 * time.Second)
	s.has(s.person("approve", rig.Args{"approval_id": unanswered}), "error.code", "permission_denied")
	if ask(1) == unanswered || ask(2) == granted {
		t.Fatal("an expired approval was offered again")
	}
	s.between("POSTs", len(s.API.Posts()), 0, 0)
}

func TestClockSetBack(t *testing.T) {
	t.Parallel()
	const jump = -12 * time.Hour
	t.Run("state from the future is not fresh, and polling goes on", func(t *testing.T) {
		s := newSim(t)
		id := s.file(1, "2d")
		s.jump(jump)
		s.has(s.status(id), "tracking.checked_at", s.stamp())
		s.jump(jump)
		s.between("polls", s.pass(5*time.Minute, time.Minute), 4, 5)
		s.history("h1", "")
	})
	t.Run("a backoff does not grow by the jump", func(t *testing.T) {
		s := newSim(t)
		s.file(1, "2d")
		release := s.API.Inject(fakeapi.Fault{Status: 503})
		s.pass(10*time.Minute, time.Minute)
		release()
		s.jump(jump)
		s.pass(90*time.Minute, time.Minute)
		s.history("h1", "poll_failing poll_recovered")
	})
	t.Run("an abandoned sending still becomes unconfirmed", func(t *testing.T) {
		s := newSim(t)
		defer s.holdFiling()()
		s.jump(jump)
		s.pass(5*time.Minute, time.Minute)
		s.row("h1", "state", "unconfirmed")
	})
	t.Run("a deadline that seemed to pass causes no storm of polls", func(t *testing.T) {
		s := newSim(t)
		s.file(1, "1h")
		s.beside(s.Keyless()).after(-jump) // asks for a poll that it cannot make
		s.jump(jump)
		s.between("polls", s.pass(3*time.Minute, time.Second), 2, 5)
		s.history("h1", "")
	})
	t.Run("a deadline wrongly declared is met after all", func(t *testing.T) {
		s := newSim(t)
		id := s.file(1, "1h")
		s.after(-jump)
		s.after(jump)
		s.has(s.status(id), "tracking.overdue", "false")
		s.API.Advance(id, fakeapi.Delivered)
		s.pass(2*time.Minute, time.Minute)
		s.history("h1", "watcher_gap deadline_expired routed accepted delivered deadline_met")
	})
}
