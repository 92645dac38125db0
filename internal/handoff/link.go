package handoff

import (
	"fmt"
	"time"

	"handoffd/internal/audit"
	"handoffd/internal/null"
)

// clockSkew is how far our clock and the service's may differ before a link is in doubt.
const clockSkew = 2 * time.Minute

// CompareLink sets the record of an id beside the attempt that it is thought to come from.
// The service shows no need's text, so times are all there is to go by: the record must
// begin while the POST was under way, and have no stage from before it.
func (h *Handoff) CompareLink(r Record, timeout time.Duration) (comparison string, fits bool) {
	filedAt := r.Timeline.DetectedAt
	theirs := "gives no filing time for that id"
	if filedAt != "" {
		theirs = fmt.Sprintf("filed that id at %s", filedAt)
	}
	comparison = fmt.Sprintf("The service %s, and it is %s; %s was sent at %s, and was %s.",
		theirs, r.Stage(), h.Ref(), h.SentAt, h.State)
	if filedAt == "" || h.SentAt == "" {
		return comparison, false
	}
	earliest := h.SentAt.Add(-clockSkew)
	for _, stage := range r.stagesReached() {
		if stage.at != "" && stage.at < earliest {
			return comparison, false
		}
	}
	return comparison, earliest <= filedAt && filedAt <= h.SentAt.Add(timeout+clockSkew)
}

// Unlink forgets a linked id and all that came with it, which leaves the need unconfirmed again.
func (h *Handoff) Unlink(now null.Time, s Schedule) []Change {
	why := Failure{Code: "outcome_unknown", Message: "its link to " + string(h.ID) + " was undone"}
	h.forgetID()
	h.Plan(now, s)
	return []Change{{Kind: audit.NeedUnconfirmed, Detail: why}}
}

func (h *Handoff) forgetID() {
	h.State = Unconfirmed
	h.Origin = Filed
	h.Record = Record{}
	h.Watch = Watch{}
	h.CheckedAt = ""
	h.ExpiredAt = ""
}
