package connex

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/tidwall/gjson"

	"handoffd/internal/rawjson"
)

// An Error is a request that did not bring the reply it should.
type Error struct {
	Route        string
	Status       int    // 0 if no reply came
	Message      string // safe to show and to store
	Field        string // the field that the service objects to
	MaxOpenNeeds int
	RetryAfter   time.Duration
	NeverSent    bool // no connection was made, or it refused the stream, so the service cannot have acted on it
}

func (e *Error) Error() string {
	if e.Status == 0 {
		return "ConnexAgents: " + e.Message
	}
	return fmt.Sprintf("ConnexAgents answered %d: %s", e.Status, e.Message)
}

// RefusesKey reports whether the service does not accept the key at all.
func (e *Error) RefusesKey() bool { return e.Status == http.StatusUnauthorized }

// Denies reports whether the service refused the key or the id, which no stored state may hide.
func (e *Error) Denies() bool {
	return e.RefusesKey() || e.Status == http.StatusForbidden || e.Status == http.StatusNotFound
}

func (c *Client) refusal(route string, r reply) *Error {
	e := &Error{Route: route, Status: r.status, Message: http.StatusText(r.status)}
	if text := gjson.Get(r.body, "error"); text.Str != "" {
		e.Message = c.message(text.Str)
	} else if r.status/100 == 3 {
		e.Message = "a redirect, which is never followed"
	}
	e.Field = c.message(gjson.Get(r.body, "field").Str)
	e.MaxOpenNeeds = int(gjson.Get(r.body, "max_open_needs").Int())
	e.RetryAfter = parseRetryAfter(r.header.Get("Retry-After"))
	return e
}

// parseRetryAfter reads a number of seconds or a date. Anything else is no wait.
func parseRetryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(header); err == nil {
		return time.Until(date)
	}
	return 0
}

// message makes someone else's text fit into an error.
func (c *Client) message(text string) string {
	text = c.masker.Text(text)
	text = strings.Map(oneLine, text)
	text = c.masker.Text(text) // dropping characters may have joined the parts of a secret
	if runes := []rune(rawjson.Cut(text, maxMessage)); len(runes) > maxMessage {
		return string(runes[:maxMessage-1]) + "…"
	}
	return strings.Clone(text)
}

// oneLine turns any space into a plain one, and drops control and format characters.
func oneLine(r rune) rune {
	switch {
	case unicode.IsSpace(r):
		return ' '
	case unicode.In(r, unicode.Cc, unicode.Cf):
		return -1
	}
	return r
}

// AcceptsKey reports whether the service looked past the key, and refused the request for another reason.
func (e *Error) AcceptsKey() bool {
	pastTheKey := []int{http.StatusBadRequest, http.StatusForbidden, http.StatusNotFound, http.StatusUnprocessableEntity}
	return slices.Contains(pastTheKey, e.Status) || e.MaxOpenNeeds > 0
}

// explain says why a request broke off.
func (c *Client) explain(ctx context.Context, err error) string {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case errors.Is(context.Cause(ctx), context.DeadlineExceeded):
		return "no answer within " + c.timeout.String()
	case untrusted:
		return c.message(err.Error()) + ". " + c.trustAdvice()
	case refusedStream(err):
		return "the service, or a proxy on the way, turned the request away unread"
	case strings.Contains(err.Error(), "define Request.GetBody"): // net/http's advice on how to have it sent again
		return "the service, or a proxy on the way, broke off the request after it was sent"
	}
	return c.message(err.Error())
}

// refusedStream reports whether an HTTP/2 server has promised that it did nothing
// with the request. net/http gives that only as text.
func refusedStream(err error) bool {
	return strings.Contains(err.Error(), "; REFUSED_STREAM; received from peer")
}
