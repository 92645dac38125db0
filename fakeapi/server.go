// Package fakeapi is a stand-in for the ConnexAgents service, on loopback only.
//
// It enforces the service's documented rules and lets its owner play everybody
// else: the person who routes needs, the specialist and a bad network. All
// methods are safe for concurrent use.
package fakeapi

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"math"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/google/uuid"
)

// Marker is in the value of every field that a client may neither store nor
// show. Every successful reply has such fields.
const Marker = "UNLISTED-FIELD"

// Unlimited lifts the limit on open needs.
const Unlimited = math.MaxInt

// Options configure a Server. The zero value behaves like the service, on a free port.
type Options struct {
	Addr    string        // a loopback host and port; default 127.0.0.1:0
	Step    time.Duration // how often a filed need moves on a stage; 0 is only on command
	Deliver bool          // a filed need is delivered at once, and moves on only on command, whatever Step is
	Latency time.Duration // added to every reply
	MaxOpen int           // open needs per agent; default 5
	TLS     Protocol      // serve https, with this protocol only; default plain HTTP/1.1
}

// Agent is a registered agent and one of its keys.
type Agent struct{ ID, Key string }

// Server is a running fake.
type Server struct {
	addr       string
	tls        *tls.Config // nil for plain HTTP
	specialist Agent       // gets the needs that are not routed to anyone in particular

	mu        sync.Mutex
	opts      Options
	http      *http.Server      // nil while closed
	keys      map[string]string // valid key to agent id
	handoffs  map[string]*Handoff
	order     []*Handoff
	proposals map[string][]Proposal
	faults    []*injected
	counts    map[Match]int
	posts     []string
}

// Start listens and serves until Close.
func Start(opts Options) (*Server, error) {
	opts.MaxOpen = cmp.Or(opts.MaxOpen, 5)
	addr, err := net.ResolveTCPAddr("tcp", cmp.Or(opts.Addr, "127.0.0.1:0"))
	if err != nil {
		return nil, err
	}
	if !addr.IP.IsLoopback() {
		return nil, fmt.Errorf("address %q is not on loopback; use 127.0.0.1:PORT", opts.Addr)
	}
	if opts.Step < 0 || opts.Latency < 0 {
		return nil, fmt.Errorf("step (%v) and latency (%v) cannot be negative", opts.Step, opts.Latency)
	}
	s := &Server{
		opts:      opts,
		keys:      map[string]string{},
		handoffs:  map[string]*Handoff{},
		proposals: map[string][]Proposal{},
		counts:    map[Match]int{},
	}
	if opts.TLS != "" {
		s.tls, err = selfSigned(opts.TLS, addr.IP)
		if err != nil {
			return nil, err
		}
	}
	s.specialist = s.NewAgent()
	s.addr, err = s.listen(addr.String())
	if err != nil {
		return nil, err
	}
	return s, nil
}

// URL is the value for CONNEXAGENTS_API_URL.
func (s *Server) URL() string {
	if s.tls != nil {
		return "https://" + s.addr + "/api/v1"
	}
	return "http://" + s.addr + "/api/v1"
}

// Close cuts all connections and refuses new ones. The state is kept for Reopen.
func (s *Server) Close() {
	s.mu.Lock()
	srv := s.http
	s.http = nil
	s.mu.Unlock()
	if srv != nil {
		_ = srv.Close()
	}
}

// Reopen listens again on the same port after Close.
func (s *Server) Reopen() error {
	_, err := s.listen(s.addr)
	return err
}

// listen returns once Serve owns the listener, so that Close frees the port at once.
func (s *Server) listen(addr string) (string, error) {
	ln, err := net.Listen("tcp", addr)
	if err != nil {
		return "", err
	}
	if s.tls != nil {
		ln = tls.NewListener(ln, s.tls)
	}
	serving := make(chan struct{})
	srv := &http.Server{Handler: s.routes(), ConnContext: withConn, BaseContext: func(net.Listener) context.Context {
		close(serving)
		return context.Background()
	}}
	go func() { _ = srv.Serve(ln) }()
	<-serving
	s.locked(func() { s.http = srv })
	return ln.Addr().String(), nil
}

func (s *Server) locked(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

// SetLatency changes Options.Latency.
func (s *Server) SetLatency(d time.Duration) { s.locked(func() { s.opts.Latency = d }) }

// SetMaxOpen changes how many open needs an agent may have.
func (s *Server) SetMaxOpen(n int) { s.locked(func() { s.opts.MaxOpen = n }) }

// NewAgent registers an agent with a random id and key.
func (s *Server) NewAgent() Agent { return s.Rotate(Agent{ID: uuid.NewString()}) }

// Rotate revokes a's key and returns the same agent with a new one.
func (s *Server) Rotate(a Agent) Agent {
	s.Revoke(a)
	a.Key = "cxa_" + rand.Text()
	s.Grant(a)
	return a
}

// Revoke makes a's key get 401.
func (s *Server) Revoke(a Agent) { s.locked(func() { delete(s.keys, a.Key) }) }

// Grant makes a's key valid, for the first time or again.
func (s *Server) Grant(a Agent) { s.locked(func() { s.keys[a.Key] = a.ID }) }

// A Protocol is what the fake speaks over TLS, by its name in the handshake.
type Protocol string

// The protocols.
const (
	HTTP1 Protocol = "http/1.1"
	HTTP2 Protocol = "h2"
)

// A StreamError is the code with which an HTTP/2 stream is reset.
type StreamError byte

// The codes after which clients are apt to send a request again.
const (
	ProtocolError StreamError = 1
	RefusedStream StreamError = 7
)

// selfSigned returns a configuration that offers only protocol, with a new certificate for ip.
func selfSigned(protocol Protocol, ip net.IP) (*tls.Config, error) {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{IPAddresses: []net.IP{ip}, NotAfter: time.Now().AddDate(1, 0, 0)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		return nil, err
	}
	return &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: private}},
		NextProtos:   []string{string(protocol)},
	}, nil
}

// Certificate returns the PEM that a client must trust. The server must have Options.TLS.
func (s *Server) Certificate() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.tls.Certificates[0].Certificate[0]}))
}

type connKey struct{}

func withConn(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, connKey{}, conn)
}

// resetStream resets the first stream of the request's connection, and waits for the client
// to hang up. It writes the frame itself, since net/http lets no handler choose the code.
func resetStream(ctx context.Context, code StreamError) {
	frame := []byte{
		0, 0, 4, // length
		3, 0, // RST_STREAM, no flags
		0, 0, 0, 1, // stream
		0, 0, 0, byte(code),
	}
	_, _ = ctx.Value(connKey{}).(net.Conn).Write(frame)
	<-ctx.Done()
}
