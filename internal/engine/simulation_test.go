package engine_test

import (
	"context"
	"log/slog"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"handoffd/fakeapi"
	"handoffd/internal/action"
	"handoffd/internal/audit"
	"handoffd/internal/config"
	"handoffd/internal/engine"
	"handoffd/internal/filing"
	"handoffd/internal/mask"
	"handoffd/internal/null"
	"handoffd/internal/rawjson"
	"handoffd/internal/testkit/rig"
	"handoffd/poller"
	"handoffd/store"
)

const day = 24 * time.Hour

// A sim is one handoffd process, run inside the test with a clock that moves only on command.
type sim struct {
	*rig.Rig
	t       testing.TB
	clock   *atomic.Int64
	store   *store.Store
	engine  *engine.Engine
	watcher *poller.Watcher
	ctx     context.Context
	cancel  context.CancelFunc
}

func newSim(t testing.TB, settings ...string) *sim {
	s := &sim{Rig: rig.New(t).With("HANDOFFD_TIMEOUT=40s").With(settings...), t: t, clock: new(atomic.Int64)}
	s.API.SetMaxOpen(fakeapi.Unlimited)
	s.clock.Store(time.Now().Unix() * 1000)
	return s.another()
}

// another starts one more process on the same home and clock.
func (s *sim) another() *sim { return s.beside(s.Rig) }

// beside is another, with r's environment.
func (s *sim) beside(r *rig.Rig) *sim {
	p := &sim{Rig: r, t: s.t, clock: s.clock}
	settings, err := config.Load(r.Getenv, engine.CheckRisk)
	if err != nil {
		s.t.Fatal(err)
	}
	masker := mask.New()
	parts := poller.NewParts(settings, "test", masker, slog.New(slog.DiscardHandler))
	parts.Clock = p.now
	p.store = parts.Store
	p.engine = engine.New(parts, p.startSender)
	p.watcher = poller.New(parts, p.engine, poller.Options{All: true})
	p.ctx, p.cancel = context.WithCancel(context.Background())
	s.t.Cleanup(p.stop)
	return p
}

// startSender runs a sender inside the test, on the process's own store and clock, so that it crashes with it.
func (s *sim) startSender(context.Context, string) (*filing.Link, error) {
	fromCaller, toSender, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	fromSender, toCaller, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	go func() {
		link := filing.NewLink(fromCaller, toCaller)
		defer link.Close()
		s.sender().Run(s.ctx, link)
	}()
	return filing.NewLink(fromSender, toSender), nil
}

func (s *sim) sender() filing.Sender {
	o := s.engine
	return filing.Sender{Store: o.Store, Client: o.Client, Masker: o.Masker, Schedule: o.Settings.Schedule, Now: o.Clock}
}

func (s *sim) stop() {
	s.cancel()
	s.watcher.Stop()
	_ = s.engine.Close()
}

func (s *sim) now() time.Time       { return time.UnixMilli(s.clock.Load()) }
func (s *sim) stamp() string        { return string(null.At(s.now())) }
func (s *sim) jump(d time.Duration) { s.clock.Add(d.Milliseconds()) }

// start ticks, without waiting for the polls.
func (s *sim) start() {
	s.t.Helper()
	if err := s.watcher.Tick(s.ctx); err != nil {
		s.t.Fatal(err)
	}
}

// after moves the clock and does all that is then due.
func (s *sim) after(d time.Duration) {
	s.t.Helper()
	s.jump(d)
	s.start()
	s.watcher.Wait()
}

// pass lets total go by, a step at a time, and returns how many polls that took.
func (s *sim) pass(total, step time.Duration) int {
	s.t.Helper()
	before := s.polls()
	for range total / step {
		s.after(step)
	}
	return s.polls() - before
}

func (s *sim) polls() int { return s.API.Count(fakeapi.Match{Route: fakeapi.Handoffs}) }

// callAs returns a call's result, or its error, as JSON.
func (s *sim) callAs(caller action.Caller, name string, args any) gjson.Result {
	raw, _ := rawjson.Marshal(args)
	result, failure := s.engine.Run(s.ctx, action.Request{Caller: caller, Name: name, Args: raw})
	if failure != nil {
		return gjson.ParseBytes(failure.JSON())
	}
	text, _ := result.JSON()
	return gjson.ParseBytes(text)
}

func (s *sim) call(name string, args any) gjson.Result {
	return s.callAs(action.Caller{Via: audit.ViaMCP, Actor: "agent"}, name, args)
}

func (s *sim) person(name string, args any) gjson.Result {
	return s.callAs(action.Caller{Via: audit.ViaCLI, Actor: "person", Person: true}, name, args)
}

// file files need n with a span for its deadline, and returns its id. It is another problem than any that is open.
func (s *sim) file(n int, span string) string {
	s.t.Helper()
	need := rig.Need(n).With("deadline", span).With("allow_duplicate", true)
	return s.has(s.call("find_specialist", need), "error", "").Get("handoff_id").Str
}

func (s *sim) status(id string) gjson.Result {
	return s.call("get_handoff_status", rig.Args{"handoff_id": id})
}

func (s *sim) has(result gjson.Result, path, want string) gjson.Result {
	s.t.Helper()
	if got := result.Get(path).String(); got != want {
		s.t.Fatalf("%s is %q, want %q, in %s", path, got, want, result)
	}
	return result
}

// history fails the test unless these are the kinds of ref's events, apart from calls and its filing.
func (s *sim) history(ref, want string) {
	s.t.Helper()
	kinds := s.Strings("SELECT kind FROM audit_events WHERE ref = ? AND kind NOT IN ('call', 'need_sending', 'need_filed') ORDER BY seq", ref)
	if got := strings.Join(kinds, " "); got != want {
		s.t.Fatalf("the events of %s are %q, want %q", ref, got, want)
	}
}

func (s *sim) row(ref, columns, want string) {
	s.t.Helper()
	if got := s.Text("SELECT "+columns+" FROM handoffs WHERE ref = ?", ref); got != want {
		s.t.Fatalf("%s of %s: %q, want %q", columns, ref, got, want)
	}
}

func (s *sim) between(what string, got, least, most int) {
	s.t.Helper()
	if got < least || got > most {
		s.t.Fatalf("%s: %d, want %d to %d", what, got, least, most)
	}
}
