package web

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"handoffd/internal/audit"
	"handoffd/internal/null"
)

const (
	cookieName = "handoffd"
	// browserCookie tells a browser that signs in again. It admits nobody, so other ports may see it.
	browserCookie = "handoffd-browser"
	// repeatLife is how long the form that used a link up may be sent again.
	repeatLife = time.Minute
)

// sessions are the browsers that are signed in. Secrets are looked up by digest, so timing tells nothing of them.
type sessions struct {
	mu       sync.Mutex
	byDigest map[string]session
}

type session struct {
	cookie  string
	browser string
	form    string // the digest of the form that began it, if that can be told from others
	began   time.Time
}

// begin returns the cookie of a new session if redeem succeeds. A double click sends a form twice and
// drops the first answer, so the very same form gets the same session again. The link alone does not.
func (s *sessions) begin(token, formID, browser string, redeem func() bool) (cookie string, ok bool) {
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
	// A browser has one session, so that signing out leaves none behind.
	maps.DeleteFunc(s.byDigest, func(_ string, old session) bool { return old.browser == browser })
	fresh := session{cookie: rand.Text(), browser: browser, began: time.Now()}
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
	browser, err := r.Cookie(browserCookie)
	if err != nil {
		browser = &http.Cookie{Name: browserCookie, Value: rand.Text(), Path: "/signin", HttpOnly: true}
		http.SetCookie(w, browser)
	}
	value, ok := s.sessions.begin(
		token,
		r.PostFormValue("form"),
		browser.Value,
		func() bool { return s.door.redeem(s.Addr, token) },
	)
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

// LinkLife is how long a sign-in link stays good.
const LinkLife = 10 * time.Minute

var errNoServer = errors.New("the page is not being served; start it with `handoffd web` or `handoffd daemon --web`")

// ParseAddr returns addr in the form to listen on, if it is a loopback address with a port.
func ParseAddr(addr string) (string, error) {
	host, port, _ := net.SplitHostPort(strings.TrimSpace(addr))
	if strings.EqualFold(host, "localhost") {
		host = "127.0.0.1"
	}
	parsed, err := netip.ParseAddrPort(net.JoinHostPort(host, port))
	if err != nil || !parsed.Addr().IsLoopback() {
		return "", fmt.Errorf("must be a loopback address with a port, such as 127.0.0.1:8080, not %q", addr)
	}
	return parsed.String(), nil
}

// A door is what a server shares with the processes that make links for it: a
// lock that it holds while it lives, its address, and a file for each unused
// link. That file is named by a digest, so reading the home gives no link.
type door struct {
	dir  string
	lock *flock.Flock
}

func newDoor(home string) door {
	return door{dir: filepath.Join(home, "web"), lock: flock.New(filepath.Join(home, "web.lock"))}
}

func (d door) addrFile() string { return filepath.Join(d.dir, "address") }

func (d door) linkFile(addr, token string) string {
	return filepath.Join(d.dir, audit.Digest([]byte(addr+" "+token)))
}

func (d door) open(ctx context.Context, addr string) error {
	if err := os.MkdirAll(d.dir, 0o700); err != nil {
		return err
	}
	// NewLink holds the lock for a moment.
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	_, err := d.lock.TryLockContext(ctx, 50*time.Millisecond)
	if errors.Is(err, context.DeadlineExceeded) {
		return errors.New("another process already serves the page; `handoffd web --link` signs you in to it")
	}
	if err != nil {
		return err
	}
	// A server that was killed may have left links behind.
	if err := os.RemoveAll(d.dir); err != nil {
		return err
	}
	if err := os.Mkdir(d.dir, 0o700); err != nil {
		return err
	}
	return os.WriteFile(d.addrFile(), []byte(addr), 0o600)
}

func (d door) close() error { return errors.Join(os.RemoveAll(d.dir), d.lock.Unlock()) }

// NewLink returns a single-use sign-in link for the server that runs on home.
// Whoever reads it can approve things.
func NewLink(home string) (string, error) {
	d := newDoor(home)
	addr, err := os.ReadFile(d.addrFile())
	if errors.Is(err, fs.ErrNotExist) {
		return "", errNoServer
	}
	if err != nil {
		return "", err
	}
	free, err := d.lock.TryRLock()
	if err != nil {
		return "", err
	}
	if free {
		return "", errors.Join(errNoServer, d.lock.Unlock())
	}
	token := rand.Text()
	err = os.WriteFile(d.linkFile(string(addr), token), []byte(null.At(time.Now())), 0o600)
	return "http://" + string(addr) + "/signin?token=" + token, err
}

func (d door) admits(addr, token string) bool {
	made, err := os.ReadFile(d.linkFile(addr, token))
	return err == nil && null.Time(made).Within(LinkLife, null.At(time.Now()))
}

// redeem uses a link up. Of several who try at once, only one can remove its file.
func (d door) redeem(addr, token string) bool {
	return d.admits(addr, token) && os.Remove(d.linkFile(addr, token)) == nil
}
