package e2e

import (
	"fmt"
	"html"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"handoffd/fakeapi"
	"handoffd/internal/engine"
	"handoffd/internal/testkit/rig"
	"handoffd/internal/testkit/testenv"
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
	count := pageMatches(body, `id="count">Events: (\d+)`)
	if !slices.EqualFunc(rows, texts, strings.Contains) || count != fmt.Sprint(len(texts)) {
		t.Errorf("the log counts %s and lists\n%s\nwant %q", count, strings.Join(rows, "\n"), texts)
	}
}

// logSeqs returns the seq of each event that the log screen lists, newest first.
func logSeqs(body string) string { return pageMatches(body, `<details id="e(\d+)"`) }

// wantSameEvents fails unless the page, the command and sqlite3 select the same events, and some.
// The filter has names and values in turn.
func wantSameEvents(t *testing.T, r *rig.Rig, u pageUser, where string, filter ...string) {
	t.Helper()
	query := "SELECT seq FROM audit_events WHERE " + where + " ORDER BY seq DESC"
	shell := exec.Command(testenv.Program(t, "sqlite3"), "-readonly", "-cmd", ".timeout 30000", r.DBPath(), query)
	shell.Env = r.Env()
	want := strings.Fields(r.Launch(shell).Wait().OK().Stdout)
	if len(want) == 0 {
		t.Fatalf("no event has %s", where)
	}

	body := u.sees(200, "log?reads=on&"+pageForm(filter...).Encode(), nil, fmt.Sprintf(">Events: %d<", len(want)))
	if got := logSeqs(body); got != strings.Join(want, " ") {
		t.Errorf("for %q the page lists %s, want %s", filter, got, want)
	}
	command := []string{"audit", "list", "--json", "--count", "--limit", "50"}
	for pair := range slices.Chunk(filter, 2) {
		command = append(command, "--"+pair[0], pair[1])
	}
	r.Run(command...).OK().Has("events.#.seq", "["+strings.Join(want, ",")+"]").Has("count", len(want))
}

func TestALogFilterMeansWhatItMeansInSQL(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.MCP().File(rig.Need(1))
	r.Config("[risk]\nfind_specialist = \"high\"\n")
	agent := r.Connect(rig.Host{Name: "Zoë"})
	u := signInToPage(t, servePage(t, r))
	u.sees(200, "approvals/"+askToFile(agent, rig.Need(2))+"/approve", pageForm())
	u.sees(200, "approvals/"+askToFile(agent, rig.Need(3))+"/deny", pageForm())
	agent.Call("find_specialist", rig.Args{}).Fails("invalid_input")
	agent.Call("find_specialist", rig.Need(4).Unjudged()).Fails("possible_duplicate")
	r.MCP().Call("find_specialist", rig.Args{}).Fails("invalid_input")

	wantLogRows(t, u.sees(200, "log?actor=zo%C3%8B&kind=Approval+Requested", nil), "h2", "h3")
	wantLogRows(t, u.sees(200, "log?actor=zoe&outcome=refused", nil, `value="refused" selected`),
		"call find_specialist invalid input Zoë", "call find_specialist possible duplicate")
	wantLogRows(t, u.sees(200, "log?outcome=Refused", nil),
		"approval denied h3", "invalid input Zoë", "possible duplicate", "invalid input rig")
	wantLogRows(t, u.sees(200, "log?outcome=failed&handoff_id=%23H3", nil), "confirmation required h3")
	wantLogRows(t, u.sees(200, "log?action=Find+Specialist&outcome=invalid-input&actor=zoe", nil), "Zoë")
	wantWords(t, r.Run("audit", "list", "--count", "--actor", "zoe", "--outcome", "refused").OK().Stdout,
		"possible_duplicate", "Matching events: 2")
	agent.Call("get_audit_log", rig.Args{"outcome": "refused"}).Has("events.#", 4)

	actors := r.Strings("SELECT DISTINCT actor FROM audit_events ORDER BY 1")
	choices := pageMatches(u.sees(200, "log?actor=nobody", nil), `<datalist id="actors">(.*?)</datalist>`)
	if offered := pageMatches(choices, `<option value="([^"]+)">`); offered != strings.Join(actors, " ") {
		t.Errorf("Who offers %q, want %q", offered, actors)
	}
	wantSameEvents(t, r, u, "actor = 'Zoë'", "actor", " ZOE")
	wantSameEvents(t, r, u, "actor = 'rig' AND kind = 'need_filed'", "actor", "rig", "kind", "need_filed")
	wantSameEvents(t, r, u, "outcome IN ('invalid_input', 'possible_duplicate') OR kind = 'approval_denied'", "outcome", "refused")
}

func TestOneDateSelectsTheSameEventsEverywhere(t *testing.T) {
	t.Parallel()
	for _, zone := range []string{"Asia/Tokyo", "America/Los_Angeles"} {
		t.Run(zone, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t).With("TZ=" + zone)
			s := r.MCP()
			for range 4 {
				s.Call("list_handoffs", nil).OK()
			}
			s.Close()
			mustExec(t, r, unguard)
			for i, at := range []string{"09T23:59:59.999Z", "10T00:00:00.000Z", "10T23:59:59.999Z", "11T00:00:00.000Z"} {
				mustExec(t, r, "UPDATE audit_events SET at = ? WHERE seq = ?", "2020-03-"+at, i+1)
			}
			const day = "2020-03-10"
			wantSameEvents(t, r, signInToPage(t, servePage(t, r)), "date(at) = '"+day+"'", "since", day, "until", day)
			exported := r.Run("audit", "export", "--since", day, "--until", day).OK()
			exported.Has("..#.seq", "[2,3]")
		})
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
	u.sees(200, "log?reads=on", nil, "call <bdi>get_audit_log")

	// The index tells reads by their names.
	for _, c := range engine.Catalogue.Registry {
		namedAsRead := slices.Contains([]string{"get", "list", "search"}, strings.Split(c.Name, "_")[0])
		if namedAsRead && c.Effects.Changes {
			t.Errorf("%s changes something, but the log screen would hide it", c.Name)
		}
	}
}

func TestLogAndReportScreensCountEverything(t *testing.T) {
	t.Parallel()
	r := seededRig(t, 520, 10)
	u := signInToPage(t, servePage(t, r))
	routed := r.Int("SELECT count(*) FROM audit_events WHERE kind = 'routed'")
	timed := r.Int("SELECT count(seconds) FROM stage_durations WHERE stage = 'pending'")
	if min(routed, timed) <= 200 {
		t.Fatalf("only %d routed and %d timed", routed, timed)
	}
	count := fmt.Sprintf(">Events: %d<", routed)
	body := u.sees(200, "log?kind=routed", nil, count)
	older := u.sees(200, "log"+html.UnescapeString(pageMatches(body, `id="next" href="(.*?)"`)), nil, count)
	want := r.Strings("SELECT seq FROM audit_events WHERE kind = 'routed' ORDER BY seq DESC LIMIT 100")
	if got := logSeqs(body + older); got != strings.Join(want, " ") {
		t.Errorf("two pages list %s, want %s", got, want)
	}
	u.sees(400, "log?since=soon", nil, "since must be", `value="soon"`, "Verify now")
	wantWords(t, pageText(u.sees(200, "report?since=2000-01", nil)), fmt.Sprintf("pending %d ", timed))
	r.Run("report", "--json").OK().Has("totals.stages.0.finished", timed)
}

func TestLogScreenSaysWhenItStoppedCounting(t *testing.T) {
	t.Parallel()
	r := seededRig(t, 1100, 10)
	signInToPage(t, servePage(t, r)).sees(200, "log?reads=on", nil, ">Events: over 10000<")
	wantWords(t, r.Run("audit", "list", "--count").OK().Stdout, "Matching events: over 10000")
	r.Run("audit", "list", "--count", "--actor", "nobody", "--json").OK().Has("count", 0).Has("events", "[]")
}

func TestLogScreenFiltersByAccount(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.API.Advance(r.MCP().File(rig.Need(1)), fakeapi.Routed)
	r.Run("poll").OK()
	r.As(r.API.NewAgent()).MCP().File(rig.Need(2))
	u := signInToPage(t, servePage(t, r))
	wantLogRows(t, u.sees(200, "log?kind=need_filed", nil), "h1", "h2")
	second := r.Strings("SELECT account FROM handoffs WHERE ref = 'h2'")[0]
	wantLogRows(t, u.sees(200, "log?kind=need_filed&account="+second, nil), "h2")
	u.sees(200, "report", nil, "Handoffs: 2", "routed")
	wantWords(t, pageText(u.sees(200, "report?account="+second, nil)), "Handoffs: 1", "pending 0 - - 1")
	r.Terminal("audit", "list", "--json", "--kind", "need_filed", "--account", second).Wait().OK().Has("events.#.ref", `["h2"]`)
	r.Run("audit", "list", "--json", "--account", second).Has("error.code", "not_found") // a script sees only its own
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

	inTokyo := at.In(time.FixedZone("JST", 9*3600))
	for _, since := range []string{inTokyo.Format(time.RFC3339), at.Format("2006-01-02 15:04"), "yesterday UTC", "yesterday"} {
		wantWords(t, r.Run("audit", "list", "--since", since).OK().Stdout, "need_filed", "AT (UTC)")
	}
	wantWords(t, r.Run("audit", "list", "--since", inTokyo.Format("2006-01-02 15:04")).OK().Stdout, "No events")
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
	wantWords(t, r.Terminal("audit", "list", "--kind", "verified").Wait().OK().Stdout, "FAILED")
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
	search := []string{"audit", "list", "--count", "--action", "find_specialist", "--kind", "call"}
	found := r.Run(append(search, "--json")...).OK().Stdout
	wantWords(t, found, fmt.Sprintf(`"count":%d`, calls))
	if whole := strings.Count(found, criteria[9]); whole != calls {
		t.Errorf("%d of %d calls have their last criterion whole", whole, calls)
	}
	wantWords(t, r.Run(search...).OK().Stdout, fmt.Sprint("Matching events: ", calls))
}
