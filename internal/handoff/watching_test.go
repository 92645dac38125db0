package handoff_test

import (
	"slices"
	"testing"
	"time"

	"handoffd/internal/audit"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
)

const (
	sent null.Time = "2027-01-04T08:00:00.000Z"
	day            = 24 * time.Hour
)

type every time.Duration

func (e every) Next(t time.Time) time.Time { return t.Add(time.Duration(e)) }

const (
	eachMinute = every(time.Minute)
	eachDay    = every(day) // slow enough that a test sees no watcher_gap
)

// filed returns a pending handoff that is due 100 minutes after it was sent.
func filed(s handoff.Schedule) *handoff.Handoff {
	h := &handoff.Handoff{State: handoff.Sending, SentAt: sent}
	h.Deadline = minute(100)
	h.Adopt(audit.NeedFiled, handoff.Record{ID: "id", Status: "pending"})
	h.Plan(sent, s)
	return h
}

func minute(n int) null.Time { return sent.Add(time.Duration(n) * time.Minute) }

func wantKinds(t *testing.T, changes []handoff.Change, want ...audit.Kind) {
	t.Helper()
	var got []audit.Kind
	for _, change := range changes {
		got = append(got, change.Kind)
	}
	if !slices.Equal(got, want) {
		t.Errorf("got the events %v, want %v", got, want)
	}
}

func TestAPollJudgesTheDeadline(t *testing.T) {
	type poll struct {
		at        int
		delivered null.Time
		want      []audit.Kind
	}
	for name, polls := range map[string][]poll{
		"early":              {{at: 89}},
		"near, once":         {{at: 90, want: []audit.Kind{audit.DeadlineNear}}, {at: 100}},
		"expired, once":      {{at: 101, want: []audit.Kind{audit.DeadlineExpired}}, {at: 102}},
		"in time, seen late": {{at: 110, delivered: minute(100), want: []audit.Kind{audit.Delivered}}},
		"delivered late": {
			{at: 110, delivered: minute(101), want: []audit.Kind{audit.Delivered, audit.DeadlineExpired}},
		},
		"met after all": {
			{at: 101, want: []audit.Kind{audit.DeadlineExpired}},
			{at: 102, delivered: minute(99), want: []audit.Kind{audit.Delivered, audit.DeadlineMet}},
			{at: 103, delivered: minute(99)},
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := filed(eachDay)
			for _, p := range polls {
				r := h.Record
				r.Timeline.DeliveredAt = p.delivered
				wantKinds(t, h.Polled(r, minute(p.at), minute(p.at), eachDay), p.want...)
			}
		})
	}
}

func TestAFailedPollPutsOffTheNext(t *testing.T) {
	tests := []struct {
		name        string
		failure     handoff.Failure
		times       int
		least, most time.Duration
		denied      bool
	}{
		{"one failure", handoff.Failure{HTTPStatus: 500}, 1, time.Minute, 2 * time.Minute, false},
		{"three", handoff.Failure{HTTPStatus: 500}, 3, 4 * time.Minute, 8 * time.Minute, false},
		{"many", handoff.Failure{}, 70, 450 * time.Second, 15 * time.Minute, false},
		{"not found", handoff.Failure{HTTPStatus: 404}, 1, time.Minute, 2 * time.Minute, true},
		{"Retry-After", handoff.Failure{HTTPStatus: 429, RetryAfter: time.Hour}, 1, time.Hour, time.Hour, false},
		{"an endless Retry-After", handoff.Failure{HTTPStatus: 429, RetryAfter: 99 * day}, 1, day, day, false},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			h := filed(eachMinute)
			now := minute(1)
			var changes []handoff.Change
			for range test.times {
				changes = append(changes, h.PollFailed(test.failure, now, now, eachMinute)...)
			}
			wantKinds(t, changes, audit.PollFailing)
			if wait := h.PollAt.Sub(now); wait < test.least || wait > test.most {
				t.Errorf("the next poll is in %s", wait)
			}
			if h.Denied() != test.denied {
				t.Errorf("Denied() = %t", h.Denied())
			}
			wantKinds(t, h.Polled(h.Record, minute(2), minute(2), eachMinute), audit.PollRecovered)
			if h.PollAt != minute(3) || h.Denied() {
				t.Errorf("after recovering: %+v", h.Watch)
			}
		})
	}
}

func TestARefusedKeyLeavesTheHandoffDue(t *testing.T) {
	h := filed(eachMinute)
	wantKinds(t, h.PollFailed(handoff.Failure{HTTPStatus: 401}, minute(1), minute(1), eachMinute))
	if !h.Denied() || h.Failures != 0 || h.PollAt != minute(1) {
		t.Errorf("got %+v", h.Watch)
	}
}

func TestTheReplyToAnOlderRequestIsIgnored(t *testing.T) {
	h := filed(eachMinute)
	older := h.Record
	newer := h.Record
	newer.Timeline.RoutedAt = minute(1)
	h.Polled(newer, minute(2), minute(2), eachMinute)
	wantKinds(t, h.Polled(older, minute(1), minute(3), eachMinute))
	wantKinds(t, h.PollFailed(handoff.Failure{HTTPStatus: 404}, minute(1), minute(3), eachMinute))
	if h.Record != newer || h.Denied() {
		t.Errorf("got %+v", h)
	}
}

func TestFivePeriodsWithoutAPollAreAGap(t *testing.T) {
	for at, want := range map[int][]audit.Kind{1: nil, 4: nil, 5: {audit.WatcherGap}} {
		h := filed(eachMinute)
		wantKinds(t, h.Polled(h.Record, minute(at), minute(at), eachMinute), want...)
	}
}

func TestThePaceFollowsTheState(t *testing.T) {
	tests := []struct {
		name string
		h    handoff.Handoff
		want time.Duration // 0 for no poll
	}{
		{"open", handoff.Handoff{State: handoff.Routed}, time.Minute},
		{"archived", handoff.Handoff{State: handoff.Routed, ArchivedAt: sent}, 0},
		{"overdue", handoff.Handoff{State: handoff.Routed, Need: handoff.Need{Deadline: sent.Add(-day)}}, time.Minute},
		{
			"long overdue",
			handoff.Handoff{State: handoff.Routed, Need: handoff.Need{Deadline: sent.Add(-2 * day)}},
			time.Hour,
		},
		{"concluded", handoff.Handoff{State: handoff.Concluded, Record: handoff.Record{URL: "url"}}, 0},
		{"no record_url yet", handoff.Handoff{State: handoff.Concluded}, time.Hour},
		{
			"none in a week",
			handoff.Handoff{State: handoff.Concluded, Watch: handoff.Watch{ConcludedAt: sent.Add(-8 * day)}},
			0,
		},
	}
	for _, test := range tests {
		test.h.ID = "id"
		test.h.Plan(sent, eachMinute)
		var want null.Time
		if test.want != 0 {
			want = sent.Add(test.want)
		}
		if test.h.PollAt != want {
			t.Errorf("%s: the next poll is at %q, want %q", test.name, test.h.PollAt, want)
		}
	}
}

func TestAnAlarmAsksForAPollBeforeItDeclaresAnything(t *testing.T) {
	h := filed(eachDay)
	for _, kind := range []audit.Kind{audit.DeadlineNear, audit.DeadlineExpired} {
		due := h.AlarmAt
		wantKinds(t, h.HandleAlarm(due, true))
		if h.PollAt > due {
			t.Errorf("before %s, the poll waits until %s", kind, h.PollAt)
		}
		wantKinds(t, h.HandleAlarm(h.AlarmAt, true), kind)
	}
	if h.AlarmAt != "" {
		t.Errorf("an alarm is left at %s", h.AlarmAt)
	}
	wantKinds(t, filed(eachDay).HandleAlarm(minute(90), false), audit.DeadlineNear)
}

func TestAnAbandonedNeedBecomesUnconfirmedOnce(t *testing.T) {
	h := &handoff.Handoff{State: handoff.Sending}
	wantKinds(t, h.HandleAlarm(sent, true), "need_unconfirmed")
	wantKinds(t, h.Unsent(handoff.Unconfirmed, handoff.Failure{}))
	wantKinds(t, filed(eachDay).Unsent(handoff.Unconfirmed, handoff.Failure{}))
}
