// Package web is the local page: one more client of the action layer, for the
// person who owns the home.
//
// Browsers send a host's cookies to all of its ports, so any other server on
// loopback would get an ordinary one. The pages therefore live under a random
// path, which only signing in reveals, and the cookie is confined to that path.
// The bare address finds that path in the browser's storage, which is kept apart by port.
package web

import (
	"context"
	"crypto/rand"
	"embed"
	"errors"
	"fmt"
	"html/template"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"handoffd/internal/engine"
)

const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

//go:embed assets pages
var files embed.FS

// Options wire a Server.
type Options struct {
	Engine *engine.Engine
	Log    *slog.Logger
	Home   string // where sign-in links are kept
	Addr   string // as ParseAddr returns it
	Actor  string // the user's name
}

// A Server serves the page for one home. Its sessions end with it.
type Server struct {
	Options
	listener  net.Listener
	door      door
	base      string // the secret path, with no final slash
	sessions  sessions
	templates *template.Template
	running   sync.RWMutex // held shared by each request
}

// Listen takes the address and the home's one place for a server. Serve must follow.
func Listen(ctx context.Context, o Options) (s *Server, err error) {
	s = &Server{
		Options:  o,
		door:     newDoor(o.Home),
		base:     "/" + strings.ToLower(rand.Text()),
		sessions: sessions{byDigest: map[string]session{}},
	}
	s.templates, err = template.New("").Funcs(functions(s.base)).ParseFS(files, "pages/*.html")
	if err != nil {
		return nil, err
	}
	s.listener, err = net.Listen("tcp", o.Addr)
	if err != nil {
		return nil, err
	}
	s.Addr = strings.TrimSuffix(s.listener.Addr().String(), ":80") // as a browser writes it in Host
	if err := s.door.open(ctx, s.Addr); err != nil {
		return nil, errors.Join(err, s.listener.Close())
	}
	return s, nil
}

// Serve answers requests until ctx ends, and returns once the last has finished.
func (s *Server) Serve(ctx context.Context) error {
	server := &http.Server{
		Handler:      s.guard(s.routes()),
		ReadTimeout:  30 * time.Second,
		WriteTimeout: 5 * time.Minute,
		ErrorLog:     slog.NewLogLogger(s.Log.Handler(), slog.LevelWarn),
	}
	// Shutdown would wait for the connections that browsers open in advance.
	context.AfterFunc(ctx, func() { _ = server.Close() })
	err := server.Serve(s.listener)
	if errors.Is(err, http.ErrServerClosed) {
		err = nil
	}
	s.running.Lock()
	return errors.Join(err, s.door.close())
}

func (s *Server) routes() http.Handler {
	private := http.NewServeMux()
	for pattern, handle := range map[string]func(*visit) error{
		"GET /{$}":                        (*visit).home,
		"GET /handoffs/{id}":              (*visit).handoff,
		"POST /handoffs/{id}/notes":       (*visit).addNote,
		"POST /handoffs/{id}/unneeded":    (*visit).markUnneeded,
		"POST /handoffs/{id}/acknowledge": (*visit).acknowledge,
		"POST /handoffs/{id}/deliverable": (*visit).addDeliverable,
		"POST /handoffs/{id}/sent":        (*visit).markSent,
		"POST /handoffs/{id}/settle":      (*visit).settle,
		"POST /acknowledge":               (*visit).acknowledgeAll,
		"POST /handoffs/{id}/link":        (*visit).link,
		"POST /handoffs/{id}/archive":     (*visit).archive,
		"GET /approvals":                  (*visit).approvals,
		"GET /approvals/{id}":             (*visit).approvals,
		"POST /approvals/{id}/approve":    (*visit).approve,
		"POST /approvals/{id}/deny":       (*visit).deny,
		"GET /report":                     (*visit).report,
		"GET /log":                        (*visit).log,
		"POST /log/verify":                (*visit).verify,
		"/":                               (*visit).missing,
	} {
		method, path, _ := strings.Cut(pattern, "/")
		private.Handle(method+s.base+"/"+path, s.page(handle))
	}
	private.HandleFunc("GET "+s.base+"/revision", func(w http.ResponseWriter, _ *http.Request) {
		// Open pages ask each second, since streams would use up the browser's connections.
		if headline, err := s.Engine.Headline(); err == nil {
			fmt.Fprint(w, headline.Revision)
		}
	})

	public := http.NewServeMux()
	public.Handle("GET /assets/{name}", http.FileServerFS(files))
	public.HandleFunc("GET /signin", s.offerSignIn)
	public.HandleFunc("POST /signin", s.signIn)
	public.HandleFunc("POST "+s.base+"/signout", s.signOut)
	public.HandleFunc("GET /signedout", s.signedOut)
	public.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		if s.sessions.has(r) {
			private.ServeHTTP(w, r)
		} else {
			s.render(w, http.StatusUnauthorized, "signin", signInPage{})
		}
	})
	return public
}

// guard refuses other hosts' names, which is how DNS rebinding arrives, and other origins' writes.
func (s *Server) guard(next http.Handler) http.Handler {
	next = http.NewCrossOriginProtection().Handler(next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", policy)
		h.Set("Cross-Origin-Opener-Policy", "same-origin")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("Referrer-Policy", "same-origin")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Cache-Control", "no-store")
		switch {
		case r.Host != s.Addr:
			http.Error(w, "This page answers only as http://"+s.Addr, http.StatusMisdirectedRequest)
		case !s.running.TryRLock():
			http.Error(w, "handoffd is stopping", http.StatusServiceUnavailable)
		default:
			defer s.running.RUnlock()
			next.ServeHTTP(w, r)
		}
	})
}
