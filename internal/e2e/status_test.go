package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"handoffd/fakeapi"
	"handoffd/internal/testkit/rig"
)

// unwatched is a setting under which no poll comes due during a test.
const unwatched = "HANDOFFD_SCHEDULE=@every 24h"

func awaitKind(t *testing.T, r *rig.Rig, kind string) {
	t.Helper()
	rig.Eventually(t, kind, func() bool { return countEvents(r, kind) > 0 })
}

// makeOverdue moves a deadline into the past, since a real process's clock cannot be moved.
func makeOverdue(t *testing.T, r *rig.Rig, ref string) {
	t.Helper()
	const move = "UPDATE handoffs SET deadline = ?1, alarm_at = ?1 WHERE ref = ?2"
	if _, err := r.DB().Exec(move, rig.In(-time.Second), ref); err != nil {
		t.Fatal(err)
	}
}

func TestStatusIsLocalWhileFreshAndStaleWhileTheServiceIsDown(t *testing.T) {
	t.Parallel()
	r := rig.New(t).With(unwatched, "HANDOFFD_MAX_AGE=1h")
	s, h1 := r.MCP(), aboutHandoff("h1")
	id := s.File(rig.Need(1))
	s.Call("get_handoff_status", h1).OK()
	routed := r.API.Advance(id, fakeapi.Routed)
	s.Call("get_handoff_status", h1).Has("tracking.state", "pending").Has("tracking.stale", false).Has("specialist", nil).Has("timeline.routed_at", nil)
	fresh := s.Call("get_handoff_status", h1.With("refresh", true)).Has("tracking.state", "routed").Has("specialist.id", routed.Specialist).Has("tracking.unread", 1)

	eager := r.With("HANDOFFD_MAX_AGE=0s").MCP()
	for _, fault := range []fakeapi.Fault{{Cut: true}, {Status: 500}, {Body: "<html>"}, {Body: "{}"}, {Status: 429}} {
		release := r.API.Inject(fault)
		eager.Call("get_handoff_status", h1).Has("tracking.stale", true).Has("tracking.state", "routed").Has("tracking.checked_at", fresh.Get("tracking.checked_at"))
		release()
	}
	r.API.Advance(id, fakeapi.Accepted)
	eager.Call("get_handoff_status", h1).Has("tracking.stale", false).Has("tracking.state", "accepted")
	wantRows(t, r, changesOfH1, "need_sending need_filed routed poll_failing poll_recovered accepted")
}

func TestRefusalIsNeverHiddenByTheCache(t *testing.T) {
	t.Parallel()
	r := rig.New(t).With(unwatched)
	s := r.MCP()
	h := aboutHandoff(s.File(rig.Need(1)))
	s.Call("list_match_proposals", nil).OK()
	wrong := r.As(fakeapi.Agent{ID: r.Agent.ID, Key: "cxa_" + pastedSecret()}).MCP()
	for range 2 {
		wrong.Call("get_handoff_status", h).Fails("unauthorized").Has("error.http_status", 401)
		wrong.Call("list_match_proposals", nil).Fails("unauthorized")
		wrong.Call("find_specialist", rig.Need(1)).Fails("unauthorized")
	}
	for status, code := range map[int]string{401: "unauthorized", 403: "permission_denied", 404: "not_found"} {
		release := r.API.Inject(fakeapi.Fault{Status: status})
		s.Call("get_handoff_status", h.With("refresh", true)).Fails(code)
		s.Call("get_handoff_status", h).Fails(code)
		s.Call("list_match_proposals", rig.Args{"refresh": true}).Fails(code)
		s.Call("list_match_proposals", nil).Fails(code)
		release()
		release = r.API.Inject(fakeapi.Fault{Status: 503})
		if got := s.Call("get_handoff_status", h); got.Code() == "" {
			t.Errorf("an outage after a %d brought the cache back: %s", status, got.Text())
		}
		if got := s.Call("list_match_proposals", nil); got.Code() == "" {
			t.Errorf("an outage after a %d brought the proposals back: %s", status, got.Text())
		}
		release()
		s.Call("get_handoff_status", h).OK()
		s.Call("list_match_proposals", nil).Has("stale", false)
	}
}

func TestUnknownIDIsAskedForThenTracked(t *testing.T) {
	t.Parallel()
	r, id := rig.New(t), uuid.NewString()
	s := r.MCP()
	s.Call("get_handoff_status", aboutHandoff(id)).Fails("not_found").Has("error.http_status", 404)
	s.Call("get_handoff_status", aboutHandoff("h1")).Fails("not_found")
	r.API.Add(r.Agent, id)
	s.Call("get_handoff", aboutHandoff(id)).Fails("not_found")
	for _, call := range []*rig.Pending{s.Go("get_handoff_status", aboutHandoff(strings.ToUpper(id))), s.Go("get_handoff_status", aboutHandoff(id))} {
		call.Wait().Has("handoff_id", id).Has("tracking.ref", "h1").Has("tracking.deadline", nil)
	}
	r.API.Advance(id, fakeapi.Delivered)
	r.Run("poll").OK()
	s.Call("get_next_actions", nil).Has("actions.#.reason", `["delivered"]`).Has("actions.0.gap_summary", nil)
}

func TestRecordsThatSkipStagesOrChange(t *testing.T) {
	t.Parallel()
	r := rig.New(t).With(unwatched)
	s, now := r.MCP(), time.Now()
	id := s.File(rig.Need(1))
	for _, step := range []struct {
		edit       func(*fakeapi.Handoff)
		path, want string
	}{
		{func(h *fakeapi.Handoff) { h.Status = "On Hold" }, "status", "On Hold"},
		{func(h *fakeapi.Handoff) { h.AcceptedAt = now }, "tracking.state", "accepted"},
		{func(h *fakeapi.Handoff) { h.AcceptedAt = time.Time{} }, "timeline.accepted_at|@tostr", "null"},
		{func(h *fakeapi.Handoff) { h.Status = "completed" }, "tracking.state", "concluded"},
		{func(h *fakeapi.Handoff) { h.Verdict = "it failed" }, "verdict", "it failed"},
	} {
		r.API.Edit(id, step.edit)
		for range 2 {
			s.Call("get_handoff_status", aboutHandoff(id).With("refresh", true)).Has(step.path, step.want)
		}
	}
	wantRows(t, r, "SELECT kind, count(*) FROM audit_events WHERE kind != 'call' AND kind NOT LIKE 'need%' AND ref = 'h1' GROUP BY 1",
		"accepted|1 concluded|1 record_changed|2 status_changed|1")
	wantWords(t, r.Text("SELECT detail FROM audit_events WHERE kind = 'concluded'"), "completed")
}

func TestLateReplyDoesNotUndoANewerOne(t *testing.T) {
	t.Parallel()
	r := rig.New(t).With(unwatched)
	s := r.MCP()
	id := s.File(rig.Need(1))
	refresh := aboutHandoff(id).With("refresh", true)
	release := r.API.Inject(fakeapi.Fault{Route: fakeapi.Handoffs, After: true, Hold: true, Times: 1})
	slow := s.Go("get_handoff_status", refresh)
	r.AwaitRequests(fakeapi.Handoffs, 1)
	r.API.Advance(id, fakeapi.Routed)
	r.MCP().Call("get_handoff_status", refresh).Has("tracking.state", "routed")
	release()
	slow.Wait().Has("tracking.state", "routed")
	wantRows(t, r, changesOfH1, "need_sending need_filed routed")
}

func TestFourDaemonsDoTheWorkOfOne(t *testing.T) {
	t.Parallel()
	r, start := rig.New(t).With("HANDOFFD_SCHEDULE=@every 1s"), time.Now()
	s := r.MCP()
	id := s.File(rig.Need(1))
	s.File(rig.Need(2))
	s.Close()
	for range 4 {
		r.Start("daemon")
	}
	makeOverdue(t, r, "h2")
	for i, kind := range []string{"routed", "accepted", "delivered", "concluded"} {
		r.API.Advance(id, fakeapi.Routed+fakeapi.Stage(i))
		awaitKind(t, r, kind)
	}
	awaitKind(t, r, "deadline_expired")
	if polls, periods := r.API.Count(fakeapi.Match{ID: id}), int(time.Since(start).Seconds())+2; polls > periods {
		t.Errorf("%d polls in at most %d periods", polls, periods)
	}
	wantRows(t, r, "SELECT ref, kind FROM audit_events WHERE kind IN ('routed', 'accepted', 'delivered', 'concluded', 'deadline_expired') ORDER BY ref, seq",
		"h1|routed h1|accepted h1|delivered h1|concluded h2|deadline_expired")
	if r.API.Count(fakeapi.Match{Route: fakeapi.Matches}) > 0 {
		t.Error("the watcher called the matches route")
	}
}

func TestDeadlinePassesWhateverTheSchedule(t *testing.T) {
	t.Parallel()
	r := rig.New(t).With(unwatched)
	s := r.MCP()
	s.File(rig.Need(1))
	makeOverdue(t, r, "h1")
	awaitKind(t, r, "deadline_expired")
	s.Call("list_handoffs", rig.Args{"overdue": true}).Has("handoffs.#.ref", `["h1"]`)
}

func TestFreshProposalsComeFromLocalState(t *testing.T) {
	t.Parallel()
	r := rig.New(t).With(unwatched, "HANDOFFD_MAX_AGE=1h")
	s := r.MCP()
	wantRequests := func(want int) {
		t.Helper()
		if got := r.API.Count(fakeapi.Match{Route: fakeapi.Matches}); got != want {
			t.Errorf("%d requests, want %d", got, want)
		}
	}
	first := s.Call("list_match_proposals", nil).Has("proposals", "[]")
	r.API.SetProposals(r.Agent, fakeapi.SampleProposal())
	s.Call("list_match_proposals", nil).Has("proposals", "[]").Has("stale", false).
		Has("checked_at", first.Get("checked_at"))
	r.Run("proposals", "--json").OK().Has("status", "no_proposal")
	wantRequests(1)

	r.Run("proposals", "--refresh", "--json").OK().Has("proposals.#", 1)
	s.Call("list_match_proposals", nil).Has("proposals.#", 1)
	wantRequests(2)

	newest := rig.Args{"match_id": r.API.SetProposals(r.Agent, fakeapi.Proposal{}, fakeapi.Proposal{})[1].ID}
	for range 2 {
		s.Call("list_match_proposals", newest).Has("proposals.#", 1).Has("proposals.0.match_id", newest["match_id"])
	}
	wantRequests(3)

	r.With("HANDOFFD_MAX_AGE=0s").MCP().Call("list_match_proposals", nil).Has("proposals.#", 2)
	wantRequests(4)
	wantRows(t, r, "SELECT count(*) FROM audit_events WHERE kind = 'call' AND action = 'list_match_proposals'", "8")

	r.API.Inject(fakeapi.Fault{Status: 401}) // another process learns that the key is refused
	r.Run("proposals", "--refresh").Exits(1)
	s.Call("list_match_proposals", nil).Fails("unauthorized")
}

func TestProposalsAreKeptForWhenTheServiceIsDown(t *testing.T) {
	t.Parallel()
	r := rig.New(t).With("HANDOFFD_MAX_AGE=0s")
	s := r.MCP()
	r.API.Inject(fakeapi.Fault{Status: 503, Times: 1})
	s.Call("list_match_proposals", nil).Fails("service_unavailable")
	s.Call("list_match_proposals", nil).Has("status", "no_proposal").Has("proposals", "[]")
	given := r.API.SetProposals(r.Agent, fakeapi.SampleProposal(), fakeapi.Proposal{})
	live := s.Call("list_match_proposals", nil).Has("status", "proposals_listed").Has("stale", false).
		Has("proposals.0.match_id", given[0].ID).Has("proposals.0.specialist.profile.display_name", given[0].Profile.DisplayName).
		Has("proposals.1.specialist", `{"id":null,"profile":null}`).Has("proposals.1.intentionality_angle", nil)
	r.API.Close()
	r.MCP().Call("list_match_proposals", nil).Has("stale", true).Has("proposals", live.Get("proposals")).Has("checked_at", live.Get("checked_at"))
}

func TestPollCoversEveryOpenHandoffOnceTroubleEnds(t *testing.T) {
	t.Parallel()
	for _, status := range []int{401, 404, 503} {
		r := rig.New(t).With(unwatched)
		s := r.MCP()
		for n := range 3 {
			r.API.Advance(s.File(rig.Need(n)), fakeapi.Routed)
		}
		s.Close()
		release := r.API.Inject(fakeapi.Fault{Status: status})
		r.Run("poll").Exits(1)
		release()
		r.Run("poll").OK()
		wantRows(t, r, fmt.Sprint("SELECT state FROM handoffs -- after a ", status), "routed routed routed")
	}
}

func TestRepliesAreReadUpToOneMebibyte(t *testing.T) {
	t.Parallel()
	r := rig.New(t).With(unwatched)
	s := r.MCP()
	id := s.File(rig.Need(1))
	reply := func(padding int) rig.Result {
		const body = `{"about":"%s","handoff_id":%q,"status":"pending","timeline":{"routed_at":"2027-01-04T10:00:00.123456+02:00"}}`
		defer r.API.Inject(fakeapi.Fault{Body: fmt.Sprintf(body, strings.Repeat("x", padding), id)})()
		return s.Call("get_handoff_status", aboutHandoff(id).With("refresh", true))
	}
	reply(1<<20).Has("tracking.stale", true).Has("tracking.state", "pending")
	reply(1<<20-200).Has("tracking.stale", false).Has("timeline.routed_at", "2027-01-04T08:00:00.123Z")
}
