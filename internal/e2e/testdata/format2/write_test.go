// Package format2 wrote the files beside it. It runs only in the release's tree, with that release's binary and fake,
// and on Linux:
//
//	tree=$(mktemp -d)
//	git archive edbb728 | tar -x -C "$tree"
//	cp -r internal/e2e/testdata/format2 "$tree/internal"
//	go -C "$tree" test ./internal/format2
//
// The files are then in $tree/internal/format2. Each run gives other ids and times.
package format2

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"handoffd/fakeapi"
	"handoffd/internal/testkit/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

const (
	hook  = "on_event = ['true']\n"
	gated = hook + "[risk]\nfind_specialist = 'high'"
	last  = 28 // the number of handoffs
)

func ref(n int) string { return fmt.Sprint("h", n) }

// need returns a filing that calls every other need another problem. A secret takes the place of ***.
func need(summary string, criteria ...string) rig.Args {
	var others []string
	for n := 1; n <= last; n++ {
		others = append(others, ref(n))
	}
	return rig.Args{
		"gap_summary":         strings.ReplaceAll(summary, "***", rand.Text()+"7"),
		"acceptance_criteria": criteria,
		"domain_hint":         "api-auth",
		"deadline":            "20d",
		"project":             "/srv/shop",
		"distinct_from":       others,
	}
}

// A story is an agent and its person at work.
type story struct {
	*rig.Rig
	t     *testing.T
	agent *rig.Session
}

func (s *story) restart(config string) {
	if s.agent != nil {
		s.agent.Close()
	}
	s.Config(config)
	s.agent = s.MCP()
}

func (s *story) reach(ref string, stage fakeapi.Stage) {
	s.API.Advance(s.Text("SELECT handoff_id FROM handoffs WHERE ref = ?", ref), stage)
	s.Run("poll").OK()
}

func (s *story) check(ref string, criterion int, passed bool) {
	args := rig.Args{"handoff_id": ref, "criterion": criterion, "passed": passed, "evidence": "make smoke"}
	s.agent.Call("record_check", args).OK()
}

func (s *story) update(ref, name string, value any) {
	s.agent.Call("get_handoff", rig.Args{"handoff_id": ref}).OK()
	s.agent.Call("update_handoff", rig.Args{"handoff_id": ref, name: value}).OK()
}

func (s *story) refused(need rig.Args) {
	s.API.Inject(fakeapi.Fault{Route: fakeapi.Needs, Times: 1, Status: 400, Body: `{"error":"not now"}`})
	s.agent.Call("find_specialist", need).Fails("service_rejected")
}

func (s *story) draft(need rig.Args) (approval string) {
	return s.agent.Call("find_specialist", need).Fails("confirmation_required").Get("error.approval_id").Str
}

func TestWrite(t *testing.T) {
	s := &story{Rig: rig.New(t), t: t}
	s.API.SetMaxOpen(fakeapi.Unlimited)
	s.restart(hook)
	s.conclude()
	s.backUpAndChange()
	s.leaveOpen()
	s.leaveUnfiled()
	s.leaveWaiting()
	s.keep()
}

// conclude makes h1 to h6.
func (s *story) conclude() {
	s.agent.File(need("GET /orders returns 401 after the token is refreshed", "It returns 200", "The scope survives").
		With("notes", "replay: make smoke"))
	s.update("h1", "labels", []string{"auth", "urgent"})
	s.reach("h1", fakeapi.Delivered)
	s.check("h1", 1, true)
	s.check("h1", 2, false)
	s.reach("h1", fakeapi.Concluded)
	s.update("h1", "acknowledged", true)

	s.agent.File(need("Invoices of the customer Dupont render without totals", "Totals appear"))
	s.reach("h2", fakeapi.Delivered)
	s.check("h2", 1, true)
	s.reach("h2", fakeapi.Concluded)

	s.agent.File(need("Algolia drops synonyms during each reindexing", "Synonyms stay"))
	s.reach("h3", fakeapi.Delivered)
	s.check("h3", 1, false)
	s.reach("h3", fakeapi.Concluded)
	s.agent.Call("archive_handoff", rig.Args{"handoff_id": "h3"}).OK()

	s.agent.File(need("Twilio rejects our alphanumeric sender in Belgium", "Texts arrive"))
	s.reach("h4", fakeapi.Concluded)
	s.update("h4", "acknowledged", true)

	s.agent.File(need("Sentry source maps point at the wrong bundle", "Traces resolve"))
	s.update("h5", "no_longer_needed", true)
	s.reach("h5", fakeapi.Concluded)
	s.update("h5", "acknowledged", true)

	s.agent.File(need("Cloudflare caches the basket page for everybody", "Baskets differ"))
	s.reach("h6", fakeapi.Delivered)
	s.check("h6", 1, true)
	s.reach("h6", fakeapi.Concluded)
}

// backUpAndChange makes the backup. Then h7's check moves to its second criterion, and h2 is erased.
func (s *story) backUpAndChange() {
	const summary = "Webhook signatures mismatch behind the new proxy"
	s.refused(need(summary, "Signatures match", "Retries stop"))
	s.check("h7", 1, false)
	s.Run("backup", "backup.db").OK()
	s.agent.File(need(summary, "Retries stop", "Signatures match"))
	s.reach("h7", fakeapi.Delivered)
	s.Terminal("erase", "h2").Answer("[y/N]", "y").Wait().OK()
}

// leaveOpen makes h8 to h15.
func (s *story) leaveOpen() {
	s.agent.File(need("Zendesk answers 403 to Authorization: Bearer *** since Monday", "Tickets load"))
	s.reach("h8", fakeapi.Delivered)
	s.check("h8", 1, true)
	s.agent.File(need("Shopify stock counts drift between warehouses", "Counts agree"))
	s.reach("h9", fakeapi.Delivered)
	s.check("h9", 1, false)
	s.agent.File(need("Presigned uploads expire before large videos finish", "Videos upload"))
	s.agent.File(need("Keycloak logs everyone out at midnight", "Sessions last"))
	s.reach("h11", fakeapi.Routed)
	s.agent.File(need("Posting refunds to Xero duplicates journal lines", "One line each"))
	s.reach("h12", fakeapi.Accepted)
	s.update("h12", "acknowledged", true)
	s.agent.File(need("Colissimo labels print with a blank barcode", "Labels scan").With("deadline", "3s"))
	s.await("SELECT count(expired_at) FROM handoffs WHERE ref = 'h13'")
	s.agent.File(need("Redis evicts queued jobs under memory pressure", "Jobs stay"))
	s.update("h14", "no_longer_needed", true)
	s.API.Inject(fakeapi.Fault{Route: fakeapi.Needs, Times: 1, After: true, Cut: true})
	s.agent.Call("find_specialist", need("Qonto renewal of the consent loops for ever", "Consent renews")).
		Fails("outcome_unknown")
}

// leaveUnfiled makes h16 to h23. The draft h20 is void because h21 is the same need.
func (s *story) leaveUnfiled() {
	s.refused(need("Intercom widget blocks scrolling on tablets", "Pages scroll"))
	s.update("h16", "acknowledged", true)
	s.refused(need("Datadog monitors flap whenever pods restart", "Monitors rest"))
	s.API.SetMaxOpen(5)
	s.agent.Call("find_specialist", need("Terraform wants to replace the production bucket", "No replacement")).
		Fails("service_rejected")
	s.API.SetMaxOpen(fakeapi.Unlimited)
	s.refused(need("Figma exports lose their embedded fonts", "Fonts remain"))
	s.update("h19", "no_longer_needed", true)

	overtaken := need("Brevo marks password resets as marketing", "Resets arrive")
	s.restart(gated)
	s.draft(overtaken)
	s.restart(hook)
	s.agent.File(overtaken)

	s.restart(gated)
	denied := s.draft(need("Stripe payouts halt with Authorization: Bearer *** in the header", "Payouts run"))
	s.Terminal("deny", denied, "--reason", "use the staging key").Wait().OK()
	s.update("h22", "acknowledged", true)
	s.draft(need("Lokalise overwrites reviewed German strings", "Strings stay").With("deadline", "3s"))
	s.await("SELECT expires_at < strftime('%Y-%m-%dT%H:%M:%fZ') FROM approvals WHERE ref = 'h23'")
}

// leaveWaiting makes h24, whose sender is killed, and two pairs of drafts that are one problem each. The first pair
// waits for a person. The second differs only in its secret, and is approved where there is no key to send it with.
func (s *story) leaveWaiting() {
	s.restart(hook)
	sent := len(s.API.Posts())
	s.API.Inject(fakeapi.Fault{Route: fakeapi.Needs, Times: 1, After: true, Hold: true})
	s.agent.Go("find_specialist", need("Metabase dashboards ignore the chosen time zone", "Zones apply"))
	s.AwaitRequests(fakeapi.Needs, sent+1)
	s.agent.Kill()
	s.agent = nil
	for _, pid := range s.Senders() {
		if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
			s.t.Fatal(err)
		}
	}

	s.restart(gated)
	s.draft(need("Mailchimp audience sync times out nightly", "Sync ends"))
	s.draft(need("The newsletter's subscriber import never completes", "Import ends"))
	twice := "HubSpot refuses Authorization: Bearer *** for contacts"
	approvals := []string{s.draft(need(twice, "Contacts load")), s.draft(need(twice, "Contacts load"))}
	s.await("SELECT seq = (SELECT max(seq) FROM audit_events WHERE kind = 'approval_requested') FROM cursors " +
		"WHERE name = 'on_event'")
	s.agent.Close()
	for _, approval := range approvals {
		s.Keyless().Terminal("approve", approval).Answer("[y/N]", "y").Wait().OK()
	}
}

// keep writes the files. Each line of shown.txt has a ref, its standing and turn, and its reason in the next actions.
func (s *story) keep() {
	next := s.Run("next", "--json", "--limit", "50").OK()
	var shown strings.Builder
	for n := 1; n <= last; n++ {
		h := s.Run("show", ref(n), "--json").OK()
		reason := next.Get(`actions.#(ref=="` + ref(n) + `").reason`).Str
		fmt.Fprintln(&shown, strings.TrimSpace(fmt.Sprintln(ref(n), h.Get("standing"), h.Get("turn"), reason)))
	}
	s.Run("audit", "verify").OK()
	s.Text("PRAGMA wal_checkpoint(TRUNCATE)")

	files := map[string][]byte{"shown.txt": []byte(shown.String())}
	for _, path := range []string{
		s.DBPath(),
		filepath.Join(s.Home, "handoffd.checkpoints"),
		filepath.Join(s.UserHome, "backup.db"),
	} {
		content, err := os.ReadFile(path)
		if err != nil {
			s.t.Fatal(err)
		}
		files[filepath.Base(path)] = content
	}
	for name, content := range files {
		if err := os.WriteFile(name, content, 0o644); err != nil {
			s.t.Fatal(err)
		}
	}
}

func (s *story) await(query string) {
	rig.Eventually(s.t, query, func() bool { return s.Int(query) == 1 })
}
