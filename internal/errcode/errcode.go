// Package errcode is the closed set of ways in which a call fails. Each error has
// a code for programs, and a message and a hint that are safe to show to anyone.
package errcode

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net/http"
	"strings"

	"handoffd/internal/connex"
	"handoffd/internal/handoff"
	"handoffd/internal/mask"
	"handoffd/internal/null"
	"handoffd/internal/rawjson"
	"handoffd/store"
)

// A Code is the reason for which a call fails.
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
	Open         []OpenNeed    `json:"open,omitempty" desc:"The needs that a filing may repeat, the closest first"`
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

	// IsQuestion says that naming each of Open in distinct_from answers the error.
	IsQuestion bool `json:"-"`
}

// A Problem is what is wrong with one argument.
type Problem struct {
	Field   string `json:"field"`
	Message string `json:"message"`
}

// An OpenNeed is a need that is under way.
type OpenNeed struct {
	Summary null.Text     `json:"gap_summary" desc:"Null if it was filed elsewhere or erased"`
	Ref     string        `json:"ref"`
	State   handoff.State `json:"state"`
	Project null.Text     `json:"project"`
	Account string        `json:"account"`
}

// Mention returns h in the few words with which errors and prompts name an open need.
func Mention(h *handoff.Handoff, now null.Time) OpenNeed {
	return OpenNeed{Summary: h.Summary, Ref: h.Ref(), State: h.StateAt(now), Project: h.Project, Account: h.Account}
}

// A Reply is an error as callers receive it.
type Reply struct {
	Error *Error `json:"error"`
}

func (e *Error) Error() string { return string(e.Code) + ": " + e.Message }

// JSON returns the error as a Reply.
func (e *Error) JSON() []byte {
	text, _ := rawjson.Marshal(Reply{Error: e}) // strings and numbers always marshal
	return text
}

// About names the handoff that e concerns, and returns e.
func (e *Error) About(h *handoff.Handoff) *Error {
	e.Ref = h.Ref()
	e.State = h.State
	e.HandoffID = string(h.ID)
	return e
}

// Transient reports whether the same call may succeed later, unchanged.
func (e *Error) Transient() bool {
	switch e.Code {
	case NotConfigured, RateLimited, ServiceUnavailable, StorageUnavailable,
		Cancelled, ConfirmationRequired, PolicyViolation:
		return true
	}
	return false
}

// New returns an error whose message is formatted from the rest of the arguments.
func New(code Code, hint, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...), Hint: hint}
}

// Invalid returns the error for arguments with these problems.
func Invalid(problems ...Problem) *Error {
	texts := make([]string, len(problems))
	for i, p := range problems {
		texts[i] = p.Field + " " + p.Message
	}
	e := New(InvalidInput, "Correct the arguments and call again.", "%s", strings.Join(texts, "; "))
	e.Fields = problems
	return e
}

// InvalidField is Invalid for one problem. The message goes on from the field's name, as in "is required".
func InvalidField(field, message string) *Error {
	return Invalid(Problem{Field: field, Message: message})
}

// NoHandoff reads the same for another account's handoff as for none at all.
func NoHandoff() *Error {
	const hint = "list_handoffs shows the known ones. get_handoff_status on a UUID from elsewhere starts tracking it."
	return New(NotFound, hint, "no handoff with that id is known here")
}

// MayExist is the error about a need whose POST brought no answer.
func MayExist(h *handoff.Handoff, why string) *Error {
	const hint = "Do not file it again. A person must look for it at ConnexAgents. " +
		"If it is there, use update_handoff with link_handoff_id. If it is not, file with allow_duplicate, " +
		"which a person must approve and which is ignored for the first 10 seconds."
	return New(OutcomeUnknown, hint, "%s may or may not exist at the service: %s", h.Ref(), why).About(h)
}

// From gives any error its code; nil stays nil. The details of an unforeseen one go to log only.
func From(err error, masker *mask.Masker, log *slog.Logger) *Error {
	if err == nil {
		return nil
	}
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	if storage, ok := errors.AsType[*store.Error](err); ok {
		return New(StorageUnavailable, storage.Hint(), "%s", masker.Text(storage.Error()))
	}
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return New(Cancelled, "Call again if it is still wanted.", "the call was cancelled")
	}
	log.Error("internal error", "error", err)
	return New(Internal, "This is a fault in handoffd. Its stderr has the details.", "internal error")
}

// Failure returns the error as an event's detail.
func (e *Error) Failure() handoff.Failure {
	return handoff.Failure{Code: string(e.Code), Message: e.Message, HTTPStatus: e.HTTPStatus}
}

// NewKeyHint is what to do about a key that the service refuses.
const NewKeyHint = "A person must put a current one in CONNEXAGENTS_TOKEN or, if that is not set, run `handoffd login`."

// FromService translates a failed request.
func FromService(f *connex.Error) *Error {
	code, hint := classify(f)
	e := &Error{
		Code:         code,
		Message:      f.Error(),
		Hint:         hint,
		HTTPStatus:   f.Status,
		Route:        f.Route,
		RetryAfter:   int(math.Ceil(max(0, f.RetryAfter.Seconds()))),
		MaxOpenNeeds: f.MaxOpenNeeds,
	}
	if f.Field != "" {
		e.Fields = []Problem{{Field: f.Field, Message: f.Message}}
	}
	return e
}

func classify(f *connex.Error) (code Code, hint string) {
	class := f.Status / 100
	switch {
	case f.Status == http.StatusUnauthorized:
		return Unauthorized, "The service refuses the key. " + NewKeyHint
	case f.Status == http.StatusForbidden:
		return PermissionDenied, "Check that the key and CONNEXAGENTS_AGENT_ID are the same agent's."
	case f.Status == http.StatusNotFound:
		return NotFound, "The service does not know this id, or it belongs to another agent."
	case f.MaxOpenNeeds > 0:
		return ServiceRejected, "The agent has too many open needs. get_next_actions lists them; " +
			"one must conclude first."
	case f.Status == http.StatusTooManyRequests:
		return RateLimited, "Wait, then call again."
	case class == 3:
		return ServiceRejected, "Check CONNEXAGENTS_API_URL."
	case class == 4:
		return ServiceRejected, "Correct what the service objects to, then call again."
	case class == 2:
		return UnexpectedResponse, "Call again later. If it lasts, check CONNEXAGENTS_API_URL."
	}
	return ServiceUnavailable, "Call again later."
}

// FailureOf returns a failed request as an event's detail.
func FailureOf(f *connex.Error, code Code) handoff.Failure {
	return handoff.Failure{Code: string(code), Message: f.Error(), HTTPStatus: f.Status, RetryAfter: f.RetryAfter}
}
