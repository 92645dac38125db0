package e2e

import (
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"handoffd/fakeapi"
	"handoffd/internal/testkit/rig"
)

// wantHealth waits for a cause, and checks that get_next_actions, accounts and doctor all give its words.
func wantHealth(t *testing.T, r *rig.Rig, s *rig.Session, cause string, words ...string) rig.Result {
	t.Helper()
	var next rig.Result
	rig.Eventually(t, cause, func() bool {
		next = s.Call("get_next_actions", nil).OK()
		return next.Get("watcher.cause").Str == cause
	})
	wantWords(t, next.Get("watcher").Raw, words...)
	message := next.Get("watcher.message").Str
	rig.Eventually(t, "accounts to agree", func() bool { return strings.Contains(r.Run("accounts").Stdout, message) })
	rig.Eventually(t, "doctor to agree", func() bool { return doctorSays(r, message) })
	return next
}

// doctorSays reports whether one of doctor's findings, with its fix, reads as message does.
func doctorSays(r *rig.Rig, message string) bool {
	findings := r.Run("doctor", "--json").Get("findings").Array()
	return slices.ContainsFunc(findings, func(finding gjson.Result) bool {
		return finding.Get("message").Str+" "+finding.Get("fix").Str == message
	})
}

func TestHealthNamesAnOutageAndThenARefusedKey(t *testing.T) {
	t.Parallel()
	r := rig.New(t).With("HANDOFFD_SCHEDULE=@every 1s")
	r.Identity("scout", r.Agent)
	r = r.Keyless()
	s := r.MCP()
	s.File(rig.Need(1))
	r.Start("daemon")
	rig.Eventually(t, "health", func() bool { return s.Call("get_next_actions", nil).Get("watcher.cause").Str == "none" })

	endOutage := r.API.Inject(fakeapi.Fault{Route: fakeapi.Handoffs, Status: http.StatusServiceUnavailable})
	wantHealth(t, r, s, "polls_failing", "scout", "503", "doctor").
		Has("watcher.since", r.Text("SELECT at FROM audit_events WHERE kind = 'poll_failing'"))

	r.API.Revoke(r.Agent)
	endOutage()
	wantHealth(t, r, s, "key_refused", "scout", "login").
		Has("watcher.since", r.Text("SELECT at FROM audit_events WHERE kind = 'key_refused'"))
}

func TestHealthTellsADaemonWithoutTheKeyFromNoDaemon(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := r.MCP()
	s.File(rig.Need(1))
	s.Call("get_next_actions", nil).Has("watcher.cause", "no_daemon")

	r.Identity("stranger", r.API.NewAgent())
	r.Keyless().Start("daemon")
	health := wantHealth(t, r, s, "no_key", "login").Get("watcher").Raw
	if strings.Contains(health, "service install") || strings.Contains(health, "stranger") {
		t.Errorf("it advises a second daemon, or names another account: %s", health)
	}
}

func TestHealthSaysThatThereIsNoKeyAnywhere(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	identity := r.Identity("scout", r.Agent)
	r = r.Keyless()
	fileNeeds(r, 1)
	if err := os.Remove(identity); err != nil {
		t.Fatal(err)
	}
	health := r.Run("accounts", "--json").OK().Has("accounts.0.health.cause", "no_key").Get("accounts.0.health")
	wantWords(t, health.Raw, "no key for scout", "handoffd login")
	wantWords(t, r.Terminal("next").Wait().OK().Stdout, health.Get("message").Str)
	if !doctorSays(r, health.Get("message").Str) {
		t.Errorf("doctor does not say %s", health.Get("message"))
	}
}
