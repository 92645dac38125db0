package e2e

import (
	"html"
	"net/url"
	"strings"
	"testing"

	"handoffd/fakeapi"
	"handoffd/internal/testkit/rig"
)

// dealtWith returns a home whose h1 was handed over, written about and settled, with text in each of the first two.
func dealtWith(t *testing.T, text string) *rig.Rig {
	t.Helper()
	j := startJourney(t)
	j.handOver("See " + text)
	j.check(true)
	j.Run("message", "h1", "--sent", "--text", "It works.\r\n"+text).OK()
	j.settle("99")
	j.agent.Close().OK()
	return j.Rig
}

func TestTheDeliverableAndTheTextAsSentAreMaskedAndStayLocal(t *testing.T) {
	t.Parallel()
	secret := pastedSecret()
	r := dealtWith(t, "password="+secret)
	shown := r.Run("show", "h1", "--json").OK().Has("deliverable", "See password=***")
	wantRows(t, r, "SELECT detail ->> 'text' FROM audit_events WHERE kind = 'message_sent'", "It works.\npassword=***")
	wantNowhere(t, r, []string{shown.Stdout}, secret)
	wantPosts(t, r, 1)
}

func TestEraseTakesTheDeliverableAndTheMessagesAndLeavesTheCharge(t *testing.T) {
	t.Parallel()
	r := dealtWith(t, eraseWord)
	eraseAtTerminal(r, "h1").OK()
	checkErased(t, r)
	r.Run("report", "--json").OK().Has("handoffs.0.charged", 99).Has("handoffs.0.standing", "settled")
	r.Run("update", "h1", "--deliverable", eraseWord).OK()
	checkErased(t, r)
}

func TestVerifyComparesTheDealings(t *testing.T) {
	t.Parallel()
	r := dealtWith(t, "the branch")
	reset := resetter(t, r)
	for _, change := range []string{
		"deliverable = 'another'", "deliverable_at = created_at", "message_purpose = 'chase'",
		"message_sent_at = NULL", "settled_at = NULL", "charged = 0", "charged_currency = 'USD'",
	} {
		reset()
		mustExec(t, r, "UPDATE handoffs SET "+change)
		column, _, _ := strings.Cut(change, " ")
		out := r.Run("audit", "verify").Exits(1)
		wantWords(t, out.Stdout+out.Stderr, "h1", column)
	}
}

func TestEachDeliveryWakesTheAgent(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	shop := workIn(t, r, "shop")
	id := shop.file(1)
	waker := shop.start("wake")
	for n, deliver := range []func(){
		func() { shop.reach(id, fakeapi.Delivered) },
		func() { r.Run("update", "h1", "--deliverable", "Branch fix").OK() },
		func() {
			controlFake(t, r, 200, "PATCH", "handoffs/"+id, `{"delivered_at": "now"}`)
			r.Run("poll").OK()
		},
	} {
		deliver()
		rig.Eventually(t, "a wake", func() bool { return strings.Count(waker.Stdout(), wakeLine("h1", "is delivered")) > n })
		r.Run("check", "h1", "--criterion", "1", "--failed").OK()
		r.Run("update", "h1", "--ack").OK()
	}
}

func TestOnlyAPersonSettlesAndOnlyWhatMayHaveBeenFiled(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	fileNeeds(r, 1)
	draftAlone(r.With("HANDOFFD_MONTHLY_LIMIT=0"), rig.Need(2))
	r.Run("settle", "h1", "--charged", "0", "--json").Exits(1).Has("error.code", "policy_violation")
	for cause, args := range map[string][]string{
		"nothing to settle": {"h2", "--charged", "0"},
		"must be an amount": {"h1", "--charged", "-5"},
		"thousands":         {"h1", "--charged", "1.200"},
		"must be given":     {"h1"},
	} {
		wantWords(t, r.Terminal(append([]string{"settle"}, args...)...).Wait().Exits(1).Stdout, cause)
	}
	wantRows(t, r, "SELECT count(settled_at) FROM handoffs", "0")
}

func TestTheContactIsShownWhereAMessageIsDue(t *testing.T) {
	t.Parallel()
	j := startJourney(t)
	j.giveUp()
	pageWith := func(contact string) string {
		server := j.With("HANDOFFD_CONTACT=" + contact).Terminal("web")
		defer server.Kill()
		return signInToPage(t, pageLink(t, server)).sees(200, "handoffs/h1", nil, "Please withdraw it")
	}
	pageLacks(t, pageWith(""), "mailto:")
	const form = "https://help.example/contact"
	linked := pageWith(form)
	wantWords(t, linked, `href="`+form+`"`)
	pageLacks(t, linked, "mailto:")

	const address = "help@service.example"
	message := j.With("HANDOFFD_CONTACT= "+address).Run("message", "h1").OK()
	wantWords(t, message.Stderr, "Send this to "+address)
	mail, err := url.Parse(html.UnescapeString(pageMatches(pageWith(address), `id="mail" href="(.*?)"`)))
	if err != nil || mail.Opaque != address || mail.Query().Get("body")+"\n" != message.Stdout {
		t.Errorf("the mail is %v (%v), and the message:\n%s", mail, err, message.Stdout)
	}
	wantWords(t, j.With("HANDOFFD_CONTACT=call Bob").Run("message", "h1").Exits(1).Stderr, "HANDOFFD_CONTACT")
}

func TestSeveralRefsAreEachDealtWith(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	fileNeeds(r, 1, 2, 3)
	for _, h := range r.API.Handoffs() {
		r.API.Advance(h.ID, fakeapi.Concluded)
	}
	r.Run("poll").OK()
	r.Run("next").OK()
	missing := r.Run("update", "h1", "h99", "H2", "--ack").Exits(1).Stderr
	wantWords(t, missing, "h99", "`handoffd list`")
	wantRows(t, r, "SELECT ref FROM handoffs WHERE unread", "h3")
	r.Run("archive", "h1,", "h3").OK()
	wantRows(t, r, "SELECT ref FROM handoffs WHERE archived_at NOTNULL", "h1 h3")
}

func TestAPersonWhoBacksOutLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	fileNeeds(r, 1)
	person := r.Keyless().With("HANDOFFD_MONTHLY_LIMIT=1")
	person.Terminal("archive", "h1").Answer("[y/N]", "n").Wait().Exits(1)
	filing := append(fileCommandAbout("Uploads stall at half their size"), "--distinct-from", "h1")
	r.With("HANDOFFD_MONTHLY_LIMIT=1").Terminal(filing...).Answer("[y/N]", "n").Wait().Exits(1)
	wantRows(t, r, "SELECT count(*) FROM handoffs UNION ALL SELECT count(*) FROM approvals", "1 0")

	r.With("HANDOFFD_MONTHLY_LIMIT=1").Terminal(filing...).Answer("[y/N]", "y").Wait().OK()
	person.Terminal("archive", "h1").Answer("[y/N]", "y").Wait().OK()
	wantRows(t, r, "SELECT state FROM approvals", "used used")
	wantRows(t, r, "SELECT ref FROM handoffs WHERE archived_at NOTNULL", "h1")
	wantPosts(t, r, 2)
	intact(t, r)
}

func TestAPersonIsAskedInPlaceAboutACriticalCallThatAnAgentAskedFor(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Config("[risk]\narchive_handoff = 'critical'")
	endingAskToArchive(r.MCP())
	r.Terminal("archive", "h1").Answer("[y/N]", "y").Wait().OK()
	wantRows(t, r, "SELECT state FROM approvals", "used")
}

func TestAnApprovalThatMetAnOutageSaysSo(t *testing.T) {
	r := filingAt(t, "high")
	id := draftAlone(r, rig.Need(1))
	r.API.Inject(fakeapi.Fault{Route: fakeapi.Needs, Status: 503})
	wantWords(t, approveAtTerminal(r, id).Exits(1).Stdout, "503")
	wantWords(t, r.Terminal("approvals", "--all").Wait().OK().Stdout, "503")
	signInToPage(t, servePage(t, r)).sees(200, "approvals/"+id, nil, "503")
}

func TestTheHomeScreenSaysWhoseTurnItIsAndAcknowledgesWhatIsOnlyUnread(t *testing.T) {
	t.Parallel()
	r := rig.New(t).With(unwatched)
	s := r.MCP()
	for n, stage := range []fakeapi.Stage{fakeapi.Routed, fakeapi.Concluded, fakeapi.Delivered, fakeapi.Delivered} {
		r.API.Advance(s.File(rig.Need(n).With("project", "/srv/MyShop")), stage)
	}
	r.Run("poll").OK()
	s.Call("record_check", passCheck(1).With("handoff_id", "h4").With("passed", false)).OK()
	u := signInToPage(t, servePage(t, r))
	home := u.sees(200, "", nil, "MyShop")
	attention, list, _ := strings.Cut(home, `id="list"`)
	wantWords(t, pageText(list), "a check failed your turn", "the agent’s turn", "the specialist’s turn")
	if order := pageMatches(attention, `class="ref">(h\d+)`); !strings.HasPrefix(order, "h4 h3 ") {
		t.Errorf("the order is %s", order)
	}

	form := buttonForm(home, "acknowledge")
	form["ref"] = strings.Fields(pageMatches(home, `name="ref" value="(\w+)"`))
	u.sees(200, "acknowledge", form)
	wantRows(t, r, "SELECT ref FROM handoffs WHERE unread", "h3 h4")
}

func TestThePageNeverOffersStaleTextToCopy(t *testing.T) {
	t.Parallel()
	j := startJourney(t)
	j.handOver("Branch fix")
	j.check(true)
	tab := openBrowserTab(t, j.Terminal("web"))
	tab.open(tab.eval("document.querySelector('#list .title').href"))
	tab.use("#message", "e.select()").await("message.value.includes('Every acceptance criterion passed')")
	j.check(false)
	tab.await("message.value.includes('criterion 1 failed')")

	tab.typeInto("#message", "My own words.")
	j.check(true)
	tab.shows(".outdated").await("!copy.checkVisibility() && message.value.includes('My own words.')")
}

func TestSigningOutEndsEverySignInOfABrowserAndItsOtherTabsSaySo(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	fileNeeds(r, 1)
	tab := openBrowserTab(t, r.Terminal("web"))
	home := tab.eval("location.href")
	tab.open(pageLink(t, r.Terminal("web", "--link"))).click("#signin").shows("#list")
	tab.eval("fetch(document.getElementById('signout').form.action, {method: 'POST'})") // as another tab would
	tab.shows("#left")
	tab.open(home).shows(".door")
}
