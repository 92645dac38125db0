package e2e

import (
	"fmt"
	"html"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"handoffd/fakeapi"
	"handoffd/internal/testkit/rig"
)

// listed returns the refs of the home screen's list, through all its pages.
func (u pageUser) listed(query string) string {
	u.t.Helper()
	var refs []string
	for query != "" {
		_, list, _ := strings.Cut(u.sees(200, html.UnescapeString(query), nil), `id="list"`)
		refs = append(refs, pageMatches(list, `class="ref">(h\d+)`))
		query = pageMatches(list, `id="next" href="(.*?)"`)
	}
	return strings.Join(refs, " ")
}

func TestPageSaysThatPollsFail(t *testing.T) {
	t.Parallel()
	r := rig.New(t).With("HANDOFFD_SCHEDULE=@every 1s")
	r.Identity("billing-bot", r.Agent)
	r = r.Keyless()
	agent := r.MCP()
	id := agent.File(rig.Need(1))
	agent.Close()
	u := signInToPage(t, servePage(t, r))
	u.comesToShow("", ">watching")
	r.API.Inject(fakeapi.Fault{Status: 503})
	r.API.Advance(id, fakeapi.Delivered)
	body := u.comesToShow("", "Every poll for billing-bot has failed since 20")
	pageLacks(t, body, ">watching", "Nothing needs you")
	u.sees(200, "handoffs/h1", nil, "the last poll failed")
}

func TestPageFollowsALogin(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	tab := openBrowserTab(t, r.Keyless().Terminal("web"))
	wantWords(t, tab.eval("trouble.innerText"), "handoffd login")
	r.Keyless().RunInput(r.Agent.Key+"\n", "login").OK()
	tab.await("trouble.innerText == '' && attention.innerText.includes('Nothing needs you')")
}

func TestPageKeepsTheVerdictOwedAfterAcknowledging(t *testing.T) {
	t.Parallel()
	r := rig.New(t).With("HANDOFFD_MAX_AGE=0s")
	agent := r.MCP()
	r.API.Advance(agent.File(rig.Need(1).With("acceptance_criteria", []string{"it answers"})), fakeapi.Delivered)
	agent.Call("get_handoff_status", aboutHandoff("h1")).OK()
	agent.Call("record_check", passCheck(1)).OK()
	tab := openBrowserTab(t, r.Terminal("web"))
	tab.click("#list .title").click("#acknowledge")
	tab.await("!document.querySelector('#acknowledge')").shows("#copy")
	wantWords(t, tab.eval("standing.innerText"), "every criterion passed", "Give the verdict")
	want := r.Run("message", "h1").OK().Stdout
	tab.eval("navigator.clipboard.writeText = async text => { window.copied = text }")
	tab.click("#copy")
	tab.await("copy.innerText == 'Copied'")
	if got := tab.eval("copied"); strings.TrimSpace(got) != strings.TrimSpace(want) {
		t.Errorf("copied %q, want %q", got, want)
	}
}

func TestPageShowsOrCountsAllThatNeedsAttention(t *testing.T) {
	t.Parallel()
	r := rig.New(t).With("HANDOFFD_MAX_AGE=0s", "HANDOFFD_RATE_LIMIT=1000")
	r.API.SetMaxOpen(fakeapi.Unlimited)
	agent := r.MCP()
	deliver := func(from, to int) {
		for n := from; n <= to; n++ {
			id := agent.File(rig.Need(n).Regardless())
			r.API.Advance(id, fakeapi.Delivered)
			agent.Call("get_handoff_status", aboutHandoff(id)).OK()
		}
	}
	agent.File(rig.Need(1))
	agent.File(rig.Need(2))
	mustExec(t, r, "UPDATE handoffs SET deadline = created_at")
	r.API.Inject(fakeapi.Fault{Route: fakeapi.Needs, Times: 1, After: true, Cut: true})
	agent.Call("find_specialist", rig.Need(3)).Fails("outcome_unknown")
	deliver(4, 7)
	u := signInToPage(t, servePage(t, r))
	urgent, _, _ := strings.Cut(u.sees(200, "", nil), `id="list"`)
	if got := pageMatches(urgent, `class="ref">(h\d+)`); got != "h3 h1 h2 h4 h5 h6 h7" {
		t.Errorf("these need attention: %s", got)
	}
	deliver(8, 23)
	u.sees(200, "", nil, "3 more are open or unread")
	pageLacks(t, u.sees(200, "?more", nil), "open or unread")
}

func TestPageCountsPastTwoHundred(t *testing.T) {
	t.Parallel()
	r := seededRig(t, 260, 210)
	r.Config("[risk]\nfind_specialist = \"high\"\n")
	draftAlone(r, rig.Need(1).Regardless())
	mustExec(t, r, `WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 229)
		INSERT INTO approvals (id, account, action, risk, reason, state, requested_at, expires_at, args_digest, args)
		SELECT id || i, account, 'list_handoffs', risk, reason, state, requested_at, expires_at, i, '{}' FROM approvals, n`)
	u := signInToPage(t, servePage(t, r))
	u.sees(200, "", nil, "230 actions wait", "210 handoffs", "51 more in another state or archive")
	u.sees(200, "approvals", nil, "205 more will follow")
	u.sees(200, "?show=all", nil, "261 handoffs")

	mustExec(t, r, "UPDATE handoffs SET deadline = iif(id % 7, substr(deadline, 1, 8) || '01T00:00:00.000Z', NULL)")
	want := r.Strings("SELECT ref FROM handoffs ORDER BY deadline NULLS LAST, id")
	if got := u.listed("?show=all&sort=deadline"); got != strings.Join(want, " ") {
		t.Errorf("by deadline: %s, want %v", got, want)
	}
}

func TestPageSearchesAndFiltersTogether(t *testing.T) {
	t.Parallel()
	r := rig.New(t).With("HANDOFFD_MAX_AGE=0s")
	other := r.API.NewAgent()
	r.Identity("Zoé", other)
	agent := r.MCP()
	first := agent.File(rig.Need(1).With("project", "/srv/Crème").With("notes", "gateway"))
	agent.File(rig.Need(2).With("project", "/srv/Crème"))
	agent.File(rig.Need(3).With("project", "/srv/shop").With("notes", "gateway"))
	r.Keyless().MCP().File(rig.Need(4).With("project", "creme").With("notes", "gateway"))
	agent.Call("update_handoff", aboutHandoff("h1").With("labels", []string{"Été", "#ete"})).OK()
	agent.Call("update_handoff", aboutHandoff("h3").With("labels", []string{"été"})).OK()
	r.API.Advance(first, fakeapi.Concluded)
	agent.Call("get_handoff_status", aboutHandoff("h1")).OK()
	agent.Call("archive_handoff", aboutHandoff("h1")).OK()

	u := signInToPage(t, servePage(t, r))
	for query, want := range map[string]string{
		"?show=all":                              "h4 h3 h2 h1",
		"?q=gateway":                             "h4 h3",
		"?q=gateway&show=all&project=CREME":      "h4 h1",
		"?q=gateway&show=archived":               "h1",
		"?q=creme&show=all":                      "h4 h2 h1",
		"?q=" + first + "&show=all":              "h1",
		"?q=%3F&show=all":                        "",
		"?show=all&project=/SRV/creme&label=ete": "h1",
		"?show=all&label=%23ETE":                 "h3 h1",
		"?show=all&label=none":                   "",
		"?q=gateway&account=zoe":                 "h4",
	} {
		if got := u.listed(query); got != want {
			t.Errorf("%s lists %q, want %q", query, got, want)
		}
	}
	body := u.sees(200, "?q=gateway&project=creme&sort=deadline", nil,
		`value="gateway"`, `value="creme"`, "selected>deadline", ">Zoé</option>", "1 handoff.", ">1 more in another state or archive")
	if got := u.listed(pageMatches(body, `id="all" href="(.*?)"`)); got != "h1 h4" {
		t.Errorf("all of them: %s", got)
	}
	if got := u.listed(pageMatches(u.sees(200, "handoffs/h1", nil), `(\?show=all&[^"]*label=%23.*?)"`)); got != "h3 h1" {
		t.Errorf("an archived handoff's label leads to %q", got)
	}
	agent.Call("search_handoffs", rig.Args{"query": "SHOP"}).Has("handoffs.#.ref", `["h3"]`)
	agent.Call("list_handoffs", rig.Args{"label": "#ete"}).Has("handoffs.#.ref", `["h3"]`)
	wantWords(t, r.Run("list", "gateway").OK().Stdout, "h3", "--state all for 1 more")
	r.Run("list", "--account", "zoe").Exits(1) // a script sees only its own
}

func TestAGatedReadHidesOnlyItsPartOfAScreen(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	agent := r.MCP()
	agent.File(rig.Need(1))
	agent.Call("update_handoff", aboutHandoff("h1").With("no_longer_needed", true)).OK()
	r.Config("[risk]\nget_next_actions = \"high\"\nget_message = \"high\"\nget_related = \"high\"\n")
	u := signInToPage(t, servePage(t, r))
	pageLacks(t, u.sees(200, "", nil, "this part is not shown", "1 handoff."), "Nothing needs you")
	if body := u.sees(200, "handoffs/h1", nil, "Withdraw it"); strings.Count(body, "this part is not shown") != 2 {
		t.Errorf("the message and what is related are not both left out:\n%s", body)
	}
}

func TestThePageIsUnderTheSamePolicyAsTheCommands(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	fileNeeds(r, 1)
	r.Config("[risk]\nlist_handoffs = 'high'\nget_audit_log = 'high'\n")
	r.Run("list", "returns", "--json").Has("error.code", "confirmation_required")
	r.Run("audit", "list", "--json").Has("error.code", "confirmation_required")

	u := signInToPage(t, servePage(t, r))
	pageLacks(t, u.sees(200, "?q=returns", nil, "this part is not shown"), "handoffs/h1")
	pageLacks(t, u.sees(200, "log", nil, "this part is not shown", "Verify now"), "handoffs/h1")
	wantRows(t, r, "SELECT count(*) FROM audit_events WHERE via = 'web' AND action IN ('list_handoffs', 'get_audit_log')", "0")
}

func TestEveryFormSentTwiceGivesTheSamePage(t *testing.T) {
	t.Parallel()
	r := rig.New(t).With("HANDOFFD_SCHEDULE=@every 1h")
	r.API.Inject(fakeapi.Fault{Route: fakeapi.Needs, Times: 1, After: true, Cut: true})
	r.MCP().Call("find_specialist", rig.Need(1)).Fails("outcome_unknown")
	r.Config("[risk]\nfind_specialist = \"high\"\n")
	approved := draftAlone(r, rig.Need(2))
	denied := draftAlone(r, rig.Need(3))
	u := signInToPage(t, servePage(t, r))

	drawnAt := regexp.MustCompile(`(?s)<footer.*|data-revision="\w*"|<svg.*?</svg>`)
	sent := map[string]bool{}
	offered := map[string]bool{}
	kindOf := func(path string) string { return path[strings.LastIndex(path, "/")+1:] }
	twice := func(path string, form url.Values, text string) string {
		t.Helper()
		once := u.sees(200, path, form, text)
		changes := r.Int("SELECT count(*) FROM audit_events WHERE kind <> 'call' AND via = 'web'")
		if again := u.sees(200, path, form); drawnAt.ReplaceAllString(again, "") != drawnAt.ReplaceAllString(once, "") {
			t.Errorf("%s gave\n%s\nand then\n%s", path, once, again)
		}
		wantRows(t, r, "SELECT count(*) FROM audit_events WHERE kind <> 'call' AND via = 'web'", fmt.Sprint(changes))
		sent[kindOf(path)] = true
		for action := range strings.FieldsSeq(pageMatches(once, `method="post" action="(.*?)"`)) {
			offered[kindOf(action)] = true
		}
		return once
	}
	twice("approvals/"+approved+"/approve", pageForm(), "filed as h2")
	twice("approvals/"+denied+"/deny", pageForm("reason", "not now"), "not now")
	twice("handoffs/h1/acknowledge", buttonForm(u.sees(200, "handoffs/h1", nil), "acknowledge"), "the answer was lost")
	twice("handoffs/h1/notes", pageForm("notes", "secret: "+pastedSecret()), "secret: ***")
	twice("handoffs/h1/link", pageForm("id", r.API.Handoffs()[0].ID), "linked by hand")
	withdrawal := twice("handoffs/h1/unneeded", pageForm(), "Please withdraw it")
	twice("handoffs/h1/sent", buttonForm(withdrawal, "sent"), "went out")
	twice("handoffs/h1/unneeded", pageForm("undo", ""), "Waiting to be routed")
	twice("handoffs/h1/link", u.confirmed("handoffs/h1/link", pageForm("id", "none")), "the answer was lost")
	twice("handoffs/h2/deliverable", pageForm("deliverable", "Branch fix"), "Branch fix")
	twice("handoffs/h2/settle", pageForm("charged", "99"), "€99 was charged")
	twice("handoffs/h2/settle", pageForm("undo", ""), `id="settle"`)
	twice("handoffs/h1/archive", u.confirmed("handoffs/h1/archive", pageForm()), `id="restore"`)
	twice("handoffs/h1/archive", pageForm("restore", ""), `id="archive"`)
	twice("handoffs/h3/archive", pageForm(), `id="restore"`)
	for range 2 { // the first verification, and a later one
		twice("log/verify", buttonForm(u.sees(200, "log", nil), "verify"), "intact")
	}
	wantRows(t, r, "SELECT count(*) FROM audit_events WHERE kind = 'verified'", "2")
	twice("signout", pageForm(), "You are signed out")
	for kind := range offered {
		if !sent[kind] {
			t.Errorf("the form %s was not tried", kind)
		}
	}
	wantPosts(t, r, 2)
}

func TestListTakesWordsAndThePagesFilters(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Identity("zoe", r.API.NewAgent())
	agent := r.MCP()
	first := agent.File(rig.Need(1).With("notes", "gateway timeout").With("project", "shop"))
	agent.File(rig.Need(2).With("notes", "timeout at the gateway").With("deadline", "1d"))
	agent.File(rig.Need(3).With("notes", "gateway").With("project", "shop"))
	r.Keyless().MCP().File(rig.Need(4).With("notes", "gateway timeout").With("deadline", "3d"))
	agent.Call("update_handoff", aboutHandoff("h2").With("labels", []string{"urgent"})).OK()
	r.API.Advance(first, fakeapi.Concluded)
	r.Run("poll").OK()

	u := signInToPage(t, servePage(t, r))
	for _, c := range []struct {
		flags, query, want string
		elsewhere          int64
	}{
		{"--state all", "show=all", "h4 h2 h1", 0},
		{"--state open", "show=open", "h4 h2", 1},
		{"--state concluded", "show=concluded", "h1", 2},
		{"--state all --sort deadline", "show=all&sort=deadline", "h2 h1 h4", 0},
		{"--state all --project shop", "show=all&project=shop", "h1", 0},
		{"--label urgent", "label=urgent", "h2", 0},
		{"--account zoe", "account=zoe", "h4", 0},
	} {
		out := r.Terminal(strings.Fields("list gateway timeout --json " + c.flags)...).Wait().OK()
		out.Has("total", len(strings.Fields(c.want)))
		if got := pageMatches(out.Get("handoffs.#.ref").Raw, `(h\d)`); got != c.want || out.Get("elsewhere").Int() != c.elsewhere {
			t.Errorf("%s lists %s and %s elsewhere, want %s and %d", c.flags, got, out.Get("elsewhere"), c.want, c.elsewhere)
		}
		if got := u.listed("?q=gateway+timeout&" + c.query); got != c.want {
			t.Errorf("%s lists %s, want %s", c.query, got, c.want)
		}
	}
	agent.Call("list_handoffs", rig.Args{"query": "gateway timeout"}).Has("handoffs.#.ref", `["h2","h1"]`).Has("total", 2)
}
