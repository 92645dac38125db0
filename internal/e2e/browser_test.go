package e2e

import (
	"context"
	"fmt"
	"os"
	"testing"

	"github.com/chromedp/chromedp"

	"handoffd/fakeapi"
	"handoffd/internal/testkit/rig"
	"handoffd/internal/testkit/testenv"
)

// A browserTab is a real Chromium that has signed in to a page.
//
// It finds an element and uses it in one script. chromedp's own queries hold a node's id
// over several requests, and lose it if the page navigates or swaps a live part in between.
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
	return tab.open(pageLink(t, server)).click("#signin").shows("#list")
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

// await waits until a script is true in a page that has loaded. It asks again if the page goes away under it.
func (b browserTab) await(script string) browserTab {
	b.t.Helper()
	var err error
	defer func() {
		if err != nil {
			b.t.Log("the last attempt:", err)
		}
	}()
	rig.Eventually(b.t, script, func() (holds bool) {
		holds, err = chromedp.Run(b.ctx, chromedp.Evaluate[bool]("document.readyState == 'complete' && !!("+script+")"))
		return err == nil && holds
	})
	return b
}

func (b browserTab) open(address string) browserTab {
	b.t.Helper()
	b.do(chromedp.Navigate(address))
	return b
}

func (b browserTab) shows(selector string) browserTab {
	b.t.Helper()
	return b.await(fmt.Sprintf("document.querySelector(%q)?.checkVisibility()", selector))
}

// use waits until a pointer could reach an element, focuses it, and runs a statement on it as e.
func (b browserTab) use(selector, statement string) browserTab {
	b.t.Helper()
	return b.await(fmt.Sprintf(`(e => {
		if (!e?.checkVisibility()) return false;
		e.scrollIntoView({block: "center"});
		const box = e.getClientRects()[0];
		if (!e.contains(document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2))) return false;
		e.focus();
		%s;
		return true;
	})(document.querySelector(%q))`, statement, selector))
}

func (b browserTab) click(selector string) browserTab {
	b.t.Helper()
	return b.use(selector, "e.click()")
}

func (b browserTab) typeInto(selector, text string) {
	b.t.Helper()
	b.use(selector, "").do(chromedp.KeyEvent(text))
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
	tab.typeInto("[name=q]", "half a thought")
	r.API.Advance(id, fakeapi.Delivered)
	tab.shows(".tag.delivered")
	if typed := tab.eval("document.activeElement.value"); typed != "half a thought" {
		t.Errorf("after the update the focused field holds %q", typed)
	}

	tab.do(chromedp.EmulateViewport(375, 700))
	tab.click("nav a[href$=approvals]").shows("#approve-" + second)
	place := "document.getElementById('approve-" + second + "').getBoundingClientRect().y + scrollY"
	before := tab.eval(place)
	signInToPage(t, pageLink(t, r.Terminal("web", "--link"))).sees(200, "approvals/"+first+"/deny", pageForm())
	tab.shows("#approve-" + draft(4)).await("document.querySelector('#" + first + "-pending[inert]')")
	if after := tab.eval(place); after != before {
		t.Errorf("an update moved a button from %s to %s", before, after)
	}
	tab.click("#approve-" + second).shows(".question [role=status]")
	if n := len(r.API.Posts()) - 1; n != 1 {
		t.Errorf("approving the draft made %d POSTs, want 1", n)
	}

	// An approval runs out with no event.
	tab.click("nav a[href$=approvals]").shows(".question .primary")
	mustExec(t, r, "UPDATE approvals SET expires_at = requested_at")
	tab.eval("(now => { Date.now = () => now() + 25 * 3600e3 })(Date.now)")
	tab.await("document.querySelector('.question[inert]')")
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
	tab.open(tab.eval("document.querySelector('#list .title').href"))
	tab.typeInto("#notes", "mine")
	agent.Call("update_handoff", rig.Args{"handoff_id": "h1", "notes": "theirs", "labels": []string{"seen"}}).OK()
	tab.shows("a[href$='label=seen']").click("#save").shows("#saved:target").typeInto("#notes", "!")
	agent.Call("get_handoff", rig.Args{"handoff_id": "h1"}).Has("notes", "theirs\n\nmine")
	typed := tab.eval("notes.value")
	server.Kill()
	tab.shows("#offline").click("#save")
	if got := tab.eval("notes.value + document.querySelector('.online').checkVisibility({visibilityProperty: true})"); got != typed+"false" {
		t.Errorf("with the server gone, the notes and whether the page claims to be live: %q", got)
	}
}
