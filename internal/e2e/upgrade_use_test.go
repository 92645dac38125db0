package e2e

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"handoffd/fakeapi"
	"handoffd/internal/config"
	"handoffd/internal/null"
	"handoffd/internal/testkit/rig"
	"handoffd/internal/testkit/testenv"
)

// inUse returns the release's home as if its user had left it a moment ago.
func (old release) inUse(t *testing.T) *rig.Rig {
	t.Helper()
	return old.leftAt(t, time.Now())
}

// atRest is inUse with no approved draft, whose sending would be news.
func (old release) atRest(t *testing.T) *rig.Rig {
	t.Helper()
	r := old.inUse(t)
	mustExec(t, r, "UPDATE approvals SET state = 'pending' WHERE state = 'granted' AND action = 'find_specialist'")
	return r
}

// leftAt returns the release's home with its times moved, and with the rig's key and service as its account's.
// The service has each record as it was last seen. The log no longer verifies, which other tests cover.
func (old release) leftAt(t *testing.T, when time.Time) *rig.Rig {
	t.Helper()
	r := old.home(t).With(unwatched)
	const columns = `SELECT t.name, c.name FROM sqlite_schema t, pragma_table_info(t.name) c
		WHERE t.name IN ('handoffs', 'checks', 'approvals', 'audit_events')
		AND (c.name IN ('at', 'deadline') OR c.name GLOB '*_at')`
	const move = "UPDATE %s SET %[2]s = strftime('%%Y-%%m-%%dT%%H:%%M:%%fZ', %[2]s, '%+[3]d seconds');"
	var moves strings.Builder
	for _, row := range r.Strings(columns) {
		table, column, _ := strings.Cut(row, "|")
		fmt.Fprintf(&moves, move, table, column, when.Unix()-old.left.Unix())
	}
	mustExec(t, r, "BEGIN; DROP TRIGGER audit_no_update;"+moves.String()+"COMMIT")
	mustExec(t, r, `UPDATE approvals SET args = json_set(args, '$.deadline', h.deadline) FROM handoffs h
		WHERE h.ref = approvals.ref AND action = 'find_specialist'`)
	mustExec(t, r, "UPDATE accounts SET api_url = ?, agent_id = ?", r.API.URL(), r.Agent.ID)
	mustExec(t, r, "UPDATE keys SET fingerprint = ?", config.Identity{URL: r.API.URL(), Key: r.Agent.Key}.Fingerprint())
	serveStoredRecords(r)
	return r
}

func serveStoredRecords(r *rig.Rig) {
	const query = `SELECT handoff_id, status, detected_at, routed_at, accepted_at, delivered_at, verdict_at,
		specialist_id, specialist_verified_at, verdict, record_url FROM handoffs WHERE handoff_id NOTNULL`
	r.API.SetMaxOpen(fakeapi.Unlimited)
	for _, row := range r.Strings(query) {
		column := strings.Split(row, "|")
		r.API.Add(r.Agent, column[0])
		r.API.Edit(column[0], func(h *fakeapi.Handoff) {
			h.Status = column[1]
			h.DetectedAt = null.Time(column[2]).Time()
			h.RoutedAt = null.Time(column[3]).Time()
			h.AcceptedAt = null.Time(column[4]).Time()
			h.DeliveredAt = null.Time(column[5]).Time()
			h.VerdictAt = null.Time(column[6]).Time()
			h.Specialist = column[7]
			h.VerifiedAt = null.Time(column[8]).Time()
			h.Verdict = column[9]
			h.RecordURL = column[10]
		})
	}
}

func serviceID(r *rig.Rig, ref string) string {
	return r.Text("SELECT handoff_id FROM handoffs WHERE ref = ?", ref)
}

// releasedNeed returns the arguments that filed one of the released needs, with another deadline.
func releasedNeed(summary, criterion string) rig.Args {
	return rig.Args{
		"gap_summary":         summary,
		"acceptance_criteria": []string{criterion},
		"domain_hint":         "api-auth",
		"deadline":            "3d",
	}
}

func TestEachReleasedHandoffHasItsStanding(t *testing.T) {
	t.Parallel()
	r := format1.inUse(t)
	want := []string{
		"dispute_due person", "concluded agent", "concluded nobody", "verdict_due person",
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
		"h14": "not_filed", "h2": "unread", "h1": "dispute_due",
	} {
		next.Has(`actions.#(ref=="`+ref+`").reason`, reason)
	}
}

func TestReleasedHandoffsAreFoundReportedAndShown(t *testing.T) {
	t.Parallel()
	r := format1.inUse(t)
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
	r := format1.inUse(t)
	mustExec(t, r, "UPDATE handoffs SET sent_at = (SELECT min(sent_at) FROM handoffs) WHERE ref = 'h13'") // before the draft
	r.Config("[risk]\nfind_specialist = 'high'\nget_related = 'critical'")
	s := r.MCP()
	s.Call("find_specialist", releasedNeed("Stripe payouts halt on restricted permissions", "Payouts run")).
		Fails("permission_denied").Has("error.ref", "h10")
	const pending = "ap_r3tsepyuac"
	s.Call("find_specialist", releasedNeed("Mailchimp audience sync times out nightly", "Sync ends")).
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
	r := format1.inUse(t)
	wantWords(t, approveAtTerminal(r, "h12").Exits(1).Stdout, "possible_duplicate", "h13 (unconfirmed")
	needsSent(t, r, 0)

	again := releasedNeed("Mailchimp audience sync times out nightly", "Sync ends")
	r.MCP().Call("find_specialist", distinctFrom(again, "h4", "h5", "h6", "h8", "h9", "h13")).OK().Has("tracking.ref", "h12")
	needsSent(t, r, 1)
}

func TestReleasedNeedsAreNotFiledAgain(t *testing.T) {
	t.Parallel()
	r := format1.inUse(t)
	s := r.MCP()
	repeat := func(ref, secret string) rig.Result {
		const query = "SELECT gap_summary, acceptance_criteria ->> 0 FROM handoffs WHERE ref = ?"
		summary, criterion, _ := strings.Cut(r.Text(query, ref), "|")
		return s.Call("find_specialist", releasedNeed(strings.ReplaceAll(summary, "***", secret), criterion))
	}
	repeat("h5", "").OK().Has("tracking.ref", "h5").Has("tracking.duplicate", true)
	repeat("h8", "").Fails("outcome_unknown")
	repeat("h9", "").Fails("possible_duplicate")
	repeat("h4", r.API.NewAgent().Key).OK().Has("tracking.ref", "h4").Has("tracking.duplicate", true)
	if posts := r.API.Posts(); len(posts) != 0 {
		t.Errorf("the service got %q", posts)
	}
}

// standingLine words where a handoff stands as the lines of testdata/format2/shown.txt do.
func standingLine(r *rig.Rig, next rig.Output, ref string) string {
	shown := r.Run("show", ref, "--json").OK()
	reason := next.Get(`actions.#(ref=="` + ref + `").reason`)
	return strings.TrimSpace(fmt.Sprintln(ref, shown.Get("standing"), shown.Get("turn"), reason))
}

func TestHandoffsStandAsTheSecondReleaseShowedThem(t *testing.T) {
	t.Parallel()
	r := format2.inUse(t)
	changed := map[string]string{
		"h1":  "h1 dispute_due person dispute_due",
		"h3":  "h3 dispute_due nobody",               // it is archived
		"h9":  "h9 deliverable_due person delivered", // a check has failed, and nobody has handed over the work
		"h16": "h16 dropped nobody",                  // acknowledging gave it up
		"h24": "h24 unconfirmed person unconfirmed",  // its sender's time has run out since
	}
	next := r.Run("next", "--json", "--limit", "50").OK()
	for line := range strings.Lines(format2.file(t, "shown.txt")) {
		ref, _, _ := strings.Cut(line, " ")
		want := cmp.Or(changed[ref], strings.TrimSpace(line))
		if got := standingLine(r, next, ref); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	r.Run("show", "h7", "--json").OK().Has("checks.#.criterion", "[2]").Has("acceptance_criteria.1", "Signatures match")
}

// releasedSecret stands for what was masked out of a released need, which nothing has kept.
func releasedSecret() string { return rand.Text() + "7" }

func TestAReleasedDenialOfAMaskedNeedStillHolds(t *testing.T) {
	t.Parallel()
	r := format2.atRest(t)
	need := releasedNeed("Stripe payouts halt with Authorization: Bearer "+releasedSecret()+" in the header", "Payouts run")
	s := r.MCP()
	for _, args := range []rig.Args{need, need.Regardless()} {
		denial := s.Call("find_specialist", args).Fails("permission_denied").Has("error.ref", "h22")
		wantWords(t, denial.Get("error.message").Str, "use the staging key")
	}
	needsSent(t, r, 0)
}

func TestOnlyOneOfTwoReleasedDraftsForAProblemIsSent(t *testing.T) {
	t.Parallel()
	for _, order := range [][]string{{"h25", "h26"}, {"h26", "h25"}} {
		r := format2.inUse(t)
		approveAtTerminal(r, order[0]).OK()
		wantWords(t, approveAtTerminal(r, order[1]).Exits(1).Stdout, "possible_duplicate", order[0])
		needsSent(t, r, 1)
	}
}

func TestWatchersSendOneOfTwoDraftsThatWereApprovedBeforeTheUpgrade(t *testing.T) {
	t.Parallel()
	r := format2.inUse(t)
	s := r.MCP()
	r.MCP()
	rig.Eventually(t, "both approvals to be used, and the answer to come", func() bool {
		return r.Int("SELECT count(*) FROM approvals WHERE state = 'granted'") == 0 &&
			r.Int("SELECT count(handoff_id) FROM handoffs WHERE ref IN ('h27', 'h28')") > 0
	})
	rowsAre(t, r, "SELECT state FROM handoffs WHERE ref IN ('h27', 'h28') ORDER BY state", "draft", "pending")

	again := releasedNeed("HubSpot refuses Authorization: Bearer "+releasedSecret()+" for contacts", "Contacts load")
	s.Call("find_specialist", again).OK().Has("tracking.duplicate", true)
	needsSent(t, r, 1)
}

// Acknowledging gave up a need that was not sent, unless its approval was to be tried again.
func TestAReleasedApprovalThatAwaitsAnotherTryIsNotDropped(t *testing.T) {
	t.Parallel()
	r := format2.inUse(t)
	mustExec(t, r, "UPDATE handoffs SET state = 'not_sent', dismissed = 1, unread = 0 WHERE ref = 'h27'")
	r.Run("show", "h27", "--json").OK().Has("standing", "approved")
}

// One poll brought h3's delivery and its conclusion, so there was never a time to check it.
func TestAnAcknowledgedConclusionWithNoChecksStaysQuiet(t *testing.T) {
	t.Parallel()
	r := format1.inUse(t)
	mustExec(t, r, "UPDATE handoffs SET archived_at = NULL, unread = 0 WHERE ref = 'h3'")
	r.Run("show", "h3", "--json").OK().Has("standing", "concluded").Has("turn", "nobody")
}

func TestAnAcknowledgedDisputeComesBackToThePersonOnce(t *testing.T) {
	eachRelease(t, func(t *testing.T, old release) {
		r := old.inUse(t)
		rowsAre(t, r, "SELECT state, unread FROM handoffs WHERE ref = 'h1'", "concluded|0")
		disputesAre := func(want string) {
			t.Helper()
			r.Run("poll").OK()
			r.Run("next", "--json", "--limit", "50").OK().Has(`actions.#(standing=="dispute_due")#.[ref,turn]`, want)
		}
		disputesAre(`[["h1","person"]]`)
		r.Run("update", "h1", "--acknowledged").OK()
		disputesAre(`[["h1","person"]]`)

		r.Terminal("settle", "h1", "--charged", "0").Wait().OK()
		disputesAre("[]")
		next := r.Run("next", "--json", "--limit", "50").OK()
		if got := standingLine(r, next, "h1"); got != "h1 settled nobody" {
			t.Errorf("got %q", got)
		}
	})
}

// changesSince is a query for what has happened to handoffs since the release.
func (old release) changesSince() string {
	return fmt.Sprint("SELECT ref, kind FROM handoff_timeline WHERE seq > ", old.events)
}

// watchUntilDelivery has a watcher go over every handoff, and then see one delivery. The only other thing to happen is
// what the release would have noticed too: the need whose sender was killed is unconfirmed.
func (old release) watchUntilDelivery(t *testing.T, r *rig.Rig) {
	t.Helper()
	r.MCP()
	rig.Eventually(t, "the watcher's round", func() bool {
		return r.Int("SELECT count(*) FROM handoffs WHERE state = 'sending' OR poll_at <= ?", null.At(time.Now())) == 0
	})
	r.API.Advance(serviceID(r, old.accepted), fakeapi.Delivered)
	r.Run("poll").OK()
	rowsAre(t, r, old.changesSince()+" ORDER BY seq", old.sending+"|need_unconfirmed", old.accepted+"|delivered")
}

func TestReleasedNewsWakesNobodyAndCanBeAcknowledged(t *testing.T) {
	eachRelease(t, func(t *testing.T, old release) {
		r := old.atRest(t)
		shop := workIn(t, r, "shop")
		mustExec(t, r, "UPDATE handoffs SET project = ?", shop.dir)
		const unreadOr = "SELECT ref FROM handoffs WHERE unread OR ref IN (?, ?) ORDER BY id"
		unread := r.Strings(unreadOr, old.sending, old.accepted)

		waker := shop.start("wake")
		old.watchUntilDelivery(t, r)
		awaitLines(t, []*rig.Process{waker}, wakeLine(old.accepted, "is delivered"))
		rowsAre(t, r, "SELECT ref FROM handoffs WHERE unread ORDER BY id", unread...)

		s := r.MCP()
		s.Call("get_handoff", aboutHandoff("h2")).OK()
		s.Call("update_handoff", aboutHandoff("h2").With("acknowledged", true)).OK()
		s.Call("get_handoff", aboutHandoff("h2")).Has("unread", false).Has("turn", "nobody")
	})
}

// The second release ran a hook, which had heard everything. With the first, the hook is turned on now.
func TestOnEventHearsNothingOfTheUpgrade(t *testing.T) {
	eachRelease(t, func(t *testing.T, old release) {
		testenv.Program(t, "sh")
		r := old.atRest(t)
		r.Config("on_event = ['sh', '-c', 'cat >>heard']")
		old.watchUntilDelivery(t, r)

		want := []string{old.sending + " need_unconfirmed", old.accepted + " delivered"}
		var heard []string
		rig.Eventually(t, "the hook to hear of the delivery", func() bool {
			text, _ := os.ReadFile(filepath.Join(r.UserHome, "heard"))
			heard = nil
			for line := range strings.Lines(string(text)) {
				heard = append(heard, gjson.Get(line, "ref").Str+" "+gjson.Get(line, "kind").Str)
			}
			return slices.Contains(heard, want[1])
		})
		if !slices.Equal(heard, want) {
			t.Errorf("the hook heard %q, want %q", heard, want)
		}
	})
}

func TestWhatLapsedBeforeTheUpgradeIsNoNews(t *testing.T) {
	eachRelease(t, func(t *testing.T, old release) {
		r := old.leftAt(t, time.Now().AddDate(-1, 0, 0))
		r.Run("poll").OK()
		const notOpen = " AND ref IN (SELECT ref FROM handoffs WHERE state IN ('draft', 'not_sent', 'rejected', 'concluded'))"
		rowsAre(t, r, old.changesSince()+notOpen)
		rowsAre(t, r, old.changesSince()+" AND kind GLOB 'approval_*'")
		rowsAre(t, r, old.changesSince()+" AND kind = 'need_unconfirmed'", old.sending+"|need_unconfirmed")
		needsSent(t, r, 0)
	})
}
