package web

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"handoffd/internal/audit"
	"handoffd/internal/null"
)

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
