package e2e

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"handoffd/internal/testkit/rig"
)

// controlFake uses one of the fake's control routes, as a person with curl would.
func controlFake(t *testing.T, r *rig.Rig, status int, method, path, body string) {
	t.Helper()
	address := strings.TrimSuffix(r.API.URL(), "/api/v1") + "/control/" + path
	req, err := http.NewRequestWithContext(t.Context(), method, address, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	if resp.StatusCode != status {
		t.Fatalf("%s %s %s: status %d, want %d", method, path, body, resp.StatusCode, status)
	}
}

// comesToShow waits until a page holds a text, and returns it.
func (u pageUser) comesToShow(path, text string) (body string) {
	u.t.Helper()
	rig.Eventually(u.t, path+" to show "+text, func() bool {
		body = u.sees(200, path, nil)
		return strings.Contains(body, text)
	})
	return body
}

func TestPageSaysWhatBecameOfAnApprovedFiling(t *testing.T) {
	for name, c := range map[string]struct{ fault, outcome, approval, handoff string }{
		"filed": {fault: `"delay":"1ms"`, outcome: "filed", approval: "filed as h1", handoff: "Waiting to be routed"},
		"refused": {
			fault: `"status":400,"body":"{\"error\":\"no such tag\"}"`, outcome: "refused",
			approval: "no such tag", handoff: "the service refused it",
		},
		"lost reply": {
			fault: `"after":true,"cut":true`, outcome: "unconfirmed",
			approval: "it may exist", handoff: "Please tell us its handoff id",
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := filingAt(t, "high")
			id := draftAlone(r, rig.Need(1))
			u := signInToPage(t, servePage(t, r))
			u.sees(200, "approvals", nil, "Estimated price: €99", "cannot be undone")
			u.sees(200, "handoffs/h1", nil, "Waiting for approval", "/approvals/"+id)
			controlFake(t, r, 200, "POST", "faults", `{"route":"needs","times":1,`+c.fault+`}`)
			said := []string{`data-outcome="` + c.outcome, c.approval, "Approved by", "on the page"}
			u.sees(200, "approvals/"+id+"/approve", pageForm(), said...)
			u.sees(200, "approvals/"+id+"/approve", pageForm(), said...)
			u.sees(409, "approvals/"+id+"/deny", pageForm(), append(said, "can no longer be denied")...)
			u.sees(200, "approvals?all", nil, id, c.approval)
			pageLacks(t, u.sees(200, "handoffs/h1", nil, c.handoff), "Waiting for approval")
			wantPosts(t, r, 1)
		})
	}
}

func TestPageSaysWhatWillSendAnApprovalWithNoKey(t *testing.T) {
	r := filingAt(t, "high")
	id := draftAlone(r, rig.Need(1))
	u := signInToPage(t, servePage(t, r.Keyless()))
	u.sees(200, "approvals/"+id+"/approve", pageForm(), "takes the key of", "<code><bdi>handoffd login", "Try now")
	u.sees(200, "handoffs/h1", nil, "Approved, but not carried out yet")

	controlFake(t, r, 200, "POST", "faults", `{"route":"needs","status":403}`)
	r.Start("daemon")
	wantWords(t, u.comesToShow("approvals/"+id, `data-outcome="refused"`), "403", "Approved by")
}

func TestPageSaysWhyADraftCanNoLongerBeApproved(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	lost := fileAndLoseTheAnswer(r, rig.Need(1))
	id := draftAlone(r, reworded(rig.Need(1)).Regardless())
	u := signInToPage(t, servePage(t, r))
	u.sees(200, "handoffs/h1/link", pageForm("id", lost))
	u.sees(409, "approvals/"+id+"/approve", pageForm(), `data-outcome="void"`, "h1 has turned out to be filed")
	wantPosts(t, r, 1)
}

func TestPageTellsTheAgentWhyItWasDenied(t *testing.T) {
	r := filingAt(t, "high")
	id := draftAlone(r, rig.Need(1))
	u := signInToPage(t, servePage(t, r))
	long := strings.Repeat("x", 501)
	u.sees(400, "approvals/"+id+"/deny", pageForm("reason", long), `value="`+long, "the reason")
	reason := pageForm("reason", "ask Zoltan, key "+r.Agent.Key)
	u.sees(200, "approvals/"+id+"/deny", reason, "ask Zoltan", "Denied by", "looked like a secret")
	u.sees(409, "approvals/"+id+"/approve", pageForm(), `data-outcome="denied"`)
	u.sees(200, "handoffs/h1", nil, "Denied: ", "ask Zoltan", "Nothing was sent")
	refusal := r.MCP().Call("find_specialist", rig.Need(1)).Fails("permission_denied")
	wantWords(t, refusal.Text(), "ask Zoltan")
	draftAlone(r, rig.Need(1).With("domain_hint", "another"))
	u.sees(200, "approvals", nil, "Denied before", "ask Zoltan")
	wantPosts(t, r, 0)
}

func TestPageShowsWhatOnlyTheLiveServiceWould(t *testing.T) {
	t.Parallel()
	r := rig.New(t).With("HANDOFFD_SCHEDULE=@every 1s")
	agent := r.MCP()
	cancelled := "handoffs/" + agent.File(rig.Need(1))
	undelivered := "handoffs/" + agent.File(rig.Need(2))
	u := signInToPage(t, servePage(t, r))
	controlFake(t, r, 400, "PATCH", cancelled, `{"status":"x","verdict_at":"soon"}`)
	controlFake(t, r, 400, "PATCH", cancelled, `{"state":"x"}`)
	controlFake(t, r, 404, "PATCH", "handoffs/none", `{}`)
	controlFake(t, r, 200, "PATCH", cancelled, `{"status":"cancelled","routed_at":"now"}`)
	controlFake(t, r, 200, "PATCH", undelivered, `{"verdict_at":"now","verdict":"Closed.","delivered_at":null}`)

	wantWords(t, u.comesToShow("handoffs/h1", "cancelled"), "Find out what that status means")
	pageLacks(t, u.comesToShow("handoffs/h2", "no delivery on record"), "delivered in time")
	wantWords(t, agent.Call("get_handoff", aboutHandoff("h1")).Get("headline").Str, `"cancelled"`)
	agent.Call("get_handoff", aboutHandoff("h2")).Has("timing", "no_delivery_time")
}

func TestADoubleClickApprovesOnceAndSaysSo(t *testing.T) {
	r := filingAt(t, "high")
	id := draftAlone(r, rig.Need(1))
	r.API.SetLatency(300 * time.Millisecond)
	tab := openBrowserTab(t, r.Terminal("web"))
	tab.click("nav a[href$=approvals]").shows("#approve-" + id)
	// Unlike a click, submit() is not held back by the page's script, so the second ends the first's request.
	tab.eval(`(form => { form.submit(); setTimeout(() => form.submit(), 100) })(document.forms[1])`)
	tab.shows("[data-outcome=filed]")
	wantWords(t, tab.eval("document.querySelector('[data-outcome]').innerText"), "filed as h1")
	wantPosts(t, r, 1)
}
