package account_test

import (
	"cmp"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"handoffd/internal/account"
	"handoffd/internal/audit"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/store"
)

const noon null.Time = "2027-01-10T12:00:00.000Z"

func hoursAgo(n int) null.Time { return noon.Add(-time.Duration(n) * time.Hour) }

// A scene is one account, whose key is in an identity file.
type scene struct {
	*machine
	account string
}

func newScene(t *testing.T) *scene {
	s := &scene{machine: newMachine(t)}
	s.Identity("shop", s.Agent)
	s.setClock(hoursAgo(10))
	cred, err := s.keys.Credential(t.Context(), s.by, s.keys.Ring().Own, account.NoRequests)
	if err != nil {
		t.Fatal(err)
	}
	s.account = cred.Account
	return s
}

func (s *scene) setClock(now null.Time) { s.by.Now = func() null.Time { return now } }

func (s *scene) write(change func(*store.Tx) error) {
	s.t.Helper()
	if err := s.store.Write(change); err != nil {
		s.t.Fatal(err)
	}
}

func (s *scene) describe() (info account.Info) {
	s.t.Helper()
	s.write(func(tx *store.Tx) error {
		infos, err := s.keys.Describe(tx, s.account, noon)
		if err == nil {
			info = infos[0]
		}
		return err
	})
	return info
}

// A step is something that has happened in a scene.
type step func(*scene)

// seen adds another process's watcher, for the scene's account unless it names one.
func seen(w store.Watcher, at null.Time) step {
	return func(s *scene) {
		watchers := []store.Watcher{{Account: cmp.Or(w.Account, s.account), Daemon: w.Daemon}}
		s.write(func(tx *store.Tx) error { return tx.SetWatchers("other", watchers, at, "") })
	}
}

// need adds an open need, whose last good poll was followed by so many failures.
func need(polledAt null.Time, failures int) step {
	return func(s *scene) {
		h := &handoff.Handoff{Account: s.account, State: handoff.Pending, Origin: handoff.Filed}
		h.ID = null.Text(polledAt)
		h.CreatedAt = hoursAgo(9)
		h.SentAt = h.CreatedAt
		h.CheckedAt = polledAt
		h.PollAt = noon
		h.Failures = failures
		s.write(func(tx *store.Tx) error { return tx.Insert(h) })
	}
}

func pollFails(at null.Time) step {
	return func(s *scene) {
		s.setClock(at)
		failure := handoff.Failure{Message: "no route"}
		s.write(func(tx *store.Tx) error { return s.by.EmitAbout(tx, s.account, "", audit.PollFailing, failure) })
	}
}

func keyRefused(at null.Time) step {
	return func(s *scene) {
		s.setClock(at)
		s.API.Revoke(s.Agent)
		if _, failure := s.keys.Try(s.t.Context(), s.by, s.keys.Ring().Own); failure == nil {
			s.t.Fatal("a revoked key was accepted")
		}
	}
}

func keyAccepted(s *scene) {
	s.write(func(tx *store.Tx) error { return account.RecordAnswer(tx, s.by, s.keys.Ring().Own, "", nil) })
}

func keyRemoved(s *scene) {
	if err := os.Remove(s.keys.Ring().Own.Source); err != nil {
		s.t.Fatal(err)
	}
	s.keys.Reload()
}

func watchingHere(s *scene) { s.keys.Watch(false) }

func TestWhetherAnAccountIsWatchedAndWell(t *testing.T) {
	t.Parallel()
	daemon := seen(store.Watcher{Daemon: true}, noon)
	for _, c := range []struct {
		name     string
		steps    []step
		cause    account.Cause
		watching bool
		blind    bool
		since    null.Time
		says     string
	}{
		{
			name:     "a daemon",
			steps:    []step{daemon, need(hoursAgo(1), 0)},
			cause:    account.Healthy,
			watching: true,
			says:     "A daemon is watching",
		},
		{
			name:     "a daemon with a key that this process lacks",
			steps:    []step{daemon, keyRemoved},
			cause:    account.Healthy,
			watching: true,
			says:     "A daemon is watching",
		},
		{
			name:  "no watcher",
			steps: []step{need(hoursAgo(3), 0), need(hoursAgo(2), 0)},
			cause: account.NoDaemon,
			blind: true,
			since: hoursAgo(2),
			says:  "pass unseen since 2027-01-10 10:00 UTC. " + account.InstallFix,
		},
		{
			name:  "a daemon that has gone silent",
			steps: []step{seen(store.Watcher{Daemon: true}, noon.Add(-account.PresenceLife-time.Second))},
			cause: account.NoDaemon,
			blind: true,
			says:  account.InstallFix,
		},
		{
			name:     "only a host's server",
			steps:    []step{seen(store.Watcher{}, noon), need(hoursAgo(1), 0)},
			cause:    account.NoDaemon,
			watching: true,
			says:     "Once the host",
		},
		{
			name:     "this process, before its first tick",
			steps:    []step{watchingHere},
			cause:    account.NoDaemon,
			watching: true,
			says:     "Once the host",
		},
		{
			name:  "a daemon for another account",
			steps: []step{seen(store.Watcher{Account: "another", Daemon: true}, noon)},
			cause: account.NoKey,
			blind: true,
			says:  "A daemon is running, but has no key",
		},
		{
			name:  "no key",
			steps: []step{need(hoursAgo(2), 0), keyRemoved},
			cause: account.NoKey,
			blind: true,
			since: hoursAgo(2),
			says:  "There is no key",
		},
		{
			name:  "a refused key, with nothing open",
			steps: []step{watchingHere, keyRefused(hoursAgo(3))},
			cause: account.KeyIsRefused,
			blind: true,
			since: hoursAgo(3),
			says:  "is refused since 2027-01-10 09:00 UTC",
		},
		{
			name:  "a key that is refused again",
			steps: []step{keyRefused(hoursAgo(3)), keyRefused(hoursAgo(1))},
			cause: account.KeyIsRefused,
			blind: true,
			since: hoursAgo(3),
			says:  "is refused",
		},
		{
			name:  "a key that is refused after it was accepted again",
			steps: []step{keyRefused(hoursAgo(3)), keyAccepted, keyRefused(hoursAgo(1))},
			cause: account.KeyIsRefused,
			blind: true,
			since: hoursAgo(1),
			says:  "is refused",
		},
		{
			name:     "a key that is accepted again",
			steps:    []step{daemon, keyRefused(hoursAgo(3)), keyAccepted},
			cause:    account.Healthy,
			watching: true,
			says:     "A daemon is watching",
		},
		{
			name: "a second outage, which reaches one need after another",
			steps: []step{
				daemon,
				pollFails(hoursAgo(8)),
				need(hoursAgo(6), 2),
				need(hoursAgo(5), 1),
				pollFails(hoursAgo(4)),
				pollFails(hoursAgo(1)),
			},
			cause:    account.PollsFail,
			watching: true,
			blind:    true,
			since:    hoursAgo(4),
			says:     "has failed since 2027-01-10 08:00 UTC: no route",
		},
		{
			name:     "one need whose polls fail, beside one whose polls work",
			steps:    []step{daemon, need(hoursAgo(5), 3), pollFails(hoursAgo(4)), need(hoursAgo(1), 0)},
			cause:    account.Healthy,
			watching: true,
			says:     "A daemon is watching",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			s := newScene(t)
			for _, happen := range c.steps {
				happen(s)
			}
			h := s.describe().Health
			if h.Cause != c.cause || h.Watching != c.watching || h.Blind() != c.blind || h.Since != c.since {
				t.Errorf("got %+v", h)
			}
			if !strings.Contains(h.Message, c.says) {
				t.Errorf("%q does not say %q", h.Message, c.says)
			}
			if (h.Fix == "") != (c.cause == account.Healthy) {
				t.Errorf("the fix is %q", h.Fix)
			}
		})
	}
}

func TestAPersonHearsOfTheWorstTroubleFirst(t *testing.T) {
	t.Parallel()
	with := func(cause account.Cause, attention int) account.Info {
		return account.Info{Attention: attention, KeyRefused: cause == account.KeyIsRefused, Health: account.Health{Cause: cause}}
	}
	for _, c := range []struct {
		name     string
		accounts []account.Info
		want     []account.Cause
	}{
		{name: "no account", want: []account.Cause{account.NoKey}},
		{
			name:     "nothing needs attention",
			accounts: []account.Info{with(account.Healthy, 0), with(account.NoKey, 0), with(account.NoDaemon, 0)},
			want:     []account.Cause{account.NoKey},
		},
		{
			name:     "an idle account beside busy ones that are well",
			accounts: []account.Info{with(account.Healthy, 1), with(account.NoKey, 0), with(account.Healthy, 2)},
			want:     []account.Cause{account.Healthy},
		},
		{
			name:     "a refused key, with nothing open",
			accounts: []account.Info{with(account.NoDaemon, 1), with(account.PollsFail, 1), with(account.KeyIsRefused, 0)},
			want:     []account.Cause{account.KeyIsRefused, account.PollsFail, account.NoDaemon},
		},
	} {
		var got []account.Cause
		for _, h := range account.Healths(c.accounts) {
			got = append(got, h.Cause)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", c.name, got, c.want)
		}
	}
}
