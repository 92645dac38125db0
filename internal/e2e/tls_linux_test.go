package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"handoffd/fakeapi"
	"handoffd/internal/testkit/rig"
)

// overTLS returns a rig whose service speaks only protocol. Go trusts SSL_CERT_FILE on Linux, but not on every system.
func overTLS(t *testing.T, protocol fakeapi.Protocol) *rig.Rig {
	t.Helper()
	api, err := fakeapi.Start(fakeapi.Options{TLS: protocol})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(api.Close)
	r := rig.New(t).As(api.NewAgent())
	r.API = api
	certificate := filepath.Join(r.UserHome, "service.pem")
	r.WriteFile(certificate, api.Certificate())
	return r.With("CONNEXAGENTS_API_URL="+api.URL(), "SSL_CERT_FILE="+certificate)
}

func TestFilingOverTLS(t *testing.T) {
	t.Parallel()
	for _, protocol := range []fakeapi.Protocol{fakeapi.HTTP1, fakeapi.HTTP2} {
		t.Run(string(protocol), func(t *testing.T) {
			t.Parallel()
			r := overTLS(t, protocol)
			untrusting := r.With("SSL_CERT_FILE").MCP()
			untrusting.Call("find_specialist", rig.Need(1)).Fails("service_unavailable").Has("error.state", "not_sent")
			wantPosts(t, r, 0)

			s := r.MCP()
			id := s.File(rig.Need(1))
			r.API.Advance(id, fakeapi.Routed)
			s.Call("get_handoff_status", aboutHandoff(id).With("refresh", true)).OK().Has("tracking.state", "routed")

			r.API.Inject(fakeapi.Fault{Route: fakeapi.Needs, After: true, Cut: true})
			s.Call("find_specialist", rig.Need(2)).Fails("outcome_unknown")
			wantPosts(t, r, 2)
		})
	}
}

func TestResetStreamIsNeverFollowedByASecondPost(t *testing.T) {
	t.Parallel()
	for state, code := range map[string]fakeapi.StreamError{
		"unconfirmed": fakeapi.ProtocolError,
		"not_sent":    fakeapi.RefusedStream,
	} {
		t.Run(state, func(t *testing.T) {
			t.Parallel()
			r := overTLS(t, fakeapi.HTTP2)
			r.API.Inject(fakeapi.Fault{Route: fakeapi.Needs, Reset: code})
			failed := r.MCP().Call("find_specialist", rig.Need(1)).Has("error.state", state)
			wantWords(t, failed.Text(), "the service, or a proxy on the way,")
			if strings.Contains(failed.Text(), "GetBody") {
				t.Errorf("advice for programmers in %s", failed.Text())
			}
			wantPosts(t, r, 1)
		})
	}
}

func TestExtraCertificatesAreAddedToTheSystems(t *testing.T) {
	t.Parallel()
	r := overTLS(t, fakeapi.HTTP2)
	untrusting := r.With("SSL_CERT_FILE")
	wantWords(t, untrusting.Run("doctor").Exits(1).Stdout, "SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS")

	s := untrusting.With("NODE_EXTRA_CA_CERTS=" + filepath.Join(r.UserHome, "service.pem")).MCP()
	s.Call("get_handoff_status", aboutHandoff(s.File(rig.Need(1))).With("refresh", true)).OK()

	unrelated := overTLS(t, fakeapi.HTTP1)
	r.With("NODE_EXTRA_CA_CERTS=" + filepath.Join(unrelated.UserHome, "service.pem")).Run("doctor").OK()

	missing := "NODE_EXTRA_CA_CERTS=" + filepath.Join(r.UserHome, "missing.pem")
	r.With(missing).Run("doctor").OK()
	failed := untrusting.With(missing).MCP().Call("find_specialist", rig.Need(2)).Has("error.state", "not_sent")
	wantWords(t, failed.Text(), "SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS cannot be used")
}
