// Package action is everything that handoffd can do, and the one path that does it.
//
// A capability is declared as data and listed in the registry. Engine.Run takes
// each call through decode, mask, policy, validate, confirmation, run and audit.
// Adapters only translate and say who is calling.
package action

import (
	"crypto/rand"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"handoffd/internal/config"
	"handoffd/internal/connex"
	"handoffd/internal/mask"
	"handoffd/internal/null"
	"handoffd/store"
)

// Options wire an Engine.
type Options struct {
	Settings *config.Settings
	Store    *store.Store
	Client   *connex.Client
	Masker   *mask.Masker // is taught each key that the engine finds
	Log      *slog.Logger
	ReadOnly bool
	Now      func() time.Time // the wall clock; nil for the real one

	StartSender SenderStarter
}

// An Engine runs capabilities for one process.
type Engine struct {
	settings *config.Settings
	store    *store.Store
	client   *connex.Client
	masker   *mask.Masker
	log      *slog.Logger
	readOnly bool
	narrate  bool // log each change that this process records, as a daemon does
	clock    func() time.Time
	session  string
	limiter  *rate.Limiter

	startSender SenderStarter

	ring     atomic.Pointer[config.Keyring]
	lastOwn  atomic.Pointer[credential]
	hookSet  atomic.Bool // see startHook
	watching atomic.Bool
	waiters  atomic.Int32
}

// New returns an engine. It touches neither the disk nor the network.
func New(o Options) *Engine {
	e := &Engine{
		settings: o.Settings, store: o.Store, client: o.Client, masker: o.Masker, log: o.Log,
		readOnly: o.ReadOnly, clock: o.Now, session: randomID(12), limiter: rate.NewLimiter(rate.Inf, 0),
		startSender: o.StartSender,
	}
	if e.clock == nil {
		e.clock = time.Now
	}
	if n := o.Settings.RateLimit; n > 0 {
		e.limiter = rate.NewLimiter(rate.Limit(n)/60, n)
	}
	return e
}

// Hurry makes calls give up soon on a locked database, so that the process can end.
func (e *Engine) Hurry() { e.store.Hurry() }

// Close releases the database and the connections. Calls and watchers must have ended.
func (e *Engine) Close() error {
	e.Hurry()
	e.client.Close()
	return e.store.Close()
}

// Mask returns text without secrets, for an adapter's own messages.
func (e *Engine) Mask(text string) string {
	e.keyring()
	return e.masker.Text(text)
}

func (e *Engine) now() null.Time { return null.At(e.clock()) }

func randomID(n int) string { return strings.ToLower(rand.Text()[:n]) }

// keyring returns the identities as last read. While there is no usable one it
// reads again, so that a login takes effect without a restart.
func (e *Engine) keyring() *config.Keyring {
	if ring := e.ring.Load(); ring != nil && ring.Own.Err == nil {
		return ring
	}
	return e.readKeyring()
}

func (e *Engine) readKeyring() *config.Keyring {
	ring := e.settings.Keyring()
	for _, id := range ring.All {
		e.masker.Add(id.Key)
		// A second login must not take the only identity from a running server.
		if old := e.ring.Load(); ring.Own.Err != nil && old != nil && old.Own.Err == nil && id.Name == old.Own.Name {
			ring.Own = id
		}
	}
	e.ring.Store(&ring)
	return &ring
}
