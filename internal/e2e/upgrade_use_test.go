package e2e

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"handoffd/fakeapi"
	"handoffd/internal/config"
	"handoffd/internal/null"
	"handoffd/internal/testkit/rig"
	"handoffd/internal/testkit/testenv"
)

// format1Left is a few minutes after the last event in testdata/format1.
var format1Left = time.Date(2027, time.January, 2, 13, 20, 0, 0, time.UTC)

// format1Times are the columns that the rules compare with the clock, or with each other.
var format1Times = map[string][]string{
	"handoffs": {
		"deadline", "detected_at", "routed_at", "accepted_at", "delivered_at", "verdict_at", "created_at", "sent_at",
		"checked_at", "expired_at", "poll_at", "alarm_at", "concluded_at",
	},
	"checks":       {"at"},
	"approvals":    {"requested_at", "expires_at", "decided_at"},
	"audit_events": {"at"},
}

// format1InUse returns the first release's home as if its user had left it a moment ago: its times are moved to
// today, and its account has the rig's key and service. The log no longer verifies, which other tests cover.
func format1InUse(t *testing.T) *rig.Rig {
	t.Helper()
	r := format1Home(t).With(unwatched)
	shift := fmt.Sprintf("%+d seconds", time.Now().Unix()-format1Left.Unix())
	mustExec(t, r, "DROP TRIGGER audit_no_update")
	for table, columns := range format1Times {
		for _, column := range columns {
			mustExec(t, r, fmt.Sprintf("UPDATE %s SET %[2]s = strftime('%%Y-%%m-%%dT%%H:%%M:%%fZ', %[2]s, ?)",
				table, column), shift)
		}
	}
	mustExec(t, r, `UPDATE approvals SET args = json_set(args, '$.deadline', h.deadline) FROM handoffs h
		WHERE h.ref = approvals.ref AND action = 'find_specialist'`)
	mustExec(t, r, "UPDATE accounts SET api_url = ?, agent_id = ?", r.API.URL(), r.Agent.ID)
	mustExec(t, r, "UPDATE keys SET fingerprint = ?", config.Identity{URL: r.API.URL(), Key: r.Agent.Key}.Fingerprint())

	r.API.SetMaxOpen(fakeapi.Unlimited)
	stages := map[string]fakeapi.Stage{"h4": fakeapi.Delivered, "h5": fakeapi.Accepted, "h6": fakeapi.Routed}
	r.API.Add(r.Agent, r.Strings("SELECT handoff_id FROM handoffs WHERE ref IN ('h4', 'h5', 'h6', 'h9')")...)
	for ref, stage := range stages {
		r.API.Advance(serviceID(r, ref), stage)
	}
	return r
}

func serviceID(r *rig.Rig, ref string) string {
	return r.Text("SELECT handoff_id FROM handoffs WHERE ref = ?", ref)
}

// format1Need returns the arguments that filed one of the released needs, with another deadline.
func format1Need(summary, criterion string) rig.Args {
	return rig.Args{
		"gap_summary":         summary,
		"acceptance_criteria": []string{criterion},
		"domain_hint":         "api-auth",
		"deadline":            "3d",
	}
}

func TestEachReleasedHandoffHasItsStanding(t *testing.T) {
	t.Parallel()
	r := format1InUse(t)
	want := []string{
		"concluded nobody", "concluded agent", "concluded nobody", "verdict_due person",
		"awaiting_delivery specialist", "awaiting_acceptance specialist", "not_filed agent", "unconfirmed person",
		"overdue person", "denied agent", "held agent", "awaiting_approval person", "unconfirmed person",
		"not_filed agent",
	}
	for i, standing := range want {
		shown := r.Run("show", fmt.Sprint("h", i+1), "--json").OK()
		got := shown.Get("standing").Str + " " + shown.Get("turn").Str
		if got != standing {
			t.Errorf("h%d stands at %q, want %q: %s", i+1, got, standing, shown.Stdout)
		}
	}
	rowsAre(t, r, "SELECT unread FROM accounts", "9")

	next := r.Run("next", "--json", "--limit", "50").OK()
	for ref, reason := range map[string]string{
		"h8": "unconfirmed", "h4": "delivered", "h12": "awaiting_approval", "h9": "overdue", "h7": "not_filed",
		"h14": "not_filed", "h2": "unread",
	} {
		next.Has(`actions.#(ref=="`+ref+`").reason`, reason)
	}
}

func TestReleasedHandoffsAreFoundReportedAndShown(t *testing.T) {
	t.Parallel()
	r := format1InUse(t)
	for query, ref := range map[string]string{"orders": "h1", "smoke": "h1", "presig": "h6", "colissimo shop": "h9"} {
		r.Run("search", query, "--json").OK().Has("handoffs.#.ref", `["`+ref+`"]`)
	}
	for ref, purpose := range map[string]string{"h1": "dispute", "h4": "verdict", "h8": "search", "h9": "chase"} {
		r.Run("message", ref, "--json").OK().Has("purpose", purpose)
	}
	r.Run("report", "--json").OK().Has("totals.handoffs", 11).
		Has("totals.drafts", `{"awaiting_approval":1,"denied":1,"held":1}`).
		Has(`handoffs.#(ref=="h1").outcome`, "concluded_failed")

	u := signInToPage(t, servePage(t, r))
	u.sees(200, "", nil, "Qonto renewal")
	u.sees(200, "approvals", nil, "Mailchimp audience")
	for n := 1; n <= 14; n++ {
		u.sees(200, fmt.Sprint("handoffs/h", n), nil)
	}
}

func TestReleasedApprovalsStillDecide(t *testing.T) {
	t.Parallel()
	r := format1InUse(t)
	mustExec(t, r, "UPDATE handoffs SET sent_at = (SELECT min(sent_at) FROM handoffs) WHERE ref = 'h13'") // before the draft
	r.Config("[risk]\nfind_specialist = 'high'\nget_related = 'critical'")
	s := r.MCP()
	s.Call("find_specialist", format1Need("Stripe payouts halt on restricted permissions", "Payouts run")).
		Fails("permission_denied").Has("error.ref", "h10")
	const pending = "ap_r3tsepyuac"
	s.Call("find_specialist", format1Need("Mailchimp audience sync times out nightly", "Sync ends")).
		Fails("confirmation_required").Has("error.approval_id", pending)
	s.Call("get_related", aboutHandoff("h1")).OK() // which was granted
	s.Call("get_related", aboutHandoff("h1")).Fails("confirmation_required")

	r.Terminal("approve", pending).Answer("Approve", "y").Wait().OK()
	if len(r.API.Posts()) != 1 || serviceID(r, "h12") == "" {
		t.Errorf("h12 has the id %q after the requests %q", serviceID(r, "h12"), r.API.Posts())
	}
	r.Terminal("deny", "ap_mcoifvlg54").Wait().OK()
	s.Call("archive_handoff", aboutHandoff("h5")).Fails("permission_denied")
}

// The release did not show h13 the draft h12, so nobody has judged that pair.
func TestAReleasedDraftIsComparedWithWhatWasSentAfterIt(t *testing.T) {
	t.Parallel()
	r := format1InUse(t)
	wantWords(t, approveAtTerminal(r, "h12").Exits(1).Stdout, "possible_duplicate", "h13 (unconfirmed")
	needsSent(t, r, 0)

	again := format1Need("Mailchimp audience sync times out nightly", "Sync ends")
	r.MCP().Call("find_specialist", distinctFrom(again, "h4", "h5", "h6", "h8", "h9", "h13")).OK().Has("tracking.ref", "h12")
	needsSent(t, r, 1)
}

func TestReleasedNeedsAreNotFiledAgain(t *testing.T) {
	t.Parallel()
	r := format1InUse(t)
	s := r.MCP()
	repeat := func(ref, secret string) rig.Result {
		const query = "SELECT gap_summary, acceptance_criteria ->> 0 FROM handoffs WHERE ref = ?"
		summary, criterion, _ := strings.Cut(r.Text(query, ref), "|")
		return s.Call("find_specialist", format1Need(strings.ReplaceAll(summary, "***", secret), criterion))
	}
	repeat("h5", "").OK().Has("tracking.ref", "h5").Has("tracking.duplicate", true)
	repeat("h8", "").Fails("outcome_unknown")
	repeat("h9", "").Fails("possible_duplicate")
	repeat("h4", r.API.NewAgent().Key).OK().Has("tracking.ref", "h4").Has("tracking.duplicate", true)
	if posts := r.API.Posts(); len(posts) != 0 {
		t.Errorf("the service got %q", posts)
	}
}

func TestReleasedNewsWakesNobodyAndCanBeAcknowledged(t *testing.T) {
	t.Parallel()
	r := format1InUse(t)
	shop := workIn(t, r, "shop")
	mustExec(t, r, "UPDATE handoffs SET project = ?", shop.dir)
	waker := shop.start("wake")
	shop.reach(serviceID(r, "h5"), fakeapi.Delivered)
	awaitLines(t, []*rig.Process{waker}, wakeLine("h5", "is delivered"))

	s := r.MCP()
	s.Call("get_handoff", aboutHandoff("h2")).OK()
	s.Call("update_handoff", aboutHandoff("h2").With("acknowledged", true)).OK()
	s.Call("get_handoff", aboutHandoff("h2")).Has("unread", false).Has("turn", "nobody")
}

func TestAReleasedBackupIsRestored(t *testing.T) {
	t.Parallel()
	r := format1Home(t)
	backup := filepath.Join(t.TempDir(), "backup.db")
	copyFile(t, filepath.Join("testdata", "format1", "backup.db"), backup)
	runRestore(r, backup).OK()
	r.Run("audit", "verify", "--json").OK().Has("handoffs", 14) // with the two that came after the backup
}

func TestStockSQLiteReadsAnUpgradedFile(t *testing.T) {
	t.Parallel()
	sqlite3 := testenv.Program(t, "sqlite3")
	r := format1Home(t)
	r.Run("audit", "verify").OK()
	ask := func(query string) string {
		return r.Launch(exec.Command(sqlite3, "-readonly", r.DBPath(), query)).Wait().OK().Stdout
	}
	if got := strings.TrimSpace(ask("PRAGMA integrity_check")); got != "ok" {
		t.Errorf("the integrity check says %s", got)
	}
	for name, query := range format1Rows {
		if ask(query) == "" {
			t.Errorf("%s is empty", name)
		}
	}
	wantWords(t, ask(".schema approvals"), "done, duplicate, refused or failed")
}

// An older process can write nothing to an upgraded file, so the id that its POST brings would be lost.
func TestTheUpgradeWaitsForAnOlderVersionsFiling(t *testing.T) {
	t.Parallel()
	r := format1Home(t)
	now := null.At(time.Now())
	mustExec(t, r, "UPDATE handoffs SET sent_at = ?, alarm_at = ? WHERE ref = 'h13'", now, now.Add(time.Hour))
	wantWords(t, r.Run("accounts").Exits(1).Stderr, "an older handoffd may be filing a need", "Try again")
	if version := r.Int("SELECT max(version_id) FROM goose_db_version"); version != 1 {
		t.Fatalf("the file has format %d", version)
	}

	waiting := r.Start("accounts")
	mustExec(t, r, "UPDATE handoffs SET state = 'pending', handoff_id = ? WHERE ref = 'h13'", r.Agent.ID)
	waiting.Wait().OK()
}

func TestNeedsAreCarriedOverFromAReleasedFileTooDamagedToUpgrade(t *testing.T) {
	t.Parallel()
	r := format1Home(t)
	const query = "SELECT ref, handoff_id, gap_summary FROM handoffs WHERE ref IN ('h4', 'h5', 'h8', 'h9') ORDER BY id"
	open := r.Text(query)
	pageSize := r.Int("PRAGMA page_size")
	page := r.Int("SELECT rootpage FROM sqlite_schema WHERE name = 'search_content'")
	content := contentOf(t, r.DBPath())
	clear(content[(page-1)*pageSize : page*pageSize])
	r.WriteFile(r.DBPath(), string(content))
	wantWords(t, r.Run("accounts").Exits(1).Stderr, "damaged", "handoffd restore")

	runRestore(r, "--fresh").OK()
	if got := r.Text(query); got != open {
		t.Errorf("the open needs are\n%s\nand were\n%s", got, open)
	}
}
