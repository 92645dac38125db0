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

// refusedOnce returns a home with nothing open. The service has refused its saved key, and would now accept it.
func refusedOnce(t *testing.T) *rig.Rig {
	t.Parallel()
	r := rig.New(t)
	r.Identity("scout", r.Agent)
	r = r.Keyless()
	fileNeeds(r, 1)
	r.API.Advance(r.API.Handoffs()[0].ID, fakeapi.Concluded)
	r.Run("poll").OK()
	r.Run("archive", "h1").OK()
	r.API.Inject(fakeapi.Fault{Status: http.StatusUnauthorized, Times: 1})
	r.Run("proposals", "--refresh", "--json").Has("error.code", "unauthorized")
	return r
}

func TestEveryScreenShowsARefusedKeyWithNothingOpen(t *testing.T) {
	r := refusedOnce(t)
	health := r.MCP().Call("get_next_actions", nil).Has("actions", "[]").
		Has("watcher.cause", "key_refused").Has("watcher.watching", false)
	message := health.Get("watcher.message").Str
	wantWords(t, r.Run("accounts").OK().Stdout, message)

	u := signInToPage(t, servePage(t, r))
	for _, screen := range []string{"", "?q=h1", "handoffs/h1", "approvals", "report", "log"} {
		body := u.sees(200, screen, nil)
		wantWords(t, pageText(body), withoutCodeMarks(message))
		pageLacks(t, body, ">watching", "Nothing needs you")
	}
}

func TestNextTellsAPersonOfARefusedKeyWithNothingOpen(t *testing.T) {
	r := refusedOnce(t)
	wantWords(t, r.Terminal("next").Wait().OK().Stdout, "The key of scout is refused")
}

func TestThePageDoesNotClaimToWatchWithAKeyThatItWillNotUse(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Identity("scout", r.Agent)
	r = r.Keyless()
	fileNeeds(r, 1)
	server := r.With("CONNEXAGENTS_API_URL=" + rig.New(t).API.URL()).Terminal("web") // the key is another service's
	u := signInToPage(t, pageLink(t, server))
	pageLacks(t, u.sees(200, "", nil, "There is no key for scout"), ">watching", "Nothing needs you")
}

func TestDoctorClearsARefusalAndNeverSaysBoth(t *testing.T) {
	r := refusedOnce(t)
	accepted := r.Run("doctor").OK().Stdout
	if !strings.Contains(accepted, "is accepted") || strings.Contains(accepted, "refused") {
		t.Errorf("of a key that works, doctor says:\n%s", accepted)
	}
	r.Run("accounts", "--json").OK().Has("accounts.0.key_refused", false)

	r.API.Revoke(r.Agent)
	refused := r.Run("doctor").Exits(1).Stdout
	if !strings.Contains(refused, "is refused") || strings.Contains(refused, "accepted") {
		t.Errorf("of a revoked key, doctor says:\n%s", refused)
	}
	r.Run("accounts", "--json").OK().Has("accounts.0.key_refused", true)
}

func TestAnyAnswerThatAcceptsAKeyClearsItsRefusal(t *testing.T) {
	t.Parallel()
	for name, command := range map[string][]string{
		"proposals": {"proposals", "--refresh"},
		"a status":  {"status", "h1", "--refresh"},
		"a filing":  fileCommandAbout(cartsProblem),
	} {
		t.Run(name, func(t *testing.T) {
			r := refusedOnce(t)
			r.Run(command...).OK()
			r.Run("accounts", "--json").OK().Has("accounts.0.key_refused", false)
			rowsAre(t, r, "SELECT kind FROM audit_events WHERE kind GLOB 'key_[ra]*ed' ORDER BY seq", "key_refused", "key_accepted")
		})
	}
}

func TestARefusedKeyIsTriedAgainWithNothingOpen(t *testing.T) {
	r := refusedOnce(t)
	r.Start("daemon")
	mustExec(t, r, "UPDATE keys SET paused_until = '2020-01-01T00:00:00.000Z'") // as if the pause were over
	awaitKind(t, r, "key_accepted")
	rig.Eventually(t, "health", func() bool { return r.Run("accounts", "--json").Get("accounts.0.health.cause").Str == "none" })
}

func TestAnOutageKeepsItsStartUntilAPollWorks(t *testing.T) {
	t.Parallel()
	r := rig.New(t).With(unwatched)
	s := r.MCP()
	outage := fakeapi.Fault{Route: fakeapi.Handoffs, Status: http.StatusServiceUnavailable}
	const starts = "SELECT at FROM audit_events WHERE kind = 'poll_failing' ORDER BY seq"
	endOutage := r.API.Inject(outage)
	for n := range 3 { // filings work, and each new need begins to fail later
		s.File(rig.Need(n))
		r.Run("poll").Exits(1)
		s.Call("get_next_actions", nil).Has("watcher.cause", "polls_failing").Has("watcher.since", r.Strings(starts)[0])
	}

	endOutage()
	r.Run("poll").OK()
	s.Call("get_next_actions", nil).Has("watcher.cause", "no_daemon")
	earlier := len(r.Strings(starts))
	r.API.Inject(outage)
	r.Run("poll").Exits(1)
	s.Call("get_next_actions", nil).Has("watcher.since", r.Strings(starts)[earlier])
}
