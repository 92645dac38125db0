package filing

import (
	"net/http"
	"slices"

	"handoffd/internal/audit"
	"handoffd/internal/connex"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/ledger"
	"handoffd/internal/null"
	"handoffd/store"
)

// An Outcome is what came of a POST: a receipt, or else a failure.
type Outcome struct {
	Receipt    connex.Receipt
	Failure    *connex.Error
	CallerGone bool // so nobody is told of it
}

// NotPosted is the outcome of a POST that was never made.
func NotPosted(why string) Outcome {
	return Outcome{Failure: &connex.Error{Route: connex.RouteNeeds, Message: why, NeverSent: true}}
}

// Unreported is the outcome when a sender has died or fallen silent.
func Unreported() Outcome {
	const why = "the process that was sending it never reported an outcome"
	return Outcome{Failure: &connex.Error{Route: connex.RouteNeeds, Message: why}}
}

// NeverSent reports whether the service cannot have seen the need.
func (o Outcome) NeverSent() bool { return o.Failure != nil && o.Failure.NeverSent }

// Apply moves h, which is being sent, to the state that the outcome leaves it in.
func (o Outcome) Apply(tx *store.Tx, by ledger.Author, h *handoff.Handoff, schedule handoff.Schedule) error {
	if o.Failure != nil {
		return o.applyFailure(tx, by, h)
	}
	return by.Edit(tx, h, func(now null.Time) []handoff.Change { return adoptReceipt(h, o.Receipt, now, schedule) })
}

func (o Outcome) applyFailure(tx *store.Tx, by ledger.Author, h *handoff.Handoff) error {
	failure := errcode.FailureOf(o.Failure, o.Refusal(h).Code)
	err := by.Edit(tx, h, func(null.Time) []handoff.Change {
		if o.CallerGone || by.Approval != "" { // the agent that asked is not there to be told
			h.Unread = true
		}
		return h.Unsent(o.failedState(), failure)
	})
	if err != nil {
		return err
	}
	return by.FilingFailed(tx, h, failure)
}

// adoptReceipt gives h the id that its filing brought, unless it has that already.
func adoptReceipt(
	h *handoff.Handoff, receipt connex.Receipt, now null.Time, schedule handoff.Schedule,
) []handoff.Change {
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
	h.Plan(now, schedule)
	return changes
}

func (o Outcome) failedState() handoff.State {
	switch {
	case o.Failure.NeverSent:
		return handoff.NotSent
	case slices.Contains(storesNothing, o.Failure.Status):
		return handoff.Rejected
	}
	return handoff.Unconfirmed
}

// Refusal returns the caller's error for a failed POST of h.
func (o Outcome) Refusal(h *handoff.Handoff) *errcode.Error {
	e := errcode.FromService(o.Failure)
	state := o.failedState()
	switch {
	case state == handoff.Unconfirmed:
		e = errcode.MayExist(h, o.Failure.Error())
		e.HTTPStatus = o.Failure.Status
		e.Route = o.Failure.Route
	case state == handoff.NotSent:
		e.Message = "the need was not sent: " + e.Message
		e.Hint = "Nothing reached the service, so it is safe to file it again."
	case e.Code == errcode.NotFound: // of the route, since a filing names no id
		e.Code = errcode.ServiceRejected
		e.Hint = "Check CONNEXAGENTS_API_URL."
	}
	return e.About(h)
}

// storesNothing lists the replies which prove that the need was not stored. After any other it may have been:
// a 303 can follow a success, and a 499 comes from a proxy whose request may have gone on.
var storesNothing = []int{
	http.StatusMovedPermanently, http.StatusTemporaryRedirect, http.StatusPermanentRedirect,
	http.StatusBadRequest, http.StatusUnauthorized, http.StatusPaymentRequired, http.StatusForbidden,
	http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusProxyAuthRequired, http.StatusGone,
	http.StatusRequestEntityTooLarge, http.StatusUnsupportedMediaType, http.StatusUnprocessableEntity,
	http.StatusTooManyRequests,
}
