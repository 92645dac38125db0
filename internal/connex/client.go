// Package connex is the client of the ConnexAgents service. It makes one
// attempt per call and follows no redirect. Only the documented fields of a
// reply leave this package, and all their text is masked.
package connex

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"handoffd/internal/config"
	"handoffd/internal/mask"
)

const (
	maxReply      = 1 << 20
	largeReply    = 32 << 10 // far above any honest reply about one handoff
	maxHeaders    = 64 << 10
	maxConns      = 64
	maxMessage    = 200
	maxLargeReads = 8
)

// A Client talks to the service with any key.
type Client struct {
	timeout   time.Duration
	userAgent string
	masker    *mask.Masker
	reads     sync.Map // of *http.Transport, by key, so that one account's slow requests leave others their connections
	posts     func() *http.Transport
	roots     func() (*x509.CertPool, error) // read at the first request
	large     chan struct{}                  // bounds the memory that endless replies can take
}

// New returns a client whose requests each take at most timeout.
func New(timeout time.Duration, version string, masker *mask.Masker) *Client {
	c := &Client{
		timeout:   timeout,
		userAgent: "handoffd/" + version,
		masker:    masker,
		roots:     sync.OnceValues(trustedRoots),
		large:     make(chan struct{}, maxLargeReads),
	}
	// A POST gets a connection of its own: on a kept one that the service has
	// just closed, a need that never arrived would be left unconfirmed.
	c.posts = sync.OnceValue(func() *http.Transport {
		t := c.newTransport()
		t.DisableKeepAlives = true
		return t
	})
	return c
}

func (c *Client) newTransport() *http.Transport {
	t := http.DefaultTransport.(*http.Transport).Clone()
	roots, _ := c.roots() // a certificate error says why there are no extra ones
	t.TLSClientConfig = &tls.Config{RootCAs: roots}
	t.MaxConnsPerHost = maxConns
	t.MaxIdleConnsPerHost = maxConns
	t.MaxResponseHeaderBytes = maxHeaders
	return t
}

func (c *Client) readsFor(key string) *http.Transport {
	t, ok := c.reads.Load(key)
	if !ok {
		t, _ = c.reads.LoadOrStore(key, c.newTransport())
	}
	return t.(*http.Transport)
}

// Close drops the connections that are kept open.
func (c *Client) Close() {
	for _, t := range c.reads.Range {
		t.(*http.Transport).CloseIdleConnections()
	}
}

type reply struct {
	status int
	header http.Header
	body   string // as much as arrived, even when the request failed
}

func (c *Client) do(ctx context.Context, id config.Identity, route, path string, body []byte) (reply, *Error) {
	ctx, cancel := WithTimeout(ctx, c.timeout)
	defer cancel()
	var connected atomic.Bool
	method := http.MethodGet
	transport := c.readsFor(id.Key)
	if body != nil {
		method = http.MethodPost
		transport = c.posts()
		ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
			GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
		})
	}
	req, err := http.NewRequestWithContext(ctx, method, id.URL+path, bytes.NewReader(body))
	if err != nil {
		return reply{}, &Error{Route: route, Message: "the request could not be built", NeverSent: true}
	}
	req.Header = http.Header{
		"Authorization": {"Bearer " + id.Key},
		"Accept":        {"application/json"},
		"User-Agent":    {c.userAgent},
	}
	if body != nil {
		req.Header.Set("Content-Type", "application/json")
		req.GetBody = nil // with it, HTTP/2 sends the request again after a reset, even if the service has read it
	}
	resp, err := transport.RoundTrip(req)
	if err != nil {
		neverSent := body != nil && (!connected.Load() || refusedStream(err))
		return reply{}, &Error{Route: route, Message: c.explain(ctx, err), NeverSent: neverSent}
	}
	defer resp.Body.Close()
	r := reply{status: resp.StatusCode, header: resp.Header}
	r.body, err = c.read(ctx, resp.Body)
	r.body = strings.TrimPrefix(r.body, "\ufeff")
	switch {
	case r.status/100 != 2:
		return r, c.refusal(route, r)
	case err != nil:
		return r, &Error{Route: route, Status: r.status, Message: c.explain(ctx, err)}
	}
	return r, nil
}

func (c *Client) read(ctx context.Context, body io.Reader) (string, error) {
	head, err := io.ReadAll(io.LimitReader(body, largeReply))
	if err != nil || len(head) < largeReply {
		return string(head), err
	}
	select {
	case c.large <- struct{}{}:
		defer func() { <-c.large }()
	case <-ctx.Done():
		return string(head), ctx.Err()
	}
	var all strings.Builder
	all.Grow(maxReply + 1)
	n, err := io.Copy(&all, io.LimitReader(io.MultiReader(bytes.NewReader(head), body), maxReply+1))
	if n > maxReply {
		err = errors.New("the reply is larger than 1 MiB")
	}
	return all.String(), err
}

// trustedRoots returns the system's certificates with those in NODE_EXTRA_CA_CERTS, which
// users of the Node client have set. Nil stands for the system's alone.
func trustedRoots() (*x509.CertPool, error) {
	path := strings.TrimSpace(os.Getenv("NODE_EXTRA_CA_CERTS"))
	if path == "" {
		return nil, nil
	}
	extra, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		return nil, err
	}
	if !roots.AppendCertsFromPEM(extra) {
		return nil, errors.New("it holds no certificate in PEM form")
	}
	return roots, nil
}

// trustAdvice says what to do about a certificate that was not accepted.
func (c *Client) trustAdvice() string {
	advice := "To trust a proxy's authority, name its PEM file in NODE_EXTRA_CA_CERTS or, on Linux, SSL_CERT_FILE"
	if _, err := c.roots(); err != nil {
		advice += ". NODE_EXTRA_CA_CERTS cannot be used: " + c.message(err.Error())
	}
	return advice
}
