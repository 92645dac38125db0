package action

import (
	"context"
	"time"

	"handoffd/internal/audit"
	"handoffd/internal/connex"
	"handoffd/internal/handoff"
	"handoffd/internal/jsontext"
	"handoffd/internal/null"
	"handoffd/store"
)

// abandonedAfter is how long after its time-out a need still in sending is taken to have lost its process.
const abandonedAfter = 30 * time.Second

// send posts a need whose need_sending is on the disk, and records the outcome.
// Neither step can be cancelled: the reply is the only chance to learn the id.
func (c *call) send(h *handoff.Handoff) (out Filing, err error) {
	body, err := jsontext.Marshal(h.Need)
	if err != nil {
		return out, err
	}
	receipt, failure := c.client.File(context.WithoutCancel(c.ctx), c.own.Identity, body)
	state, refusal := unsent(h, failure)
	num := h.Num
	record := func(tx *store.Tx) (err error) {
		if h, err = tx.Handoff(num); err != nil {
			return err
		}
		if err := c.edit(tx, h, func(now null.Time) []handoff.Change {
			if failure == nil {
				return c.filed(h, receipt, now)
			}
			h.Unread = h.Unread || c.approval != nil // the agent that asked is not there to be told
			return h.Unsent(state, failureOf(failure, refusal.Code))
		}); err != nil {
			return err
		}
		return c.noteKey(tx, c.own, "", failure)
	}
	ref := h.Ref()
	err = c.commitVia(c.store.Insist, func(tx *store.Tx) (err error) {
		if err := record(tx); err != nil {
			return err
		} else if refusal != nil {
			return kept{refusal.about(h)}
		}
		out, err = c.filing(tx, h)
		return err
	})
	if c.logged {
		return out, err
	}
	return out, c.keepUnsaved(record, c.asError(err), ref, receipt.Record.ID)
}

func (c *call) filed(h *handoff.Handoff, receipt connex.Receipt, now null.Time) []handoff.Change {
	if h.ID == receipt.Record.ID {
		return nil
	}
	changes := h.Adopt(audit.NeedFiled, receipt.Record)
	if h.Origin, h.Warnings = handoff.Filed, receipt.Warnings; h.ErasedAt == "" {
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
	if failure == nil {
		return "", nil
	}
	e := serviceError(failure)
	switch class := failure.Status / 100; {
	case failure.NeverSent:
		e.Message, e.Hint = "the need was not sent: "+e.Message, "Nothing reached the service, so it is safe to file it again."
		return handoff.NotSent, e
	case class == 3 || class == 4:
		if e.Code == NotFound {
			e.Code, e.Hint = ServiceRejected, "Check CONNEXAGENTS_API_URL."
		}
		return handoff.Rejected, e
	}
	unknown := outcomeUnknown(h, failure.Error())
	unknown.HTTPStatus, unknown.Route = failure.Status, failure.Route
	return handoff.Unconfirmed, unknown
}

// keepUnsaved holds on to an outcome that could not be committed, and puts its id where a person can find it.
func (e *Engine) keepUnsaved(record func(*store.Tx) error, failure *Error, ref string, id null.Text) *Error {
	e.unsavedMu.Lock()
	defer e.unsavedMu.Unlock()
	e.unsaved = append(e.unsaved, record)
	failure.Ref, failure.HandoffID = ref, string(id)
	if id == "" {
		failure.Message = "the outcome of sending " + ref + " could not be stored: " + failure.Message
		return failure
	}
	failure.Message = "the need WAS filed as " + string(id) + ", but that could not be stored: " + failure.Message
	failure.Hint = "Keep this id and do not file again. " + failure.Hint + " If " + ref + " then stays unconfirmed, link it to this id with update_handoff."
	e.log.Error("a need was filed, but its id could not be stored", "ref", ref, "handoff_id", string(id), "error", failure.Message)
	return failure
}

// saveUnsaved tries again to commit the outcomes that keepUnsaved holds.
func (e *Engine) saveUnsaved() error {
	e.unsavedMu.Lock()
	defer e.unsavedMu.Unlock()
	for len(e.unsaved) > 0 {
		if err := e.store.Write(e.unsaved[0]); err != nil {
			return err
		}
		e.unsaved = e.unsaved[1:]
	}
	return nil
}
