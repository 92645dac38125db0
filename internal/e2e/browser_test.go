package e2e

import (
	"context"
	"os"
	"testing"

	"github.com/chromedp/chromedp"

	"handoffd/fakeapi"
	"handoffd/internal/testkit/rig"
	"handoffd/internal/testkit/testenv"
)

type css = chromedp.CSS

// A browserTab is a real Chromium that has signed in to a page.
type browserTab struct {
	t   *testing.T
	ctx context.Context
}

func openBrowserTab(t *testing.T, server *rig.Terminal) browserTab {
	browser := testenv.Program(t, "chromium")
	ctx, cancel := context.WithTimeout(t.Context(), 2*rig.Patience)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(browser),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true))...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	tab := browserTab{t, ctx}
	tab.do(chromedp.Navigate(pageLink(t, server)), chromedp.Click(css("#signin")), chromedp.WaitVisible(css("#list")))
	return tab
}

func (b browserTab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

func (b browserTab) eval(script string) string {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+script+")"))
	if err != nil {
		b.t.Fatal(err)
	}
	return value
}

func (b browserTab) await(script string) {
	b.t.Helper()
	rig.Eventually(b.t, script, func() bool { return b.eval(script) == "true" })
}

func TestPageInABrowser(t *testing.T) {
	t.Parallel()
	r := rig.New(t).With("HANDOFFD_SCHEDULE=@every 1s")
	id := r.MCP().File(rig.Need(1))
	r.Config("[risk]\nfind_specialist = \"high\"\n")
	agent := r.MCP()
	draft := func(n int) string {
		return agent.Call("find_specialist", rig.Need(n)).Fails("confirmation_required").Get("error.approval_id").Str
	}
	first, second := draft(2), draft(3)

	tab := openBrowserTab(t, r.Terminal("web"))
	tab.do(chromedp.SendKeys(css("[name=q]"), "half a thought"))
	r.API.Advance(id, fakeapi.Delivered)
	tab.do(chromedp.WaitVisible(css(".tag.delivered")))
	if typed := tab.eval("document.activeElement.value"); typed != "half a thought" {
		t.Errorf("after the update the focused field holds %q", typed)
	}

	tab.do(chromedp.EmulateViewport(375, 700), chromedp.Click(css("nav a[href$=approvals]")), chromedp.WaitVisible(css("#approve-"+second)))
	place := "document.getElementById('approve-" + second + "').getBoundingClientRect().y + scrollY"
	before := tab.eval(place)
	signInToPage(t, pageLink(t, r.Terminal("web", "--link"))).sees(200, "approvals/"+first+"/deny", pageForm())
	tab.do(chromedp.WaitVisible(css("#approve-"+draft(4))), chromedp.WaitReady(css("#"+first+"-pending[inert]")))
	if after := tab.eval(place); after != before {
		t.Errorf("an update moved a button from %s to %s", before, after)
	}
	tab.do(chromedp.Click(css("#approve-"+second)), chromedp.WaitVisible(css(".question [role=status]")))
	if n := len(r.API.Posts()) - 1; n != 1 {
		t.Errorf("approving the draft made %d POSTs, want 1", n)
	}

	// An approval runs out with no event.
	tab.do(chromedp.Click(css("nav a[href$=approvals]")), chromedp.WaitVisible(css(".question .primary")))
	mustExec(t, r, "UPDATE approvals SET expires_at = requested_at")
	tab.await("document.readyState == 'complete'")
	tab.eval("(now => { Date.now = () => now() + 25 * 3600e3 })(Date.now)")
	tab.do(chromedp.WaitReady(css(".question[inert]")))
}

func TestPageLeftOpen(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	agent := r.MCP()
	agent.File(rig.Need(1))
	server := r.Terminal("web")
	tab := openBrowserTab(t, server)

	const calls = "SELECT count(*) FROM audit_events WHERE via = 'web'"
	idle := r.Int(calls)
	tab.await("performance.getEntriesByType('resource').filter(e => e.name.endsWith('/revision')).length >= 2")
	if now := r.Int(calls); now != idle {
		t.Errorf("an idle page logged %d events", now-idle)
	}
	tab.eval("(now => { Date.now = () => now() + 61000; dispatchEvent(new Event('pointermove')) })(Date.now)")
	rig.Eventually(t, "an old page that is used to be drawn again", func() bool { return r.Int(calls) > idle })

	// What is being typed outlives an agent's update, and the server.
	tab.do(chromedp.Navigate(tab.eval("document.querySelector('#list .title').href")))
	tab.do(chromedp.SendKeys(css("#notes"), "mine"))
	agent.Call("update_handoff", rig.Args{"handoff_id": "h1", "notes": "theirs", "labels": []string{"seen"}}).OK()
	tab.do(chromedp.WaitVisible(css("a[href$='label=seen']")),
		chromedp.Click(css("#save")), chromedp.WaitVisible(css("#saved:target")), chromedp.SendKeys(css("#notes"), "!"))
	agent.Call("get_handoff", rig.Args{"handoff_id": "h1"}).Has("notes", "theirs\n\nmine")
	typed := tab.eval("notes.value")
	server.Kill()
	tab.do(chromedp.WaitVisible(css("#offline")), chromedp.Click(css("#save")))
	if got := tab.eval("notes.value + document.querySelector('.online').checkVisibility({visibilityProperty: true})"); got != typed+"false" {
		t.Errorf("with the server gone, the notes and whether the page claims to be live: %q", got)
	}
}
