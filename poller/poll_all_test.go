package poller_test

import (
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"handoffd/fakeapi"
	"handoffd/internal/action"
	"handoffd/internal/audit"
	"handoffd/internal/config"
	"handoffd/internal/engine"
	"handoffd/internal/mask"
	"handoffd/internal/testkit/rig"
	"handoffd/poller"
)

// newEngine returns an engine in r's home, which files nothing.
func newEngine(t *testing.T, r *rig.Rig) *engine.Engine {
	settings, err := config.Load(r.Getenv, engine.CheckRisk)
	if err != nil {
		t.Fatal(err)
	}
	settings.Timeout = time.Minute
	parts := poller.NewParts(settings, "test", mask.New(), slog.New(slog.DiscardHandler))
	t.Cleanup(func() { _ = parts.Close() })
	return engine.New(parts, nil)
}

// trackRouted makes engine watch n handoffs, which are then routed without its knowing.
func trackRouted(t *testing.T, r *rig.Rig, engine *engine.Engine, n int) {
	for range n {
		id := uuid.NewString()
		r.API.Add(r.Agent, id)
		_, failure := engine.Run(t.Context(), action.Request{
			Caller: action.Caller{Actor: "agent", Via: audit.ViaMCP},
			Name:   "get_handoff_status",
			Args:   []byte(`{"handoff_id":"` + id + `"}`),
		})
		if failure != nil {
			t.Fatal(failure)
		}
		r.API.Advance(id, fakeapi.Routed)
	}
}

func TestPollAllCountsAndStoresEachAnswer(t *testing.T) {
	const many = poller.PollsAtOnce + 3
	for _, c := range []struct {
		name             string
		handoffs, failed int
		status           int // of the failures
		events           string
	}{
		{name: "more than fit at once", handoffs: many, events: "routed|35"},
		{name: "exactly as many as fit", handoffs: poller.PollsAtOnce, events: "routed|32"},
		{name: "one fails", handoffs: 3, failed: 1, status: 503, events: "poll_failing|1 routed|2"},
		{name: "the key is refused", handoffs: 3, failed: 3, status: 401, events: "key_refused|1"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t).With("HANDOFFD_RATE_LIMIT=0")
			engine := newEngine(t, r)
			watcher := poller.New(engine.Parts, engine, poller.Options{All: true})
			trackRouted(t, r, engine, c.handoffs)
			if c.failed > 0 {
				r.API.Inject(fakeapi.Fault{Status: c.status, Times: c.failed})
			}
			pass, failure := watcher.PollAll(t.Context())
			if failure != nil {
				t.Fatal(failure)
			}
			if int(pass.Polled) != c.handoffs || int(pass.Failed) != c.failed || len(pass.Problems) != min(c.failed, 1) {
				t.Errorf("the pass is %+v", pass)
			}
			events := r.Strings(`SELECT kind, count(*) FROM audit_events
				WHERE via = 'watcher' AND actor = 'handoffd' AND action IS NULL GROUP BY kind`)
			if got := strings.Join(events, " "); got != c.events {
				t.Errorf("the watcher logged %q, want %q", got, c.events)
			}
		})
	}
}

func TestPollAllWithoutAKeySaysSo(t *testing.T) {
	engine := newEngine(t, rig.New(t).Keyless())
	watcher := poller.New(engine.Parts, engine, poller.Options{All: true})
	if _, failure := watcher.PollAll(t.Context()); failure == nil || failure.Code != "not_configured" {
		t.Errorf("got %v", failure)
	}
}
