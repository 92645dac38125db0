package e2e

import (
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"handoffd/internal/testkit/rig"
)

func TestSigningInTwiceAndOut(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	link := servePage(t, r)
	signIn, token, _ := strings.Cut(link, "?token=")
	openForm := func() url.Values {
		body, _ := askPage(t, http.DefaultClient, 200, link, nil)
		return pageForm("token", token, "form", pageMatches(body, `name="form" value="(\w+)"`))
	}
	form := openForm()
	othersForm := openForm()

	// The browser drops the answer to the first click, cookie and all.
	dropping := &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	askPage(t, dropping, 303, signIn, form)
	jar, _ := cookiejar.New(nil)
	u := pageUser{t: t, client: &http.Client{Jar: jar}}
	_, u.home = askPage(t, u.client, 200, signIn, form)
	askPage(t, dropping, 401, signIn, othersForm)
	askPage(t, dropping, 401, signIn, pageForm("token", token))

	home, _ := url.Parse(u.home)
	bare, _ := askPage(t, u.client, 401, "http://"+home.Host+"/", nil)
	if strings.Contains(bare, strings.Trim(home.Path, "/")) {
		t.Error("the bare address gives the secret path away")
	}

	cookie := jar.Cookies(home)[0].String()
	otherBrowser := signInToPage(t, pageLink(t, r.Terminal("web", "--link")))
	for range 2 {
		u.sees(200, "signout", pageForm(), "You are signed out")
	}
	askPage(t, dropping, 401, u.home, nil, "Cookie", cookie)
	askPage(t, dropping, 401, signIn, form)
	otherBrowser.sees(200, "", nil)
}

func TestTheBareAddressLeadsToThePageOnlyOnItsOwnPort(t *testing.T) {
	t.Parallel()
	tab := openBrowserTab(t, rig.New(t).Terminal("web"))
	tab.await("localStorage.length == 1")
	home := tab.eval("location.href")
	bare := tab.eval("location.origin")

	neighbour := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Cookie") != "" || strings.HasPrefix(r.Referer(), bare) {
			t.Errorf("another port was sent %v", r.Header)
		}
		_, _ = w.Write([]byte("<!doctype html><p>another program"))
	}))
	defer neighbour.Close()
	tab.open(neighbour.URL)
	if stored := tab.eval("localStorage.length + document.cookie"); stored != "0" {
		t.Errorf("another port can read %q", stored)
	}

	tab.eval("location.assign('" + bare + "')")
	tab.shows("#list")
	if at := tab.eval("location.href"); at != home {
		t.Errorf("the bare address led to %s", at)
	}
	tab.click("#signout").shows(".door")
	tab.open(bare).shows(".door")
	wantWords(t, tab.eval("document.body.innerText"), "You need a sign-in link")
}

func TestAButtonShowsThatItWorksAndCountsADoubleClickOnce(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	tab := openBrowserTab(t, r.Terminal("web"))
	tab.click("nav a[href$=log]").shows("#verify")
	got := tab.eval(`(() => {
		const click = detail => verify.dispatchEvent(new MouseEvent("click", {detail, bubbles: true, cancelable: true}));
		const seen = [];
		addEventListener("submit", event => seen.push(event.defaultPrevented ? "dropped" : "sent"));
		click(2); // the second half of a double click that began on the page before
		click(1);
		click(1);
		return [...seen, verify.ariaBusy, getComputedStyle(verify).cursor];
	})()`)
	if got != "sent,dropped,true,progress" {
		t.Errorf("got %s", got)
	}
	tab.shows("#verification .good")
	wantRows(t, r, "SELECT count(*) FROM audit_events WHERE kind = 'verified'", "1")

	tab.click("#filter").shows("#search:target")
	tab.click("#filter") // the same filters again
	tab.await("!document.querySelector('[aria-busy]')")
}

func TestEveryScreenFitsAPhoneWithLargeText(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.MCP().File(rig.Need(1))
	r.Config("[risk]\nfind_specialist = \"critical\"\n")
	r.MCP().Call("find_specialist", rig.Need(2)).Fails("confirmation_required")
	tab := openBrowserTab(t, r.Terminal("web"))
	home := tab.eval("location.href")
	const misfits = `[...document.querySelectorAll("header nav a, button, .button, select")].filter(e => {
		const box = e.getBoundingClientRect();
		return e.checkVisibility() && (box.height < 44 || box.left < 0 || box.right > innerWidth);
	}).map(e => e.outerHTML) + (document.documentElement.scrollWidth > innerWidth ? " and it scrolls sideways" : "")`
	tab.do(chromedp.EmulateViewport(360, 700))
	for _, path := range []string{"", "handoffs/h1", "approvals", "log"} {
		tab.open(home + path).shows("#drawn")
		for _, size := range []string{"100%", "200%"} {
			tab.eval("document.documentElement.style.fontSize = '" + size + "'")
			if found := tab.eval(misfits); found != "" {
				t.Errorf("%q with text at %s: %s", path, size, found)
			}
		}
	}
}

func TestThePageFollowsWhateverIsGatedButNotItsOwnCalls(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Config("[risk]\nlist_handoffs = \"high\"\n")
	agent := r.MCP()
	agent.File(rig.Need(1))
	u := signInToPage(t, servePage(t, r))
	before := u.sees(200, "revision", nil)
	u.sees(400, "log?since=soon", nil)
	agent.Call("get_handoff", rig.Args{"handoff_id": "h1"}).OK()
	if after := u.sees(200, "revision", nil); before == "" || after != before {
		t.Errorf("reads moved the revision from %q to %q", before, after)
	}
	agent.Call("find_specialist", rig.Args{}).Fails("invalid_input")
	if after := u.sees(200, "revision", nil); after == before {
		t.Error("an open log screen would not show a refusal")
	}
}
