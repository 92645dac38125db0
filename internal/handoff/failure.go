package handoff

import (
	"net/http"
	"time"
)

// A Failure is the detail of an event about a request that went wrong.
type Failure struct {
	Code       string        `json:"code"`
	Message    string        `json:"message"`
	HTTPStatus int           `json:"http_status,omitempty"`
	RetryAfter time.Duration `json:"-"`
}

// IsInvalid reports whether the service found fault with the need itself, so that the same text cannot work.
func (f *Failure) IsInvalid() bool {
	return f != nil && (f.HTTPStatus == http.StatusBadRequest || f.HTTPStatus == http.StatusUnprocessableEntity)
}

// IsOpenLimit reports whether a filing met the limit on open needs, and not the other 429, which is a rate limit.
func (f *Failure) IsOpenLimit() bool {
	return f != nil && f.HTTPStatus == http.StatusTooManyRequests && f.Code == "service_rejected"
}
