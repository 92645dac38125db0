package restore

import (
	"handoffd/internal/audit"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
)

// restate stores n in place of before, which may be nil, with events that account for it.
func (c *carrier) restate(n *need, before *handoff.Handoff) error {
	h := &n.Handoff
	var was handoff.Handoff
	if before != nil {
		was = *before
		h.Account = was.Account
		h.CreatedAt = was.CreatedAt
		h.SentAt = max(h.SentAt, was.SentAt)
	}
	if before != nil && (h.SentAt == was.SentAt || h.Summary == "") {
		h.Need = was.Need
		h.NeedDigest = was.NeedDigest
	}
	if h.CreatedAt == "" {
		h.CreatedAt = c.now
	}
	switch {
	case h.ID != "":
		h.State = h.Stage()
	case h.State == handoff.Sending:
		h.State = handoff.Unconfirmed
	}
	h.LeaseUntil = ""
	h.Plan(c.now, c.Schedule)
	h.Attention = h.AttentionAt(c.now)
	if err := c.ensureAccount(h.Account); err != nil {
		return err
	}
	var err error
	if before == nil {
		err = c.tx.Insert(h)
	} else {
		err = c.tx.Update(before, h)
	}
	if err != nil {
		return err
	}
	for _, s := range statements(&was, h, c.now) {
		if err := c.emit(h, s); err != nil {
			return err
		}
	}
	return nil
}

// A statement is an event to be written.
type statement struct {
	kind   audit.Kind
	at     null.Time
	detail any
}

// statements returns the events that lead from was to h. Verifying takes sent_at
// and expired_at from their events' times, so those two keep the old times.
func statements(was, h *handoff.Handoff, now null.Time) []statement {
	var all []statement
	add := func(kind audit.Kind, at null.Time, detail any) {
		all = append(all, statement{kind: kind, at: at, detail: detail})
	}
	if h.SentAt != was.SentAt {
		add(audit.NeedSending, h.SentAt, bodyDetail{Body: h.Need})
	}
	if h.State == handoff.Draft || h.SentAt == "" && h.Deadline != "" {
		add(audit.NeedDrafted, now, bodyDetail{Body: h.Need})
	}
	switch {
	case h.ID != "":
		add(audit.Kind("need_"+h.Origin), now, handoff.Delta{ServiceAt: h.Timeline.DetectedAt, Set: h.Values()})
	case h.State != handoff.Draft:
		failure := handoff.Failure{Code: "restored", Message: "it had no id that the replaced database could give"}
		add(audit.Kind("need_"+h.State), now, failure)
	}
	deadline := handoff.Values{"deadline": null.Text(h.Deadline)}
	switch h.ExpiredAt {
	case was.ExpiredAt:
	case "":
		add(audit.DeadlineMet, now, deadline)
	default:
		add(audit.DeadlineExpired, h.ExpiredAt, deadline)
	}
	return all
}

func (c *carrier) emit(h *handoff.Handoff, s statement) error {
	author := c.Author.About(h)
	author.Now = func() null.Time { return s.at }
	return author.Emit(c.tx, s.kind, s.detail)
}
