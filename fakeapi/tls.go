package fakeapi

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"time"
)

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
