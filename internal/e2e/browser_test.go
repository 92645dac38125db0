package e2e

import (
	"context"
	"os"
	"testing"

	"github.com/chromedp/chromedp"

	"handoffd/fakeapi"
	"handoffd/internal/needs"
	"handoffd/internal/rig"
)

func TestPageInABrowser(t *testing.T) {
	t.Parallel()
	browser := needs.Program(t, "chromium")
	r := rig.New(t).With("HANDOFFD_SCHEDULE=@every 1s")
	id := r.MCP().File(rig.Need(1))
	r.Config("[risk]\nfind_specialist = \"high\"\n")
	r.MCP().Call("find_specialist", rig.Need(2)).Fails("confirmation_required")

	ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
	defer cancel()
	ctx, cancel = chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(browser),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true))...)
	defer cancel()
	ctx, cancel = chromedp.NewContext(ctx)
	defer cancel()
	do := func(steps ...chromedp.Action[chromedp.Void]) {
		t.Helper()
		if err := chromedp.Do(ctx, steps...); err != nil {
			t.Fatal(err)
		}
	}
	type css = chromedp.CSS
	do(chromedp.Navigate(servePage(t, r)), chromedp.Click(css("#signin")), chromedp.SendKeys(css("[name=q]"), "half a thought"))
	r.API.Advance(id, fakeapi.Delivered)
	do(chromedp.WaitVisible(css(".tag.delivered")))
	if typed, err := chromedp.Run(ctx, chromedp.Evaluate[string]("document.activeElement.value")); typed != "half a thought" {
		t.Errorf("after the update the focused field holds %q (%v)", typed, err)
	}
	do(chromedp.Click(css("nav a[href$=approvals]")), chromedp.Click(css(".question .primary")), chromedp.WaitVisible(css(".question [role=status]")))
	if n := len(r.API.Posts()) - 1; n != 1 {
		t.Errorf("approving the draft made %d POSTs, want 1", n)
	}
}
