package handoff

import (
	"cmp"
	"math/rand/v2"
	"net/http"
	"slices"
	"time"

	"handoffd/internal/audit"
	"handoffd/internal/null"
)

const (
	// LongestPause bounds every wait between polls, Retry-After included.
	LongestPause = 24 * time.Hour
	// SlowPace is for handoffs that are unlikely to change. Only Retry-After makes a wait longer.
	SlowPace = time.Hour
	// AbandonedAfter is how long after its time-out a need still in sending is taken to have lost its sender.
	AbandonedAfter = 30 * time.Second

	slowAfter   = 24 * time.Hour     // how long an overdue handoff keeps its full pace
	recordWait  = 7 * 24 * time.Hour // how long a concluded one is polled for its record_url
	maxBackoff  = 15 * time.Minute
	gapPeriods  = 5
	pollHeadway = 3 * time.Second // how long a deadline waits for the poll before it
)

// A Schedule says when open handoffs are polled.
type Schedule interface{ Next(time.Time) time.Time }

// Watch is the watcher's bookkeeping for one handoff.
type Watch struct {
	PollAt      null.Time // the next poll; absent if there is none
	OnSchedule  bool      // PollAt is the schedule's, not a backoff, the slow pace or an alarm's
	LeaseUntil  null.Time // a watcher has claimed the poll until then
	HoldUntil   null.Time // the service's Retry-After
	AlarmAt     null.Time // when the clock alone changes something
	Armed       bool      // the alarm is due and has asked for a poll
	Failures    int       // polls that failed in a row
	DeniedAt    null.Time // the last answer was 401, 403 or 404, so the Record may not be served
	Announced   int       // a bit for each event that comes only once
	ConcludedAt null.Time // when we saw the conclusion

	DeliverySeenAt null.Time // when we saw the latest delivery, unless the first came with the conclusion
}

// A bit's position is stored in the database: only ever append.
var onceOnly = []audit.Kind{
	audit.Routed, audit.Accepted, audit.Delivered, audit.Concluded, audit.DeadlineNear, audit.DeadlineExpired,
	audit.ReplyOverdue,
}

func bitOf(kind audit.Kind) int { return 1 << slices.Index(onceOnly, kind) }

func (w *Watch) announced(kind audit.Kind) bool { return w.Announced&bitOf(kind) != 0 }

func (w *Watch) markAnnounced(kind audit.Kind) { w.Announced |= bitOf(kind) }

// Denied reports whether the service's last answer was a refusal.
func (w *Watch) Denied() bool { return w.DeniedAt != "" }

// Held reports whether the service has asked not to be polled yet.
func (w *Watch) Held(now null.Time) bool {
	return now < w.HoldUntil && now.Within(LongestPause+time.Second, w.HoldUntil)
}

type gapDetail struct {
	From null.Time `json:"from"`
	To   null.Time `json:"to"`
}

type deadlineDetail struct {
	Deadline    null.Time `json:"deadline"`
	DeliveredAt null.Time `json:"delivered_at,omitempty"`
}

// Polled applies the reply to a request made at asked.
func (h *Handoff) Polled(r Record, asked, now null.Time, s Schedule) []Change {
	h.LeaseUntil = ""
	if h.outdates(asked, now) {
		return nil
	}
	changes := h.gap(now, s)
	if h.Failures > 0 {
		changes = append(changes, Change{Kind: audit.PollRecovered})
	}
	if h.lastDelivery() != "" && r.Timeline.DeliveredAt > h.Timeline.DeliveredAt {
		h.DeliverySeenAt = now
	}
	if r != h.Record {
		changes = append(changes, h.observe(r)...)
	}
	h.CheckedAt = asked
	h.Failures = 0
	h.DeniedAt = ""
	h.HoldUntil = ""
	changes = append(changes, h.judgeDeadline(asked, now)...)
	h.Plan(now, s)
	return changes
}

// PollFailed applies the failure of a request made at asked. A 401 is the
// key's failure, not the handoff's, which stays due for another key.
func (h *Handoff) PollFailed(f Failure, asked, now null.Time, s Schedule) []Change {
	h.LeaseUntil = ""
	if h.outdates(asked, now) {
		return nil
	}
	switch f.HTTPStatus {
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound:
		h.DeniedAt = asked
	}
	changes := h.judgeDeadline(asked, now)
	if f.HTTPStatus == http.StatusUnauthorized {
		h.setAlarm()
		return changes
	}
	changes = append(h.gap(now, s), changes...)
	h.Failures++
	if h.Failures == 1 {
		changes = append(changes, Change{Kind: audit.PollFailing, Detail: f})
	}
	if f.RetryAfter > 0 {
		h.HoldUntil = now.Add(min(f.RetryAfter, LongestPause))
	}
	h.Plan(now, s)
	return changes
}

// outdates reports whether a request later than asked has been applied.
func (h *Handoff) outdates(asked, now null.Time) bool {
	last := max(h.CheckedAt, h.DeniedAt)
	return asked < last && last <= now
}

// gap returns a watcher_gap event if gapPeriods periods of the schedule have passed without a poll.
func (h *Handoff) gap(now null.Time, s Schedule) []Change {
	if h.PollAt == "" || now <= h.PollAt || !h.State.Open() {
		return nil
	}
	limit := h.PollAt.Time()
	for range gapPeriods - 1 { // the first period ended at PollAt
		limit = s.Next(limit)
	}
	if now < null.At(limit) {
		return nil
	}
	from := cmp.Or(h.CheckedAt, h.SentAt)
	if h.Failures > 0 || !h.OnSchedule { // waiting until PollAt was intended
		from = h.PollAt
	}
	return []Change{{Kind: audit.WatcherGap, Detail: gapDetail{From: from, To: now}}}
}

// HandleAlarm acts on a due alarm. Before it declares anything about a deadline it
// asks for a poll, if one can be made, and gives that a moment.
func (h *Handoff) HandleAlarm(now null.Time, canPoll bool) []Change {
	if h.State == Sending {
		return h.Unsent(Unconfirmed, Failure{
			Code:    "outcome_unknown",
			Message: "the process that was sending it never recorded an outcome",
		})
	}
	if canPoll && h.PollAt != "" && !h.Armed && !h.Held(now) {
		h.PollAt = min(h.PollAt, now)
		h.OnSchedule = false
		h.AlarmAt = now.Add(pollHeadway)
		h.Armed = true
		return nil
	}
	changes := h.judgeDeadline(now, now)
	h.Armed = false
	h.setAlarm()
	return changes
}

// Unsent ends a POST that brought no id, in state NotSent, Rejected or Unconfirmed.
func (h *Handoff) Unsent(state State, f Failure) []Change {
	if h.State == state || h.ID != "" {
		return nil
	}
	h.State = state
	h.setAlarm()
	return []Change{{Kind: audit.Kind("need_" + state), Detail: f}}
}

// judgeDeadline compares the deadline with what was known at asOf.
func (h *Handoff) judgeDeadline(asOf, now null.Time) []Change {
	if h.Deadline == "" || h.unwatched() {
		return nil
	}
	delivered := h.DeliveryTime()
	detail := deadlineDetail{Deadline: h.Deadline, DeliveredAt: delivered}
	switch {
	case h.ExpiredAt != "" && delivered != "" && delivered <= h.Deadline:
		h.ExpiredAt = ""
		return []Change{{Kind: audit.DeadlineMet, Detail: detail}}
	case h.announced(audit.DeadlineExpired):
		return nil
	case h.Deadline < delivered || h.Overdue(asOf):
		h.markAnnounced(audit.DeadlineExpired)
		h.ExpiredAt = now
		return []Change{{Kind: audit.DeadlineExpired, Detail: detail}}
	case h.State.Awaited() && h.nearAt() <= asOf && !h.announced(audit.DeadlineNear):
		h.markAnnounced(audit.DeadlineNear)
		return []Change{{Kind: audit.DeadlineNear, Detail: detail}}
	}
	return nil
}

func (h *Handoff) unwatched() bool { return h.ArchivedAt != "" || h.SettledAt != "" }

// nearAt is when a tenth of the time given is left.
func (h *Handoff) nearAt() null.Time { return h.Deadline.Add(-h.Deadline.Sub(h.SentAt) / 10) }

func (h *Handoff) setAlarm() {
	var next null.Time
	switch {
	case h.State == Sending:
		return // the sender set it
	case h.unwatched(), h.lastDelivery() != "", h.Deadline == "", !h.State.Awaited(), h.announced(audit.DeadlineExpired):
	case h.announced(audit.DeadlineNear):
		next = h.Deadline.Add(time.Millisecond)
	default:
		next = h.nearAt()
	}
	if !h.unwatched() {
		next = earliest(next, h.replyBy())
	}
	// A poll that began before the alarm was due settles nothing. The alarm then stays
	// armed, or a slow service could put the deadline off for ever.
	h.Armed = h.Armed && next != "" && next <= h.AlarmAt.Add(-pollHeadway)
	if !h.Armed {
		h.AlarmAt = next
	}
}

// Plan sets the next poll and the next alarm.
func (h *Handoff) Plan(now null.Time, s Schedule) {
	h.Armed = h.Armed && h.AlarmAt <= now.Add(pollHeadway) // or the clock was set back
	h.setAlarm()
	if h.State == Concluded {
		h.ConcludedAt = cmp.Or(h.ConcludedAt, now)
	}
	if h.State == Delivered {
		h.DeliverySeenAt = cmp.Or(h.DeliverySeenAt, now)
	}
	if h.State.Awaited() { // the service has taken any delivery back
		h.DeliverySeenAt = ""
	}
	h.PollAt = ""
	h.OnSchedule = false
	hasRecord := h.URL != "" || now.Sub(h.ConcludedAt) > recordWait
	finished := h.State == Concluded && hasRecord && Purpose(h.Said) != Dispute
	if h.ID == "" || h.unwatched() || finished {
		return
	}
	next := null.At(s.Next(now.Time()))
	h.PollAt = next
	if h.State == Concluded || h.Overdue(now) && now.Sub(h.Deadline) > slowAfter {
		h.PollAt = max(next, now.Add(SlowPace))
	}
	if h.Failures > 0 {
		period := s.Next(next.Time()).Sub(next.Time())
		h.PollAt = max(h.PollAt, now.Add(backoff(period, h.Failures)))
	}
	if h.Held(now) {
		h.PollAt = max(h.PollAt, h.HoldUntil)
	} else if h.Armed {
		h.PollAt = now
	}
	h.OnSchedule = h.PollAt == next && h.State != Concluded
}

// backoff doubles period for each failure, up to maxBackoff, and returns a random wait in the upper half of that.
func backoff(period time.Duration, failures int) time.Duration {
	const mostDoublings = 4
	doubled := min(period, maxBackoff) << min(failures, mostDoublings)
	half := min(doubled, maxBackoff) / 2
	return half + rand.N(half+1)
}
