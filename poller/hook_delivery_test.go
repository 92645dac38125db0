package poller

import (
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"handoffd/internal/audit"
	"handoffd/internal/ledger"
	"handoffd/internal/null"
	"handoffd/store"
)

// A fixture is a real store, with a clock that moves only on command.
type fixture struct {
	t        *testing.T
	store    *store.Store
	elapsed  atomic.Int64
	received []audit.Kind
	failure  error // what the receiver answers
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	f := &fixture{t: t, store: store.New(filepath.Join(t.TempDir(), "handoffd.db"))}
	t.Cleanup(func() { _ = f.store.Close() })
	return f
}

func (f *fixture) clock() time.Time { return time.Unix(1_800_000_000, f.elapsed.Load()) }

func (f *fixture) now() null.Time { return null.At(f.clock()) }

func (f *fixture) jump(d time.Duration) { f.elapsed.Add(int64(d)) }

func (f *fixture) check(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) log(kinds ...audit.Kind) {
	author := ledger.Author{Actor: "test", Via: audit.ViaWatcher, Now: f.now}
	for _, kind := range kinds {
		f.check(f.store.Write(func(tx *store.Tx) error { return author.Emit(tx, kind, nil) }))
	}
}

// startProcess does what a new process does with on_event set or not.
func (f *fixture) startProcess(configured bool) *HookStarter {
	starter := &HookStarter{Store: f.store, Configured: configured}
	f.check(starter.Start())
	return starter
}

func (f *fixture) consumer(session string, durable bool) *Consumer {
	process := &Parts{Store: f.store, Session: session, Clock: f.clock, Log: slog.New(slog.DiscardHandler)}
	receive := func(_ context.Context, news News) error {
		f.received = append(f.received, news.Kind)
		return f.failure
	}
	if !durable {
		return &Consumer{Name: "desktop", process: process, audience: audit.Desktop, receive: receive}
	}
	return &Consumer{Name: onEvent, process: process, audience: audit.Hook, receive: receive, durable: true}
}

// delivers fails the test unless one Deliver gives the receiver exactly these.
func (f *fixture) delivers(c *Consumer, want ...audit.Kind) {
	f.t.Helper()
	f.received = nil
	f.check(c.Deliver(f.t.Context()))
	if !slices.Equal(f.received, want) {
		f.t.Fatalf("delivered %v, want %v", f.received, want)
	}
}

func (f *fixture) status() (status HookStatus) {
	f.check(f.store.Read(func(tx *store.Tx) (err error) {
		status, err = ReadHookStatus(tx)
		return err
	}))
	return status
}

func TestHookGetsTheNewsSinceItWasLastTurnedOn(t *testing.T) {
	stages := []audit.Kind{audit.Routed, audit.Accepted, audit.Delivered}
	for _, c := range []struct {
		name       string
		configured []bool // in the process that logs each stage
		want       []audit.Kind
	}{
		{name: "always on", configured: []bool{true, true, true}, want: stages},
		{name: "turned on late", configured: []bool{false, true, true}, want: stages[1:]},
		{name: "off in between", configured: []bool{true, false, true}, want: stages[2:]},
		{name: "turned off", configured: []bool{true, true, false}},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := newFixture(t)
			for i, configured := range c.configured {
				f.startProcess(configured)
				f.log(audit.Call, stages[i], audit.CheckRecorded)
			}
			f.delivers(f.consumer("first", true), c.want...)
			f.delivers(f.consumer("second", true))
		})
	}
}

func TestOldSettingsDoNotTurnTheHookOff(t *testing.T) {
	f := newFixture(t)
	old := f.startProcess(false)
	f.startProcess(true)
	f.log(audit.Routed)
	f.check(old.Start())
	f.delivers(f.consumer("one", true), audit.Routed)
}

func TestFailingHookIsRetriedInOrderAfterABackoff(t *testing.T) {
	f := newFixture(t)
	f.startProcess(true)
	f.log(audit.Routed, audit.Accepted)
	want := HookStatus{Failures: 3, LastError: "exit status 7", WaitingSince: f.now()}
	c := f.consumer("one", true)
	f.failure = errors.New("exit status 7")
	for _, wait := range []time.Duration{2 * time.Second, 4 * time.Second, 8 * time.Second} {
		f.delivers(c, audit.Routed)
		f.jump(wait - time.Millisecond)
		f.delivers(c)
		f.jump(2 * time.Millisecond)
	}
	got := f.status()
	if got != want || got.Late(f.now()) || !got.Late(f.now().Add(hookTimeLimit)) {
		t.Errorf("at %s the status is %+v, want %+v", f.now(), got, want)
	}
	f.failure = nil
	f.delivers(c, audit.Routed, audit.Accepted)
	if got := f.status(); got != (HookStatus{}) || got.Late(f.now()) {
		t.Errorf("once mended, the status is %+v", got)
	}
}

func TestDesktopGetsNoOldNewsAndNoRetry(t *testing.T) {
	f := newFixture(t)
	f.log(audit.SlotFree)
	c := f.consumer("one", false)
	if c.Due(1) {
		t.Error("news from before the process is due")
	}
	f.log(audit.Accepted, audit.Delivered, audit.Concluded)
	if !c.Due(4) {
		t.Error("fresh news is not due")
	}
	f.failure = errors.New("no desktop")
	f.delivers(c, audit.Delivered)
	if !c.Due(4) {
		t.Error("the news after a failure is not due at the next tick")
	}
	f.delivers(c, audit.Concluded)
	f.jump(time.Hour)
	f.delivers(c)
}

func TestStalledProcessLosesItsLeaseAndCannotTakeTheCursorBack(t *testing.T) {
	f := newFixture(t)
	f.startProcess(true)
	f.log(audit.Routed, audit.Accepted)
	stalled := f.consumer("stalled", true)
	other := f.consumer("other", true)
	runs := 0
	stalled.receive = func(context.Context, News) error {
		runs++
		f.delivers(other)
		f.jump(store.LeaseLife + time.Second)
		f.delivers(other, audit.Routed, audit.Accepted)
		return nil
	}
	f.check(stalled.Deliver(t.Context()))
	if runs != 1 {
		t.Errorf("the stalled process ran the hook %d times", runs)
	}
	f.delivers(f.consumer("later", true))
}

func TestShutdownIsNotTheHooksFailure(t *testing.T) {
	f := newFixture(t)
	f.startProcess(true)
	f.log(audit.Routed)
	ctx, cancel := context.WithCancel(t.Context())
	ending := f.consumer("ending", true)
	ending.receive = func(context.Context, News) error {
		cancel()
		return ctx.Err()
	}
	f.check(ending.Deliver(ctx))
	f.delivers(f.consumer("next", true), audit.Routed)
}
