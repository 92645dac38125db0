package errcode

import (
	"math"
	"net/http"

	"handoffd/internal/connex"
	"handoffd/internal/handoff"
)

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
