package engine_test

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"handoffd/fakeapi"
	"handoffd/internal/action"
	"handoffd/internal/audit"
	"handoffd/internal/config"
	"handoffd/internal/testkit/rig"
	"handoffd/internal/testkit/testenv"
)

func serviceID(n int) string { return fmt.Sprintf("00000000-0000-4000-8000-%012d", n) }

// expectFiling makes the next POST create serviceID(n) at the simulated time, which the fake would refuse.
func (s *sim) expectFiling(n int) {
	s.API.Add(s.Agent, serviceID(n))
	s.API.Edit(serviceID(n), func(h *fakeapi.Handoff) { h.DetectedAt = s.now() })
	s.API.Inject(fakeapi.Fault{Route: fakeapi.Needs, Times: 1, Status: 201, Body: fmt.Sprintf(
		`{"handoff_id":%q,"status":"pending","detected_at":%q}`, serviceID(n), s.stamp())})
}

func (s *sim) fileAs(actor, folder string, need rig.Args) gjson.Result {
	return s.callAs(action.Caller{Via: audit.ViaMCP, Actor: actor, Place: config.Place{Project: folder}}, "find_specialist", need)
}

func knownNeed(summary, deadline string, criteria ...string) rig.Args {
	return rig.Args{"gap_summary": summary, "acceptance_criteria": criteria, "deadline": deadline}.Distinct()
}

// newYear plays a known history, from 22:00 on 31 December 2025 to 16:00 the next day:
//
//	h1  filed in December; delivered, acknowledged, passed and concluded
//	h2  held a secret; not sent, rejected, then filed; completed with no times, after a failed check that does not count
//	h3  unconfirmed, and overdue
//	h4  the same need again, approved by a person; routed, and overdue
//	h5  filed by an account that was then merged; delivered late
//	h6  concluded, then erased
//
// Nothing watches from 08:00 to 16:00.
func newYear(t *testing.T) *sim {
	s := newSim(t, "HANDOFFD_SCHEDULE=@every 1h")
	jan1 := func(hour float64) time.Time {
		return time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(hour * float64(time.Hour)))
	}
	until := func(hour float64) { s.pass(jan1(hour).Sub(s.now()), time.Hour) }
	edit := func(n int, change func(*fakeapi.Handoff)) { s.API.Edit(serviceID(n), change) }
	ok := func(result gjson.Result) { t.Helper(); s.has(result, "error", "") }
	check := func(ref string, criterion int, passed bool) {
		ok(s.call("record_check", rig.Args{"handoff_id": ref, "criterion": criterion, "passed": passed}))
	}
	s.clock.Store(jan1(-2).UnixMilli())
	s.expectFiling(1)
	ok(s.fileAs("claude", "shop", knownNeed("GET /orders returns 401", "48h", "200", "fast")))

	until(0)
	secret := knownNeed("=Uploads fail with Authorization: Bearer "+rand.Text(), "48h", "stored")
	s.API.Close()
	s.has(s.fileAs("claude", "shop", secret), "error.state", "not_sent")
	if err := s.API.Reopen(); err != nil {
		t.Fatal(err)
	}
	s.API.Inject(fakeapi.Fault{Route: fakeapi.Needs, Times: 1, Status: 400, Body: `{"error":"no"}`})
	s.has(s.fileAs("claude", "shop", secret), "error.state", "rejected")
	s.expectFiling(2)
	ok(s.fileAs("claude", "shop", secret))
	twice := knownNeed("The invoice PDF is blank", "6h", "has text")
	s.API.Inject(fakeapi.Fault{Route: fakeapi.Needs, Times: 1, Status: 500})
	s.has(s.fileAs("cursor", "billing", twice), "error.state", "unconfirmed")

	until(1)
	s.has(s.fileAs("cursor", "billing", twice), "error.code", "outcome_unknown")
	approval := s.fileAs("cursor", "billing", twice.With("allow_duplicate", true)).Get("error.approval_id").Str
	s.expectFiling(4)
	ok(s.person("approve", rig.Args{"approval_id": approval}))
	s.expectFiling(5)
	ok(s.beside(s.As(s.API.NewAgent())).fileAs("codex", "depot", knownNeed("Webhooks arrive out of order", "3h", "sorted")))
	ok(s.person("merge_accounts", rig.Args{
		"from": s.Text("SELECT account FROM handoffs WHERE ref = 'h5'"), "into": s.Text("SELECT account FROM handoffs WHERE ref = 'h1'"),
	}))
	s.expectFiling(6)
	ok(s.fileAs("claude", "shop", knownNeed("A customer's name breaks search", "48h", "found")))
	edit(1, func(h *fakeapi.Handoff) { h.RoutedAt, h.AcceptedAt, h.DeliveredAt = jan1(-1), jan1(0), jan1(1.5) })
	ok(s.call("update_handoff", rig.Args{"handoff_id": "h3", "acknowledged": true}))

	until(3)
	ok(s.status("h1"))
	ok(s.call("update_handoff", rig.Args{"handoff_id": "h1", "acknowledged": true}))
	check("h1", 1, false)
	check("h1", 1, true)
	check("h1", 2, true)
	check("h2", 1, false)
	edit(1, func(h *fakeapi.Handoff) { h.VerdictAt, h.RecordURL = jan1(3.5), "https://records.example/1" })

	until(7)
	edit(2, func(h *fakeapi.Handoff) { h.Status = "completed" })
	edit(4, func(h *fakeapi.Handoff) { h.RoutedAt = jan1(7) })
	edit(5, func(h *fakeapi.Handoff) { h.RoutedAt, h.AcceptedAt, h.DeliveredAt = jan1(3), jan1(6), jan1(7.25) })
	edit(6, func(h *fakeapi.Handoff) {
		h.RoutedAt, h.AcceptedAt, h.VerdictAt, h.Verdict = jan1(5), jan1(4), jan1(7.5), "It finds the name."
	})
	until(8)
	ok(s.person("erase", rig.Args{"handoff_id": "h6"}))
	s.after(8 * time.Hour)
	return s
}

// shell runs a query in the stock sqlite3, with the first account as A and this year's dates shortened.
func (s *sim) shell(query string) string {
	s.t.Helper()
	cmd := exec.Command(testenv.Program(s.t, "sqlite3"), "-init", os.DevNull, "-batch", "-readonly", s.DBPath())
	cmd.Stdin = strings.NewReader(query)
	out, err := cmd.CombinedOutput()
	if err != nil {
		s.t.Fatalf("%s: %v: %s", query, err, out)
	}
	return strings.TrimSpace(strings.NewReplacer(s.Text("SELECT account FROM handoffs WHERE ref = 'h1'"), "A",
		"2026-01-01T", "", ":00.000Z", "", "00000000-0000-4000-8000-00000000000", "id", "\r\n", "\n").Replace(string(out)))
}

func (s *sim) prints(query, want string) {
	s.t.Helper()
	if got, want := s.shell(query), strings.TrimSpace(strings.ReplaceAll(want, "\t", "")); got != want {
		s.t.Errorf("%s\ngot:\n%s\nwant:\n%s", query, got, want)
	}
}

func TestCookbookAnswersItsQuestions(t *testing.T) {
	t.Parallel()
	doc, err := os.ReadFile("../../docs/sql.md")
	if err != nil {
		t.Fatal(err)
	}
	queries := regexp.MustCompile("(?s)```sql(.*?)```").FindAllStringSubmatch(string(doc), -1)
	answers := []string{
		`claude|A||h6|01:00|filed|(erased)
		claude|A|shop|h2|00:00|rejected|{"gap_summary":"=Uploads fail with Authorization: Bearer ***","acceptance_criteria":["stored"],"deadline":"2026-01-03T00:00"}
		claude|A|shop|h2|00:00|filed|{"gap_summary":"=Uploads fail with Authorization: Bearer ***","acceptance_criteria":["stored"],"deadline":"2026-01-03T00:00"}
		codex|A|depot|h5|01:00|filed|{"gap_summary":"Webhooks arrive out of order","acceptance_criteria":["sorted"],"deadline":"04:00"}
		cursor|A|billing|h3|00:00|unconfirmed|{"gap_summary":"The invoice PDF is blank","acceptance_criteria":["has text"],"deadline":"06:00"}
		cursor|A|billing|h4|01:00|filed|{"gap_summary":"The invoice PDF is blank","acceptance_criteria":["has text"],"deadline":"07:00"}`,

		`h1|filed|claude|medium|(no approval)||
		h2|not_sent|claude|medium|(no approval)||
		h2|rejected|claude|medium|(no approval)||
		h2|filed|claude|medium|(no approval)||
		h3|unconfirmed|cursor|medium|(no approval)||
		h4|filed|cursor|high|person|cli|01:00
		h5|filed|codex|medium|(no approval)||
		h6|filed|claude|medium|(no approval)||`,

		`cursor|find_specialist|outcome_unknown|2|01:00
		cursor|find_specialist|confirmation_required|1|01:00
		claude|find_specialist|service_rejected|1|00:00
		claude|find_specialist|service_unavailable|1|00:00`,

		`h1|03:30|1
		h6|07:30|
		h2|08:00|0`,

		`pending|4|3.0|6.0|0|1
		routed|2|2.0|3.0|1|2
		accepted|2|1.4|1.5|0|2
		delivered|1|2.0|2.0|1|2`,

		`h3|overdue|06:00|
		h4|overdue|07:00|
		h5|waiting for our verdict|04:00|07:15`,

		`h3|unconfirmed|00:00|2|The invoice PDF is blank
		h4|filed|01:00|2|The invoice PDF is blank`,

		strings.Repeat(`00:00|claude|find_specialist|h2|["gap_summary"]`+"\n", 3),
		`h1|https://records.example/1|GET /orders returns 401`,

		`h1|01:30|30.0|90.0
		h5|07:15|45.0|`,

		`08:00|16:00|2`,
		`h4|routed|16:00
		h5|delivered|16:00`,

		`2025-12|EUR|1|99.0
		2026-01|EUR|1|49.5`,
	}
	if len(queries) != len(answers) {
		t.Fatalf("the page has %d queries, and there are %d answers", len(queries), len(answers))
	}
	s := newYear(t)
	for ref, charged := range map[string]string{"h1": "99", "h6": "49,50"} {
		s.has(s.person("settle", rig.Args{"handoff_id": ref, "charged": charged}), "error", "")
	}
	on := func(query int, now string) string { return strings.ReplaceAll(queries[query][1], "'now'", "'"+now+"'") }
	for i, want := range answers {
		s.prints(on(i, "2026-01-15"), want)
	}
	s.prints(on(3, "2025-12-31"), "")
	s.prints(on(5, "2026-01-01"), "")
	s.prints(on(5, "2026-01-01 02:00"), "h1|waiting for our verdict|2026-01-02T22:00|01:30")
	s.prints(on(5, "2026-01-01 05:00"), "h5|overdue|04:00|07:15")
	s.prints(on(11, "2026-01-01 16:30"), "")
}
