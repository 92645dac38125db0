// Package action is everything that handoffd can do, and the one path that does it.
//
// A capability is declared as data and listed in the registry. Engine.Run takes
// each call through decode, mask, policy, validate, confirmation, run and audit.
// Adapters only translate and say who is calling.
//
// The files are in three groups: path_* is that path (start with path_run.go), tool_*
// the MCP tools, and admin_* the commands that no agent may call over MCP.
package action

import (
	"crypto/rand"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"handoffd/internal/account"
	"handoffd/internal/config"
	"handoffd/internal/connex"
	"handoffd/internal/errcode"
	"handoffd/internal/hook"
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
	keys     *account.Keys
	log      *slog.Logger
	readOnly bool
	narrate  bool // log each change that this process records, as a daemon does
	clock    func() time.Time
	session  string
	limiter  *rate.Limiter

	startSender SenderStarter
	hookStarter *hook.Starter

	lastOwn  atomic.Pointer[account.Credential] // see ownCredential
	watching atomic.Bool                        // this process has a watcher
	waiters  atomic.Int32                       // how many calls of wait_for_handoff are running
}

// New returns an engine. It touches neither the disk nor the network.
func New(o Options) *Engine {
	e := &Engine{
		settings:    o.Settings,
		store:       o.Store,
		client:      o.Client,
		masker:      o.Masker,
		log:         o.Log,
		readOnly:    o.ReadOnly,
		clock:       o.Now,
		session:     randomID(12),
		limiter:     rate.NewLimiter(rate.Inf, 0),
		startSender: o.StartSender,
		keys:        account.NewKeys(o.Settings, o.Store, o.Client, o.Masker),
		hookStarter: &hook.Starter{Store: o.Store, Configured: len(o.Settings.OnEvent) > 0},
	}
	if e.clock == nil {
		e.clock = time.Now
	}
	if n := o.Settings.RateLimit; n > 0 {
		e.limiter = rate.NewLimiter(rate.Limit(n)/60, n)
	}
	return e
}

// BeginShutdown makes calls give up soon on a locked database, so that the process can end.
func (e *Engine) BeginShutdown() { e.store.BeginShutdown() }

// Close releases the database and the connections. Calls and watchers must have ended.
func (e *Engine) Close() error {
	e.BeginShutdown()
	e.client.Close()
	return e.store.Close()
}

// Mask returns text without secrets, for an adapter's own messages.
func (e *Engine) Mask(text string) string {
	e.keys.Ring() // which teaches the masker our keys
	return e.masker.Text(text)
}

func (e *Engine) now() null.Time { return null.At(e.clock()) }

func (e *Engine) asError(err error) *errcode.Error { return errcode.From(err, e.masker, e.log) }

func randomID(n int) string { return strings.ToLower(rand.Text()[:n]) }
