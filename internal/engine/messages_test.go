package engine_test

import (
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"handoffd/fakeapi"
	"handoffd/internal/handoff"
	"handoffd/internal/testkit/rig"
)

var h1 = rig.Args{"handoff_id": "h1"}

func (s *sim) stands(standing, turn string) gjson.Result {
	s.t.Helper()
	return s.has(s.has(s.call("get_handoff", h1), "standing", standing), "turn", turn)
}

func (s *sim) sendMessage(purpose string) {
	s.t.Helper()
	s.has(s.person("get_message", h1), "purpose", purpose)
	s.has(s.person("record_message", h1), "standing", "awaiting_reply")
}

// reach takes a need to a stage at the simulated time, and lets the watcher see that.
func (s *sim) reach(id string, stage fakeapi.Stage) {
	s.API.Edit(id, func(h *fakeapi.Handoff) {
		if stage == fakeapi.Delivered {
			h.DeliveredAt = s.now()
		} else {
			h.VerdictAt = s.now()
		}
	})
	s.after(handoff.SlowPace)
}

func (s *sim) check(passed bool) {
	s.t.Helper()
	s.has(s.call("record_check", h1.With("criterion", 1).With("passed", passed)), "error", "")
}

func (s *sim) count(kind string) int {
	return s.Int("SELECT count(*) FROM audit_events WHERE kind = ?", kind)
}

// messagesDue are the ways to a message of each purpose, and the standing that it is due in.
var messagesDue = map[string]struct {
	standing string
	reach    func(s *sim)
}{
	"verdict": {"verdict_due", func(s *sim) {
		s.reach(s.file(1, "20d"), fakeapi.Delivered)
		s.check(true)
	}},
	"deliverable": {"deliverable_due", func(s *sim) {
		s.reach(s.file(1, "20d"), fakeapi.Delivered)
		s.check(false)
	}},
	"dispute": {"dispute_due", func(s *sim) {
		id := s.file(1, "20d")
		s.call("update_handoff", h1.With("no_longer_needed", true))
		s.reach(id, fakeapi.Concluded)
	}},
	"chase": {"overdue", func(s *sim) {
		s.file(1, "1h")
		s.pass(3*time.Hour, time.Hour)
	}},
	"withdrawal": {"no_longer_needed", func(s *sim) {
		s.file(1, "20d")
		s.call("update_handoff", h1.With("no_longer_needed", true))
	}},
	"search": {"unconfirmed", func(s *sim) {
		s.API.Inject(fakeapi.Fault{Route: fakeapi.Needs, Times: 1, Status: 500})
		s.call("find_specialist", rig.Need(1).With("deadline", "20d"))
	}},
	"enquiry": {"awaiting_routing", func(s *sim) {
		s.API.Edit(s.file(1, "20d"), func(h *fakeapi.Handoff) { h.Status = "parked" })
		s.after(time.Hour)
	}},
}

func TestEveryMessageComesBackAfterFiveDaysOfSilence(t *testing.T) {
	t.Parallel()
	for purpose, due := range messagesDue {
		t.Run(purpose, func(t *testing.T) {
			t.Parallel()
			s := newSim(t, "HANDOFFD_SCHEDULE=@every 1h")
			due.reach(s)
			for round := 1; round <= 2; round++ {
				s.stands(due.standing, "person")
				s.sendMessage(purpose)
				s.has(s.person("record_message", h1), "changed", "[]")
				s.person("update_handoff", h1.With("acknowledged", true))
				s.pass(handoff.Patience-day, day)
				s.after(day - time.Minute)
				s.has(s.stands("awaiting_reply", "service"), "unread", "false")
				s.pass(3*time.Minute, time.Minute)
				s.has(s.stands(due.standing, "person"), "unread", "true")
				s.pass(2*day, day)
				s.between("messages", s.count("message_sent"), round, round)
				s.between("silences", s.count("reply_overdue"), round, round)
			}
			s.has(s.person("verify_audit", nil), "ok", "true")
		})
	}
}

func TestTroubleAtTheServiceIsNoReply(t *testing.T) {
	t.Parallel()
	for _, status := range []int{http.StatusUnauthorized, http.StatusTooManyRequests, http.StatusBadGateway} {
		t.Run(strconv.Itoa(status), func(t *testing.T) {
			t.Parallel()
			s := newSim(t, "HANDOFFD_SCHEDULE=@every 1h")
			messagesDue["verdict"].reach(s)
			s.sendMessage("verdict")
			checked := s.stamp()
			s.API.Inject(fakeapi.Fault{Status: status})
			s.pass(4*day, day)
			s.has(s.stands("awaiting_reply", "service"), "checked_at", checked)
			s.after(day)
			s.pass(2*time.Minute, time.Minute)
			s.stands("verdict_due", "person")
			s.between("silences", s.count("reply_overdue"), 1, 1)

			s.API.ClearFaults()
			s.reach(s.Text("SELECT handoff_id FROM handoffs"), fakeapi.Concluded)
			s.after(handoff.SlowPace)
			s.stands("concluded", "agent")
		})
	}
}

func TestAStepReturnsWithNewsWhenThereIsSomethingElseToSay(t *testing.T) {
	t.Parallel()
	s := newSim(t, "HANDOFFD_SCHEDULE=@every 1h")
	id := s.file(1, "20d")
	s.reach(id, fakeapi.Delivered)
	s.call("update_handoff", h1.With("deliverable", "Branch fix"))
	s.check(true)
	s.sendMessage("verdict")
	s.check(true)
	s.stands("awaiting_reply", "service")
	s.check(false)
	s.stands("verdict_due", "person")
	s.between("verdicts due", s.count("verdict_due"), 2, 2)
	s.has(s.person("record_message", h1), "error.code", "invalid_input") // the text that was read says "passed"
	s.sendMessage("verdict")

	s.call("update_handoff", h1.With("no_longer_needed", true))
	s.sendMessage("withdrawal")
	s.API.Edit(id, func(h *fakeapi.Handoff) { h.Status = "withdrawn" })
	s.after(time.Hour)
	s.has(s.stands("no_longer_needed", "person"), "unread", "true")
}

func TestAReplyEndsTheWaitForIt(t *testing.T) {
	t.Parallel()
	s := newSim(t, "HANDOFFD_SCHEDULE=@every 1h")
	messagesDue["chase"].reach(s)
	s.sendMessage("chase")
	s.reach(s.Text("SELECT handoff_id FROM handoffs"), fakeapi.Delivered)
	s.pass(7*day, day)
	s.stands("awaiting_checks", "agent")
	s.between("silences", s.count("reply_overdue"), 0, 0)
}

func TestASettledHandoffRestsUntilThatIsUndone(t *testing.T) {
	t.Parallel()
	s := newSim(t, "HANDOFFD_SCHEDULE=@every 1h")
	id := s.file(1, "2d")
	s.has(s.call("settle", h1.With("charged", "0")), "error.code", "policy_violation")
	s.has(s.person("settle", h1.With("charged", "0")), "turn", "nobody")
	s.has(s.person("settle", h1.With("charged", "€0,00")), "changed", "[]")
	s.between("polls", s.pass(3*day, time.Hour), 0, 0)
	s.history("h1", "settled")
	s.has(s.call("find_specialist", rig.Need(2).Unjudged().With("deadline", "2d").With("dry_run", true)), "error", "")

	s.has(s.person("settle", h1.With("undo", true)), "standing", "overdue")
	s.reach(id, fakeapi.Delivered)
	s.stands("awaiting_checks", "agent")
	s.has(s.person("verify_audit", nil), "ok", "true")
}

// failAndConclude leaves h1 in dispute over a failed check.
func (s *sim) failAndConclude() {
	id := s.file(1, "20d")
	s.reach(id, fakeapi.Delivered)
	s.check(false)
	s.reach(id, fakeapi.Concluded)
}

func TestAnAgentCannotEndADispute(t *testing.T) {
	t.Parallel()
	for _, reach := range []func(*sim){messagesDue["dispute"].reach, (*sim).failAndConclude} {
		s := newSim(t, "HANDOFFD_SCHEDULE=@every 1h")
		reach(s)
		for _, standing := range []string{"dispute_due", "awaiting_reply"} {
			for tool, attempts := range map[string][]rig.Args{
				"update_handoff": {
					h1.With("acknowledged", true), h1.With("no_longer_needed", false), h1.With("deliverable", standing),
				},
				"record_check":    {h1.With("criterion", 1).With("passed", true)},
				"archive_handoff": {h1},
				"settle":          {h1.With("charged", "99")},
			} {
				for _, args := range attempts {
					s.call(tool, args)
					if got := s.call("get_handoff", h1).Get("standing").Str; got != standing && got != "dispute_due" {
						t.Fatalf("after %s %v it is %s", tool, args, got)
					}
				}
			}
			s.person("record_message", h1.With("text", "We dispute it."))
		}
	}
}

func TestAPersonMayLetACheckEndADispute(t *testing.T) {
	t.Parallel()
	s := newSim(t, "HANDOFFD_SCHEDULE=@every 1h")
	s.failAndConclude()
	asked := s.call("record_check", h1.With("criterion", 1).With("passed", true))
	s.has(s.person("approve", rig.Args{"approval_id": asked.Get("error.approval_id").Str}), "outcome", "done")
	s.stands("concluded", "agent")
}

func TestAFailedCheckBringsAnArchivedHandoffBack(t *testing.T) {
	t.Parallel()
	s := newSim(t, "HANDOFFD_SCHEDULE=@every 1h")
	s.reach(s.file(1, "20d"), fakeapi.Concluded)
	s.has(s.call("archive_handoff", h1), "archived", "true")
	s.check(false)
	s.stands("dispute_due", "person")
}

func TestADeliverableCanBeTakenBackOrHandedOverAgain(t *testing.T) {
	t.Parallel()
	s := newSim(t, "HANDOFFD_SCHEDULE=@every 1h")
	handOver := func(text, changed string) {
		t.Helper()
		s.jump(time.Second)
		s.has(s.person("update_handoff", h1.With("deliverable", text)), "changed", changed)
	}
	s.file(1, "1h")
	handOver("meant for another need", `["deliverable"]`)
	handOver(" None ", `["deliverable"]`)
	handOver("none", "[]")
	s.pass(3*time.Hour, time.Hour)
	s.has(s.stands("overdue", "person"), "deliverable", "")
	s.between("missed deadlines", s.count("deadline_expired"), 1, 1)

	handOver("Branch fix", `["deliverable"]`)
	handOver("Branch fix", "[]")
	s.check(false)
	s.sendMessage("verdict")
	handOver("Branch fix", `["deliverable"]`)
	s.stands("awaiting_checks", "agent")
	s.has(s.person("verify_audit", nil), "ok", "true")
}

func TestErasingRejectsNoWorkUnseen(t *testing.T) {
	t.Parallel()
	s := newSim(t, "HANDOFFD_SCHEDULE=@every 1h")
	messagesDue["deliverable"].reach(s)
	s.has(s.person("erase", h1), "error", "")
	s.sendMessage("deliverable")
	s.person("update_handoff", h1.With("deliverable", "Branch fix"))
	s.has(s.stands("verdict_due", "person"), "deliverable", "")
}

func TestAMessageThatWasOvertakenIsLoggedAndEndsNoStep(t *testing.T) {
	t.Parallel()
	s := newSim(t, "HANDOFFD_SCHEDULE=@every 1h")
	messagesDue["verdict"].reach(s)
	s.person("get_message", h1)
	s.check(false)
	s.has(s.person("record_message", h1.With("text", "All passed.")), "standing", "deliverable_due")
	if logged := s.Text("SELECT detail FROM audit_events WHERE kind = 'message_sent'"); logged !=
		`{"purpose":"outdated","text":"All passed."}` {
		t.Errorf("the log has %s", logged)
	}
	s.has(s.person("verify_audit", nil), "ok", "true")
}

func TestASettledNeedIsNotLinkedAndLeftUnwatched(t *testing.T) {
	t.Parallel()
	s := newSim(t)
	messagesDue["search"].reach(s)
	s.person("settle", h1.With("charged", "0"))
	s.API.Add(s.Agent, serviceID(1))
	s.has(s.person("update_handoff", h1.With("link_handoff_id", serviceID(1))), "error.code", "invalid_input")
}

func TestSettlingFreesASlot(t *testing.T) {
	t.Parallel()
	s := newSim(t)
	s.file(1, "2d")
	s.API.SetMaxOpen(1)
	waiting := s.call("find_specialist", rig.Need(2))
	s.has(waiting, "error.state", "rejected")
	s.call("update_handoff", rig.Args{"handoff_id": "h2", "acknowledged": true})
	s.person("settle", h1.With("charged", "0"))
	s.history("h2", "need_rejected slot_free")
	s.has(s.call("get_next_actions", nil), "actions.0.call.tool", "find_specialist")
}

func TestTheMonthlyLimitCountsEveryAccount(t *testing.T) {
	t.Parallel()
	s := newSim(t, "HANDOFFD_MONTHLY_LIMIT=2")
	other := s.beside(s.As(s.API.NewAgent()))
	s.file(1, "2d")
	other.file(2, "2d")
	s.has(s.call("find_specialist", rig.Need(3)), "error.code", "confirmation_required")
	s.has(other.call("find_specialist", rig.Need(4)), "error.code", "confirmation_required")
}
