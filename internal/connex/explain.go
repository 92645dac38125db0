package connex

import (
	"context"
	"crypto/tls"
	"errors"
	"strings"
)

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
