package handoff

import "handoffd/internal/null"

// Attention is why a handoff is listed among the next actions, most urgent first.
type Attention int

// The reasons for attention.
const (
	NoAttention Attention = iota
	IsUnconfirmed
	IsDelivered
	AwaitsApproval
	IsUnneeded
	IsOverdue
	IsUnfiled
	IsNearlyDue
	IsUnread
	IsWaiting
)

var attentionNames = [...]string{
	NoAttention:    "",
	IsUnconfirmed:  "unconfirmed",
	IsDelivered:    "delivered",
	AwaitsApproval: "awaiting_approval",
	IsUnneeded:     "no_longer_needed",
	IsOverdue:      "overdue",
	IsUnfiled:      "not_filed",
	IsNearlyDue:    "nearly_due",
	IsUnread:       "unread",
	IsWaiting:      "waiting",
}

func (a Attention) String() string { return attentionNames[a] }

// AttentionAt returns why h needs attention at now, as far as that does not depend on an approval.
func (h *Handoff) AttentionAt(now null.Time) Attention {
	state := h.StateAt(now)
	switch {
	case h.ArchivedAt != "":
		return NoAttention
	case state == Unconfirmed:
		return IsUnconfirmed
	case h.UnneededAt != "" && state.Open():
		return IsUnneeded
	case state == Delivered:
		return IsDelivered
	case h.Overdue(now):
		return IsOverdue
	case h.AwaitsRefiling(now):
		return IsUnfiled
	case state.Awaited() && h.Deadline != "" && h.nearAt() <= now:
		return IsNearlyDue
	case h.Unread:
		return IsUnread
	case state.Open():
		return IsWaiting
	}
	return NoAttention
}

// AwaitsRefiling reports whether h could not be filed, and is still wanted as far as anyone has said.
func (h *Handoff) AwaitsRefiling(now null.Time) bool {
	givenUp := h.Dismissed || h.UnneededAt != "" || h.ArchivedAt != "" || h.ErasedAt != ""
	return h.State.Unfiled() && !givenUp && !h.pastDeadline(now)
}

// IsAcknowledged reports whether h has nothing left to acknowledge.
func (h *Handoff) IsAcknowledged(now null.Time) bool { return !h.Unread && !h.AwaitsRefiling(now) }

// SetUnneeded marks h as no longer needed, or takes that back.
// One that the service never had is then done with, so its news is too.
func (h *Handoff) SetUnneeded(unneeded bool, now null.Time) {
	if !unneeded {
		h.UnneededAt = ""
		return
	}
	h.UnneededAt = now
	if !h.State.Open() {
		h.Unread = false
	}
}
