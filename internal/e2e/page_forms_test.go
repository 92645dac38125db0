package e2e

import (
	"html"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"handoffd/fakeapi"
	"handoffd/internal/null"
	"handoffd/internal/testkit/rig"
	"handoffd/internal/web"
)

// pageForm takes names and values in turn.
func pageForm(fields ...string) url.Values {
	form := url.Values{}
	for field := range slices.Chunk(fields, 2) {
		form.Set(field[0], field[1])
	}
	return form
}

// pageMatches returns what the pattern's one group matches, joined by spaces.
func pageMatches(body, pattern string) string {
	var found []string
	for _, m := range regexp.MustCompile(pattern).FindAllStringSubmatch(body, -1) {
		found = append(found, m[1])
	}
	return strings.Join(found, " ")
}

// buttonForm returns what a browser sends for a form whose only field is the button with that id.
func buttonForm(body, id string) url.Values {
	name := pageMatches(body, `id="`+id+`" name="(\w+)"`)
	return pageForm(name, pageMatches(body, `id="`+id+`" name="\w+" value="(.*?)"`))
}

// confirmed sends a form that the page must ask about, and returns what its Confirm button would send.
func (u pageUser) confirmed(path string, form url.Values) url.Values {
	u.t.Helper()
	question := u.sees(200, path, form, `id="confirm"`)
	answer := url.Values{}
	for _, field := range regexp.MustCompile(`type="hidden" name="(\w+)" value="(.*?)"`).FindAllStringSubmatch(question, -1) {
		answer.Add(field[1], html.UnescapeString(field[2]))
	}
	return answer
}

func TestAcknowledgingTwiceLeavesNewsThatTheFormHadNotShown(t *testing.T) {
	t.Parallel()
	r := rig.New(t).With("HANDOFFD_SCHEDULE=@every 1h")
	id := r.MCP().File(rig.Need(1))
	r.API.Advance(id, fakeapi.Routed)
	r.Run("poll").OK()
	u := signInToPage(t, servePage(t, r))
	form := buttonForm(u.sees(200, "handoffs/h1", nil), "acknowledge")
	r.API.Advance(id, fakeapi.Delivered)
	r.Run("poll").OK()

	var body string
	for range 2 {
		body = u.sees(200, "handoffs/h1/acknowledge", form, "More news had come")
		wantRows(t, r, "SELECT unread FROM handoffs", "1")
	}
	pageLacks(t, u.sees(200, "handoffs/h1/acknowledge", buttonForm(body, "acknowledge")), "More news had come")
	wantRows(t, r, "SELECT unread FROM handoffs", "0")
}

func TestPageNamesNoCommandOrToolThatItHasAButtonFor(t *testing.T) {
	t.Parallel()
	r := rig.New(t).With("HANDOFFD_SCHEDULE=@every 1h")
	archiving := endingAskToArchive(r.MCP())
	r.Config("[risk]\nfind_specialist = \"high\"\n")
	lost := draftAlone(r, rig.Need(2))
	draftAlone(r, rig.Need(3))
	r.API.Inject(fakeapi.Fault{Route: fakeapi.Needs, Times: 1, After: true, Cut: true})
	u := signInToPage(t, servePage(t, r))
	for _, body := range []string{
		u.sees(200, "approvals/"+archiving, nil, "Archive h1?"),
		u.sees(200, "approvals/"+lost+"/approve", pageForm(), "look for it at ConnexAgents"),
		u.sees(200, "handoffs/h1/unneeded", pageForm(), "Once it has ended, settle it."),
		u.sees(200, "handoffs/h2", nil, "Look for it at ConnexAgents."),
		u.sees(200, "handoffs/h3", nil, "approve or deny it"),
		u.sees(404, "handoffs/h9", nil, "See all handoffs"),
		u.sees(200, "", nil, archiving+": Waiting for approval"),
	} {
		pageLacks(t, body, "handoffd approve", "handoffd deny", "handoffd archive", "handoffd message",
			"handoffd show", "handoffd settle", "handoffd update", "_handoff")
	}
}

func TestPageNeverLosesNotes(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	agent := r.MCP()
	agent.File(rig.Need(1))
	u := signInToPage(t, servePage(t, r))
	add := func(status int, note string, texts ...string) string {
		t.Helper()
		return u.sees(status, "handoffs/h1/notes", pageForm("notes", note), texts...)
	}
	u.sees(200, "handoffs/h1", nil, "Add a note")
	agent.Call("update_handoff", rig.Args{"handoff_id": "h1", "notes": "theirs"}).OK()
	pageLacks(t, add(200, "mine\r\n</textarea>", "theirs\n\nmine\n&lt;/textarea&gt;"), "***")
	long := strings.Repeat("é", 16_001)
	add(400, long, long+"</textarea>", "not added", "16000")
	add(400, " ", "notes is empty")
	u.sees(404, "handoffs/h9/notes", pageForm("notes", "astray"), "astray</textarea>")
	agent.Call("get_handoff", aboutHandoff("h1")).Has("notes", "theirs\n\nmine\n</textarea>")

	const told = "what looked like a secret was replaced"
	add(200, "secret: "+pastedSecret(), "secret: ***", told)
	u.sees(200, "handoffs/h1?masked", nil, told) // where that led, and what the page fetches to follow changes
	pageLacks(t, add(200, "a *** of my own"), told)
}

func pageLacks(t *testing.T, body string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if strings.Contains(body, text) {
			t.Errorf("the page has %q:\n%s", text, body)
		}
	}
}

func TestPageChangesHandoffs(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.API.Inject(fakeapi.Fault{Times: 1, After: true, Cut: true, Route: fakeapi.Needs})
	agent := r.MCP()
	agent.Call("find_specialist", rig.Need(1)).Fails("outcome_unknown")
	u := signInToPage(t, pageLink(t, r.Terminal("daemon", "--web")))
	has := func(path string, want any) {
		t.Helper()
		agent.Call("get_handoff", rig.Args{"handoff_id": "h1"}).Has(path, want)
	}
	u.sees(200, "handoffs/h1", nil, "/h1/link", "/h1/acknowledge")
	mistyped := u.sees(400, "handoffs/h1/link", pageForm("id", "nonsense"), "not linked", "UUID", `value="nonsense"`)
	pageLacks(t, mistyped, "link_handoff_id")
	unknown := uuid.NewString()
	u.sees(404, "handoffs/h1/link", pageForm("id", unknown), "not linked", `value="`+unknown)
	u.sees(200, "handoffs/h1/link", pageForm("id", r.API.Handoffs()[0].ID), "We sent it", "That id was filed")
	unlink := u.confirmed("handoffs/h1/link", pageForm("id", "none"))
	has("state", "pending")
	u.sees(200, "handoffs/h1/link", unlink, "the answer was lost")
	u.sees(200, "handoffs/h1/link", pageForm("id", " "+strings.ToUpper(r.API.Handoffs()[0].ID)+" "))
	has("state", "pending")
	u.sees(200, "handoffs/h1/acknowledge", pageForm())
	has("unread", false)

	u.confirmed("handoffs/h1/archive", pageForm()) // and backs out
	has("archived", false)
	u.sees(200, "approvals", nil, "Nothing waits for approval")
	u.sees(200, "handoffs/h1/archive", u.confirmed("handoffs/h1/archive", pageForm()))
	has("archived", true)
	u.sees(200, "handoffs/h1/archive", pageForm("restore", ""))
	has("archived", false)
	wantRows(t, r, "SELECT via FROM audit_events WHERE kind = 'approval_granted'", "web web")
	rig.Eventually(t, "the daemon's first tick", func() bool { return r.Int("SELECT count(*) FROM watchers WHERE daemon") > 0 })
	u.sees(200, "", nil, "A daemon is watching")
}

func TestPageWantsACriticalApprovalsIDTyped(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Config("[risk]\nfind_specialist = \"critical\"\n")
	id := r.MCP().Call("find_specialist", rig.Need(1)).Fails("confirmation_required").Get("error.approval_id").Str
	u := signInToPage(t, servePage(t, r))
	u.sees(200, "approvals", nil, "To approve, type "+id)
	u.sees(400, "approvals/"+id+"/approve", pageForm())
	u.sees(400, "approvals/"+id+"/approve", pageForm("typed", "yes"), "what you type <bdi>must be", `value="yes"`)
	wantPosts(t, r, 0)
	u.sees(200, "approvals/"+id+"/approve", pageForm("typed", " "+strings.ToUpper(id)+" "), "Approved and filed")
	wantPosts(t, r, 1)
}

func TestPageSearchesFiltersAndPages(t *testing.T) {
	t.Parallel()
	r := seededRig(t, 120, 30)
	u := signInToPage(t, servePage(t, r))
	// all follows the link to older ones to its end.
	all := func(path, query, pattern string) (found []string) {
		for query != "" {
			body := u.sees(200, path+html.UnescapeString(query), nil)
			found = append(found, strings.Fields(pageMatches(body[strings.LastIndex(body, "</form>"):], pattern))...)
			query = pageMatches(body, `id="(?:older|next)" href="(.*?)"`)
		}
		return found
	}
	for query, where := range map[string]string{
		"?q=+":                    "state != 'concluded'",
		"?show=ALL":               "true",
		"?show=archived":          "archived_at IS NOT NULL",
		"?show=routed":            "state = 'routed'",
		"?show=all&project=+shop": "project = '/srv/shop'",
		"?show=all&q=INVOICES":    "gap_summary LIKE '%/invoices/%'",
		"?q=%22absent*":           "false",
	} {
		want := r.Strings("SELECT ref FROM handoffs WHERE " + where + " ORDER BY created_at DESC")
		got := all("", query, `class="ref">(h\d+)`)
		if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
			t.Errorf("%s lists %v, want %v", query, got, want)
		}
	}
	want := r.Strings("SELECT seq FROM audit_events WHERE kind = 'routed' ORDER BY seq DESC")
	if got := all("log", "?kind=Routed", `id="e(\d+)"`); !slices.Equal(got, want) {
		t.Errorf("the log lists %v, want %v", got, want)
	}
	u.sees(200, "?show=all&label=Urgent", nil, "#<bdi>urgent")
	u.sees(400, "?cursor=x", nil, "cursor must be")
	u.sees(400, "log?since=soon", nil, "since must be", `value="soon"`)
	u.sees(200, "log/verify", pageForm(), "intact")
}

func TestPageLinksAndAddresses(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	refused := func(out rig.Output, status int, text string) {
		t.Helper()
		if said := out.Exits(status).Stdout + out.Stderr; !strings.Contains(said, text) || strings.Contains(said, "token=") {
			t.Errorf("want %q and no link in: %s", text, said)
		}
	}
	for _, addr := range []string{"", ":8080", "0.0.0.0:8080", "[::]:8080", "192.0.2.1:8080", "other.example:8080", "127.0.0.1", "127.0.0.1:99999"} {
		if got, err := web.ParseAddr(addr); err == nil {
			t.Fatalf("%q is taken as %s", addr, got)
		}
	}
	refused(r.Run("web", "--addr", "127.0.0.1"), 2, "loopback address with a port")
	refused(r.Run("daemon", "--addr", "127.0.0.1:0"), 2, "needs --web")
	refused(r.Terminal("web", "--link").Wait(), 1, "not being served")

	server := r.Start("daemon", "--web", "--addr", " LocalHost:0")
	rig.Eventually(t, "the page", func() bool { return strings.Contains(server.Stderr(), "serving the page") })
	refused(r.Run("web"), 1, "already serves")
	signInToPage(t, pageLink(t, r.Terminal("web", "--link")))

	signIn, token, _ := strings.Cut(pageLink(t, r.Terminal("web", "--link")), "?token=")
	unused, _ := filepath.Glob(filepath.Join(r.Home, "web", strings.Repeat("?", 64)))
	if len(unused) != 1 || r.FilesWith(token) != nil {
		t.Fatalf("unused links: %v; files with the token: %v", unused, r.FilesWith(token))
	}
	r.WriteFile(unused[0], string(null.At(time.Now().Add(-web.LinkLife-time.Second))))
	askPage(t, http.DefaultClient, 401, signIn, pageForm("token", token))

	refused(server.Kill(), -1, "web --link")
	refused(r.Terminal("web", "--link").Wait(), 1, "not being served")
}

func TestPageOfTheDemoMovesItsDraft(t *testing.T) {
	t.Parallel()
	demo := rig.New(t).With("TMPDIR="+t.TempDir()).Terminal("demo", "--web")
	defer func() { demo.Signal(os.Interrupt).Wait().OK() }()
	u := signInToPage(t, pageLink(t, demo))
	id := pageMatches(u.sees(200, "approvals", nil), `id="approve-(\w+)"`)
	u.sees(200, "approvals/"+id+"/approve", pageForm(), "Approved and filed")
	rig.Eventually(t, "h3 to be routed", func() bool { return strings.Contains(u.sees(200, "handoffs/h3", nil), "<b>routed</b>") })
}
