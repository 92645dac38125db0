package e2e

import (
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"handoffd/fakeapi"
	"handoffd/internal/testkit/rig"
)

// servePage starts the page at a terminal, and returns its sign-in link.
func servePage(t testing.TB, r *rig.Rig) string { return pageLink(t, r.Terminal("web")) }

func pageLink(t testing.TB, server *rig.Terminal) (link string) {
	pattern := regexp.MustCompile(`http://\S+token=\w+\n`)
	rig.Eventually(t, "a sign-in link", func() bool {
		link = strings.TrimSpace(pattern.FindString(server.Stdout()))
		return link != ""
	})
	return link
}

// askPage gets an address, or posts a form to it, and returns the body and where it ended up.
func askPage(t testing.TB, c *http.Client, want int, address string, form url.Values, header ...string) (body, at string) {
	t.Helper()
	req, err := http.NewRequest(http.MethodGet, address, strings.NewReader(form.Encode()))
	if err != nil {
		t.Fatal(err)
	} else if form != nil {
		req.Method = http.MethodPost
		req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	if header != nil {
		req.Header.Set(header[0], header[1])
		req.Host = req.Header.Get("Host")
	}
	resp, err := c.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	text, _ := io.ReadAll(resp.Body)
	if resp.StatusCode != want {
		t.Fatalf("%s %s: status %d, want %d\n%s", req.Method, address, resp.StatusCode, want, text)
	}
	return string(text), resp.Request.URL.String()
}

// A pageUser is signed in to a page.
type pageUser struct {
	t      testing.TB
	client *http.Client
	home   string
}

func signInToPage(t testing.TB, link string) pageUser {
	t.Helper()
	jar, _ := cookiejar.New(nil)
	u := pageUser{t: t, client: &http.Client{Jar: jar}}
	signIn, token, _ := strings.Cut(link, "?token=")
	_, u.home = askPage(t, u.client, 200, signIn, url.Values{"token": {token}})
	return u
}

// sees gets a path, or posts a form to it, and fails unless the answer holds each text.
func (u pageUser) sees(status int, path string, form url.Values, texts ...string) string {
	u.t.Helper()
	body, _ := askPage(u.t, u.client, status, u.home+path, form)
	for _, text := range texts {
		if !strings.Contains(body, text) {
			u.t.Fatalf("%s lacks %q:\n%s", path, text, body)
		}
	}
	return body
}

func TestPageAdmitsOnlyItsOwner(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	id := r.MCP().File(rig.Need(1))
	r.API.Advance(id, fakeapi.Concluded)
	r.API.Edit(id, func(h *fakeapi.Handoff) { h.Verdict, h.RecordURL = "<img src=x>\u202e", "javascript:alert(1)" })
	r.Run("poll").OK()
	r.Config("[risk]\nfind_specialist = \"high\"\n")
	approval := r.MCP().Call("find_specialist", rig.Need(2)).Fails("confirmation_required").Get("error.approval_id").Str

	link := servePage(t, r)
	if out := r.Run("web", "--link").Exits(1); strings.Contains(out.Stdout+out.Stderr, "token=") {
		t.Errorf("a link went to a pipe: %s", out.Stdout)
	}
	jar, _ := cookiejar.New(nil)
	owner, stranger := &http.Client{Jar: jar}, &http.Client{}
	signIn, token, _ := strings.Cut(link, "?token=")
	askPage(t, stranger, 200, link, nil) // a preview does not use it up
	_, home := askPage(t, owner, 200, signIn, url.Values{"token": {token}})
	askPage(t, stranger, 401, signIn, url.Values{"token": {token}})
	askPage(t, stranger, 401, home, nil)
	approve := home + "approvals/" + approval + "/approve"
	askPage(t, stranger, 401, approve, url.Values{})
	askPage(t, owner, 421, home, nil, "Host", "other.example")
	askPage(t, owner, 403, approve, url.Values{}, "Origin", "http://other.example")
	askPage(t, owner, 404, approve, nil)

	for _, page := range []string{"?show=all", "?q=h1", "handoffs/h2", "approvals", "log"} {
		askPage(t, owner, 200, home+page, nil)
	}
	askPage(t, owner, 200, home+"log/verify", url.Values{})
	body, _ := askPage(t, owner, 200, home+"handoffs/h1", nil)
	if !strings.Contains(body, "&lt;img src=x&gt;<mark>U+202E</mark>") || strings.Contains(body, `href="javascript`) {
		t.Errorf("the verdict is not shown as text:\n%s", body)
	}
	if n := len(r.API.Posts()); n != 1 {
		t.Fatalf("%d POSTs before the approval, want 1", n)
	}
	askPage(t, owner, 200, approve, url.Values{})
	askPage(t, owner, 200, approve, url.Values{})
	if n := len(r.API.Posts()); n != 2 {
		t.Errorf("%d POSTs after the approval, want 2", n)
	}
}

var htmlTag = regexp.MustCompile(`<[^>]*>`)

// pageText returns the words of a page, on one line.
func pageText(page string) string {
	text := html.UnescapeString(htmlTag.ReplaceAllString(page, ""))
	return withoutCodeMarks(strings.NewReplacer("“", `"`, "”", `"`).Replace(strings.Join(strings.Fields(text), " ")))
}

func withoutCodeMarks(text string) string { return strings.ReplaceAll(text, "`", "") }
