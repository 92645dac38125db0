package e2e

import (
	"fmt"
	"html"
	"slices"
	"strings"
	"testing"
	"time"

	"handoffd/fakeapi"
	"handoffd/internal/engine"
	"handoffd/internal/testkit/rig"
)

// logRows returns the text of each event that the log screen lists, oldest first.
func logRows(body string) []string {
	var rows []string
	for _, row := range strings.Split(body, "<summary ")[1:] {
		row, _, _ = strings.Cut(row, "</summary>")
		rows = append(rows, strings.Join(strings.Fields(pageMatches(row, `>([^<]+)`)), " "))
	}
	slices.Reverse(rows)
	return rows
}

// wantLogRows fails unless the screen lists and counts exactly one event with each text, in that order.
func wantLogRows(t *testing.T, body string, texts ...string) {
	t.Helper()
	rows := logRows(body)
	count := pageMatches(body, `id="count">(\d+)`)
	if !slices.EqualFunc(rows, texts, strings.Contains) || count != fmt.Sprint(len(texts)) {
		t.Errorf("the log counts %s and lists\n%s\nwant %q", count, strings.Join(rows, "\n"), texts)
	}
}

func TestLogScreenTellsWhatBecameOfAnAgentsFilings(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.MCP().File(rig.Need(1))
	r.Config("[risk]\nfind_specialist = \"high\"\n")
	agent := r.Connect(rig.Host{Name: "Zoë"})
	ask := func(n int) string {
		return agent.Call("find_specialist", rig.Need(n)).Fails("confirmation_required").Get("error.approval_id").Str
	}
	u := signInToPage(t, servePage(t, r))
	u.sees(200, "approvals/"+ask(2)+"/approve", pageForm())
	u.sees(200, "approvals/"+ask(3)+"/deny", pageForm())
	agent.Call("find_specialist", rig.Args{}).Fails("invalid_input")
	r.MCP().Call("find_specialist", rig.Args{}).Fails("invalid_input")

	body := u.sees(200, "log?actor=+ZOE", nil, "What became of the 2 filings")
	if refs := pageMatches(body, `class="title"[^>]*/(h\d)"`); refs != "h3 h2" {
		t.Errorf("the filings are %q", refs)
	}
	wantWords(t, strings.Join(logRows(body), "\n"), "approval granted h2", "need filed h2", "approval denied h3")
	wantLogRows(t, u.sees(200, "log?actor=zo%C3%8B&kind=Need+Filed", nil), "need filed h2")
	wantLogRows(t, u.sees(200, "log?actor=zoe&outcome=refused", nil, `value="refused" selected`),
		"approval denied h3", "call find_specialist invalid input Zoë")
	wantLogRows(t, u.sees(200, "log?outcome=Refused", nil), "approval denied", "invalid input", "invalid input")
	wantLogRows(t, u.sees(200, "log?outcome=failed&handoff_id=%23H2", nil), "confirmation required h2")
	wantLogRows(t, u.sees(200, "log?action=Find+Specialist&outcome=invalid-input&actor=zoe", nil), "Zoë")

	wantWords(t, r.Run("audit", "search", "--actor", "zoe", "--outcome", "refused").OK().Stdout,
		"Filings: 2", "approval_denied", "Matching events: 2")
	if n := agent.Call("get_audit_log", rig.Args{"outcome": "refused"}).OK().Get("events.#").Int(); n != 3 {
		t.Errorf("get_audit_log finds %d refusals, want 3", n)
	}
}

func TestLogScreenHidesOnlySuccessfulReads(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	agent := r.MCP()
	agent.File(rig.Need(1))
	agent.Call("get_handoff", rig.Args{"handoff_id": "h1"}).OK()
	agent.Call("get_handoff", rig.Args{"handoff_id": "h9"}).Fails("not_found")
	u := signInToPage(t, servePage(t, r))
	for _, screen := range []string{"", "?q=h1", "handoffs/h1", "approvals", "log"} {
		u.sees(200, screen, nil)
		wantLogRows(t, u.sees(200, "log?kind=call", nil, "Successful reads are hidden"),
			"call find_specialist h1", "call get_handoff not found")
	}
	wantLogRows(t, u.sees(200, "log?action=get_handoff&actor=rig", nil), "call get_handoff h1", "not found")
	u.sees(200, "log?reads=on", nil, "call <bdi>search_audit")

	// The index tells reads by their names.
	for _, c := range engine.Catalogue.Registry {
		namedAsRead := slices.Contains([]string{"get", "list", "search", "browse"}, strings.Split(c.Name, "_")[0])
		if namedAsRead && c.Effects.Changes {
			t.Errorf("%s changes something, but the log screen would hide it", c.Name)
		}
	}
}

func TestLogScreenCountsEverythingAndChartsTheNewest(t *testing.T) {
	t.Parallel()
	r := seededRig(t, 520, 10)
	r.Config("[risk]\nget_audit_log = \"high\"\nlist_handoffs = \"high\"\n")
	u := signInToPage(t, servePage(t, r))
	routed := r.Int("SELECT count(*) FROM audit_events WHERE kind = 'routed'")
	timed := r.Int("SELECT count(seconds) FROM stage_durations WHERE stage = 'pending' AND id > 20")
	if min(routed, timed) <= 200 {
		t.Fatalf("only %d routed and %d timed", routed, timed)
	}
	count := fmt.Sprintf(">%d events<", routed)
	body := u.sees(200, "log?kind=routed", nil, count, fmt.Sprintf("n=%d<", timed), "the newest 500")
	u.sees(200, "log"+html.UnescapeString(pageMatches(body, `id="older" href="(.*?)"`)), nil, count)
	u.sees(400, "log?since=soon", nil, "since must be", `value="soon"`, fmt.Sprintf("n=%d<", timed), "Verify now")
	wantWords(t, r.Run("audit", "stages").OK().Stdout, "pending", fmt.Sprint(timed))
}

func TestLogScreenSaysWhenItStoppedCounting(t *testing.T) {
	t.Parallel()
	r := seededRig(t, 1100, 10)
	signInToPage(t, servePage(t, r)).sees(200, "log?reads=on", nil, ">Over 10000 events<")
	wantWords(t, r.Run("audit", "search", "--reads").OK().Stdout, "Matching events: over 10000")
	r.Run("audit", "search", "--actor", "nobody", "--json").OK().Has("count", 0).Has("events", "[]")
}

func TestLogScreenFiltersByAccount(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.API.Advance(r.MCP().File(rig.Need(1)), fakeapi.Routed)
	r.Run("poll").OK()
	r.As(r.API.NewAgent()).MCP().File(rig.Need(2))
	u := signInToPage(t, servePage(t, r))
	wantLogRows(t, u.sees(200, "log?kind=need_filed", nil, "n=1<"), "h1", "h2")
	second := r.Strings("SELECT account FROM handoffs WHERE ref = 'h2'")[0]
	wantLogRows(t, u.sees(200, "log?kind=need_filed&account="+second, nil, "No handoff has finished a stage"), "h2")
	u.sees(404, "log?account=nobody", nil, "names no account")
}

func TestLogScreenShowsAndReadsUTCLikeTheOthers(t *testing.T) {
	t.Parallel()
	r := rig.New(t).With("TZ=Asia/Tokyo")
	r.MCP().File(rig.Need(1))
	at, err := time.Parse(time.RFC3339, r.Strings("SELECT at FROM audit_events WHERE kind = 'need_filed'")[0])
	if err != nil {
		t.Fatal(err)
	}
	minute := func(d time.Duration) string { return at.Add(d).Format("2006-01-02+15:04") }
	u := signInToPage(t, servePage(t, r))
	body := u.sees(200, "log?kind=need_filed&since="+minute(0)+"&until="+minute(time.Minute), nil, "read in UTC")
	wantLogRows(t, body, at.Format(time.DateTime)+"Z")
	u.sees(200, "handoffs/h1", nil, at.Format(time.DateTime)+"Z")
	wantLogRows(t, u.sees(200, "log?kind=need_filed&since="+minute(time.Minute), nil))
	wantLogRows(t, u.sees(200, "log?kind=need_filed&since=Yesterday", nil), "h1")
	u.sees(400, "log?until=1/2/2027", nil, "until must be")

	inTokyo := at.In(time.FixedZone("JST", 9*3600)).Format("2006-01-02 15:04")
	wantWords(t, r.Run("audit", "search", "--since", inTokyo).OK().Stdout, "need_filed")
	wantWords(t, r.Run("audit", "list", "--since", "yesterday UTC").OK().Stdout, "need_filed")
	wantWords(t, r.Run("audit", "list", "--since", "yesterday").Exits(1).Stderr, "add UTC")
}

func TestADamagedLogIsShownOnEveryPage(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	agent := r.MCP()
	agent.File(rig.Need(1))
	agent.Call("get_handoff", rig.Args{"handoff_id": "h1"}).OK()
	u := signInToPage(t, servePage(t, r))
	const warning = "failed its last verification"
	if strings.Contains(u.sees(200, "log/verify", pageForm(), "intact"), warning) {
		t.Error("an intact log has the warning")
	}

	// It is a read, which the screen would otherwise hide.
	seq := r.Int("SELECT seq FROM audit_events WHERE action = 'get_handoff'")
	triggers := r.Strings("SELECT name FROM sqlite_schema WHERE type = 'trigger' AND tbl_name = 'audit_events'")
	for _, trigger := range triggers {
		mustExec(t, r, "DROP TRIGGER "+trigger)
	}
	mustExec(t, r, fmt.Sprint("UPDATE audit_events SET duration_ms = 'slow' WHERE seq = ", seq))
	u.sees(200, "log/verify", buttonForm(u.sees(200, "log", nil), "verify"))
	link := fmt.Sprintf("log?event=%d", seq)
	for _, path := range []string{"", "approvals", "handoffs/h1", "log"} {
		u.sees(200, path, nil, warning, link)
	}
	u.sees(404, "nowhere", nil, warning)
	rows := logRows(u.sees(200, link, nil, fmt.Sprintf(`id="e%d" open`, seq)))
	wantWords(t, rows[len(rows)-1], "call get_handoff at fault")
	wantLogRows(t, u.sees(200, "log?kind=verified", nil), "verification passed", "verification failed")
	wantWords(t, r.Run("audit", "search", "--kind", "verified").OK().Stdout, "FAILED")
}

// A person reads a search, so the budget that spares a model's context does not apply.
func TestASearchOfLargeEventsIsWhole(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := r.MCP()
	const calls = 20
	var criteria []string
	for i := range 10 {
		criteria = append(criteria, fmt.Sprint("check ", i, strings.Repeat(" passes", 25)))
	}
	for range calls {
		s.Call("find_specialist", rig.Need(1).With("acceptance_criteria", criteria)).OK()
	}
	found := r.Run("audit", "search", "--action", "find_specialist", "--kind", "call", "--json").OK().Stdout
	wantWords(t, found, fmt.Sprintf(`"count":%d`, calls))
	if whole := strings.Count(found, criteria[9]); whole != calls {
		t.Errorf("%d of %d calls have their last criterion whole", whole, calls)
	}
	wantWords(t, r.Run("audit", "search", "--action", "find_specialist", "--kind", "call").OK().Stdout, fmt.Sprint("Matching events: ", calls))
}
