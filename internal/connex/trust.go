package connex

import (
	"crypto/x509"
	"errors"
	"os"
	"strings"
)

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
