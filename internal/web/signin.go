package web

import (
	"crypto/rand"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"handoffd/internal/audit"
)

const (
	cookieName = "handoffd"
	// repeatLife is how long the form that used a link up may be sent again.
	repeatLife = time.Minute
)

// sessions are the browsers that are signed in. Secrets are looked up by digest, so timing tells nothing of them.
type sessions struct {
	mu       sync.Mutex
	byDigest map[string]session
}

type session struct {
	cookie string
	form   string // the digest of the form that began it, if that can be told from others
	began  time.Time
}

// begin returns the cookie of a new session if redeem succeeds. A double click sends a form twice and
// drops the first answer, so the very same form gets the same session again. The link alone does not.
func (s *sessions) begin(token, formID string, redeem func() bool) (cookie string, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	form := audit.Digest([]byte(token + " " + formID))
	for known := range maps.Values(s.byDigest) {
		if known.form == form && time.Since(known.began) < repeatLife {
			return known.cookie, true
		}
	}
	if !redeem() {
		return "", false
	}
	fresh := session{cookie: rand.Text(), began: time.Now()}
	if formID != "" {
		fresh.form = form
	}
	s.byDigest[audit.Digest([]byte(fresh.cookie))] = fresh
	return fresh.cookie, true
}

// has tries each cookie of our name, since another port can add one.
func (s *sessions) has(r *http.Request) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(r.CookiesNamed(cookieName), func(c *http.Cookie) bool {
		_, ok := s.byDigest[audit.Digest([]byte(c.Value))]
		return ok
	})
}

func (s *sessions) end(r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range r.CookiesNamed(cookieName) {
		delete(s.byDigest, audit.Digest([]byte(c.Value)))
	}
}

type signInPage struct {
	Token  string // of a link that is still good
	FormID string // tells this copy of the form from any other
	Spent  bool
	Left   bool
}

// offerSignIn only shows a button, so that a preview of the link cannot use it up.
func (s *Server) offerSignIn(w http.ResponseWriter, r *http.Request) {
	token := r.FormValue("token")
	if !s.door.admits(s.Addr, token) {
		s.render(w, http.StatusUnauthorized, "signin", signInPage{Spent: true})
		return
	}
	s.render(w, http.StatusOK, "signin", signInPage{Token: token, FormID: rand.Text()})
}

func (s *Server) signIn(w http.ResponseWriter, r *http.Request) {
	token := r.PostFormValue("token")
	value, ok := s.sessions.begin(token, r.PostFormValue("form"), func() bool { return s.door.redeem(s.Addr, token) })
	if !ok {
		s.render(w, http.StatusUnauthorized, "signin", signInPage{Spent: true})
		return
	}
	s.Log.Info("a browser signed in to the page")
	http.SetCookie(w, s.cookie(value))
	http.Redirect(w, r, s.base+"/", http.StatusSeeOther)
}

// signOut ends this browser's session. It needs none, so that it can be sent twice.
func (s *Server) signOut(w http.ResponseWriter, r *http.Request) {
	s.sessions.end(r)
	expired := s.cookie("")
	expired.MaxAge = -1
	http.SetCookie(w, expired)
	http.Redirect(w, r, "/signedout", http.StatusSeeOther)
}

func (s *Server) signedOut(w http.ResponseWriter, _ *http.Request) {
	s.render(w, http.StatusOK, "signin", signInPage{Left: true})
}

func (s *Server) cookie(value string) *http.Cookie {
	return &http.Cookie{
		Name:     cookieName,
		Value:    value,
		Path:     s.base + "/",
		HttpOnly: true,
		SameSite: http.SameSiteStrictMode,
	}
}
