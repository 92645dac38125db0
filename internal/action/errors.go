package action

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"strings"

	"handoffd/internal/connex"
	"handoffd/internal/handoff"
	"handoffd/internal/rawjson"
	"handoffd/store"
)

// A Code is one of the closed set of reasons for which a call fails.
type Code string

// The codes.
const (
	InvalidInput         Code = "invalid_input"
	NotFound             Code = "not_found"
	NotConfigured        Code = "not_configured"
	Unauthorized         Code = "unauthorized"
	PermissionDenied     Code = "permission_denied"
	PolicyViolation      Code = "policy_violation"
	ConfirmationRequired Code = "confirmation_required"
	PossibleDuplicate    Code = "possible_duplicate"
	RateLimited          Code = "rate_limited"
	ServiceRejected      Code = "service_rejected"
	ServiceUnavailable   Code = "service_unavailable"
	UnexpectedResponse   Code = "unexpected_response"
	OutcomeUnknown       Code = "outcome_unknown"
	StorageUnavailable   Code = "storage_unavailable"
	Cancelled            Code = "cancelled"
	Internal             Code = "internal"
)

// An Error is how a call fails. All its text is safe to show.
type Error struct {
	Code         Code          `json:"code"`
	Message      string        `json:"message"`
	Hint         string        `json:"hint" desc:"What to do next"`
	HTTPStatus   int           `json:"http_status,omitempty"`
	Route        string        `json:"route,omitempty"`
	RetryAfter   int           `json:"retry_after_seconds,omitempty"`
	MaxOpenNeeds int           `json:"max_open_needs,omitempty"`
	Fields       []Problem     `json:"fields,omitempty"`
	Ref          string        `json:"ref,omitempty"`
	State        handoff.State `json:"state,omitempty"`
	HandoffID    string        `json:"handoff_id,omitempty"`
	ApprovalID   string        `json:"approval_id,omitempty"`
	Open         []OpenNeed    `json:"open,omitempty" desc:"The open needs that a filing may repeat, the closest first"`

	// DistinctFrom is what the next call must say if none of Open is the same problem.
	DistinctFrom []string `json:"-"`

	// Relay is set when the adapter should put a question to a person and call again.
	Relay *Relay `json:"-"`
}

// A Problem is what is wrong with one argument.
type Problem struct {
	Field   string `json:"field"`
	Message string `json:"message"`
}

func (e *Error) Error() string { return string(e.Code) + ": " + e.Message }

type errorReply struct {
	Error *Error `json:"error"`
}

// JSON returns the error as callers see it.
func (e *Error) JSON() []byte {
	text, _ := rawjson.Marshal(errorReply{e}) // strings and numbers always marshal
	return text
}

func (e *Error) about(h *handoff.Handoff) *Error {
	e.Ref, e.State, e.HandoffID = h.Ref(), h.State, string(h.ID)
	return e
}

// transient reports whether the same call may succeed later, unchanged.
func (e *Error) transient() bool {
	switch e.Code {
	case NotConfigured, RateLimited, ServiceUnavailable, StorageUnavailable, Cancelled, ConfirmationRequired, PolicyViolation:
		return true
	}
	return false
}

func fail(code Code, hint, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...), Hint: hint}
}

func invalid(problems ...Problem) *Error {
	texts := make([]string, len(problems))
	for i, p := range problems {
		texts[i] = p.Field + " " + p.Message
	}
	return &Error{Code: InvalidInput, Message: strings.Join(texts, "; "), Hint: "Correct the arguments and call again.", Fields: problems}
}

// noHandoff reads the same for another account's handoff as for none at all.
func noHandoff() *Error {
	return fail(NotFound, "list_handoffs shows the known ones. get_handoff_status on a UUID from elsewhere starts tracking it.",
		"no handoff with that id is known here")
}

// asError translates whatever a capability returned.
func (e *Engine) asError(err error) *Error {
	if known, ok := errors.AsType[*Error](err); ok || err == nil {
		return known
	}
	if storage, ok := errors.AsType[*store.Error](err); ok {
		return fail(StorageUnavailable, storage.Hint(), "%s", e.masker.Text(storage.Error()))
	}
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return fail(Cancelled, "Call again if it is still wanted.", "the call was cancelled")
	}
	e.log.Error("internal error", "error", err)
	return fail(Internal, "This is a fault in handoffd. Its stderr has the details.", "internal error")
}

const newKey = "A person must put a current one in CONNEXAGENTS_TOKEN or, if that is not set, run `handoffd login`."

// serviceError translates a failed request.
func serviceError(f *connex.Error) *Error {
	e := &Error{
		Message: f.Error(), HTTPStatus: f.Status, Route: f.Route,
		RetryAfter: int(math.Ceil(max(0, f.RetryAfter.Seconds()))), MaxOpenNeeds: f.MaxOpenNeeds,
	}
	if f.Field != "" {
		e.Fields = []Problem{{f.Field, f.Message}}
	}
	switch s := f.Status; {
	case s == http.StatusUnauthorized:
		e.Code, e.Hint = Unauthorized, "The service refuses the key. "+newKey
	case s == http.StatusForbidden:
		e.Code, e.Hint = PermissionDenied, "Check that the key and CONNEXAGENTS_AGENT_ID are the same agent's."
	case s == http.StatusNotFound:
		e.Code, e.Hint = NotFound, "The service does not know this id, or it belongs to another agent."
	case f.MaxOpenNeeds > 0:
		e.Code, e.Hint = ServiceRejected, "The agent has too many open needs. get_next_actions lists them; one must conclude first."
	case s == http.StatusTooManyRequests:
		e.Code, e.Hint = RateLimited, "Wait, then call again."
	case s/100 == 3:
		e.Code, e.Hint = ServiceRejected, "Check CONNEXAGENTS_API_URL."
	case s/100 == 4:
		e.Code, e.Hint = ServiceRejected, "Correct what the service objects to, then call again."
	case s/100 == 2:
		e.Code, e.Hint = UnexpectedResponse, "Call again later. If it lasts, check CONNEXAGENTS_API_URL."
	default:
		e.Code, e.Hint = ServiceUnavailable, "Call again later."
	}
	return e
}

// denies reports whether the service refused the key or the id, which no stored state may hide.
func denies(f *connex.Error) bool {
	return f.Status == http.StatusUnauthorized || f.Status == http.StatusForbidden || f.Status == http.StatusNotFound
}

func failureOf(f *connex.Error, code Code) handoff.Failure {
	return handoff.Failure{Code: string(code), Message: f.Error(), HTTPStatus: f.Status, RetryAfter: f.RetryAfter}
}
