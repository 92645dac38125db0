package action

import (
	"time"

	"handoffd/internal/audit"
	"handoffd/internal/connex"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/store"
)

// abandonedAfter is how long after its time-out a need still in sending is taken to have lost its sender.
const abandonedAfter = 30 * time.Second

// A postOutcome is what came of a POST: a receipt, or else a failure.
type postOutcome struct {
	Receipt    connex.Receipt
	Failure    *connex.Error
	CallerGone bool // so nobody is told of it
}

func notPosted(why string) postOutcome {
	return postOutcome{Failure: &connex.Error{Route: connex.RouteNeeds, Message: why, NeverSent: true}}
}

func unreported() postOutcome {
	const why = "the process that was sending it never reported an outcome"
	return postOutcome{Failure: &connex.Error{Route: connex.RouteNeeds, Message: why}}
}

func (o postOutcome) neverSent() bool { return o.Failure != nil && o.Failure.NeverSent }

// recordOutcome stores the outcome of a job. Doing so again changes nothing, so
// both the sender and its caller may try.
func (c *call) recordOutcome(tx *store.Tx, job *filingJob, outcome postOutcome) error {
	h, err := job.handoff(tx)
	if err != nil || h == nil {
		return err
	}
	unsettled := h.SentAt == job.SentAt && (h.State == handoff.Sending || h.State == handoff.Unconfirmed)
	if outcome.Failure != nil && !unsettled {
		return nil
	}
	return c.applyOutcome(tx, h, outcome)
}

func (c *call) applyOutcome(tx *store.Tx, h *handoff.Handoff, outcome postOutcome) error {
	err := c.edit(tx, h, func(now null.Time) []handoff.Change {
		if outcome.Failure == nil {
			return c.filed(h, outcome.Receipt, now)
		}
		if outcome.CallerGone || c.approval != nil { // the agent that asked is not there to be told
			h.Unread = true
		}
		state, refusal := unsent(h, outcome.Failure)
		return h.Unsent(state, failureOf(outcome.Failure, refusal.Code))
	})
	if err != nil {
		return err
	}
	return c.noteKey(tx, c.own, "", outcome.Failure)
}

func (c *call) filed(h *handoff.Handoff, receipt connex.Receipt, now null.Time) []handoff.Change {
	if h.ID == receipt.Record.ID {
		return nil
	}
	changes := h.Adopt(audit.NeedFiled, receipt.Record)
	h.Origin = handoff.Filed
	h.Warnings = receipt.Warnings
	if h.ErasedAt == "" {
		h.NextStep = receipt.NextStep
	}
	if h.Status != "" {
		h.CheckedAt = h.SentAt
	}
	h.Plan(now, c.settings.Schedule)
	return changes
}

// unsent returns the state in which a failed POST leaves its need, and the caller's error.
func unsent(h *handoff.Handoff, failure *connex.Error) (handoff.State, *Error) {
	e := serviceError(failure)
	switch class := failure.Status / 100; {
	case failure.NeverSent:
		e.Message = "the need was not sent: " + e.Message
		e.Hint = "Nothing reached the service, so it is safe to file it again."
		return handoff.NotSent, e
	case class == 3 || class == 4:
		if e.Code == NotFound {
			e.Code = ServiceRejected
			e.Hint = "Check CONNEXAGENTS_API_URL."
		}
		return handoff.Rejected, e
	}
	unknown := outcomeUnknown(h, failure.Error())
	unknown.HTTPStatus = failure.Status
	unknown.Route = failure.Route
	return handoff.Unconfirmed, unknown
}
