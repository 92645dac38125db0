package e2e

import (
	"encoding/csv"
	"html"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"handoffd/fakeapi"
	"handoffd/internal/handoff"
	"handoffd/internal/testkit/rig"
)

// A person takes the steps of h1 that are a person's, through one interface.
type person interface {
	// send reads the message that is due, marks it as sent, and returns it.
	send() string
	handOver(deliverable string)
	giveUp()
	acknowledge()
	settle(amount string)
	// agenda returns what the person is shown as needing attention.
	agenda() string
}

type personAtTerminal struct{ *rig.Rig }

func (p personAtTerminal) do(args ...string) string { return p.Terminal(args...).Wait().OK().Stdout }

func (p personAtTerminal) send() string {
	text := p.Run("message", "h1").OK().Stdout
	p.do("message", "h1", "--sent")
	return strings.TrimSpace(text)
}

func (p personAtTerminal) handOver(work string) { p.do("update", "h1", "--deliverable", work) }
func (p personAtTerminal) giveUp()              { p.do("update", "h1", "--no-longer-needed") }
func (p personAtTerminal) acknowledge()         { p.do("update", "h1", "--ack") }
func (p personAtTerminal) settle(amount string) { p.do("settle", "h1", "--charged", amount) }
func (p personAtTerminal) agenda() string       { return p.do("next") }

type personAtPage struct{ pageUser }

func (p personAtPage) screen(texts ...string) string {
	return p.sees(200, "handoffs/h1", nil, texts...)
}

// submit sends a form, which the handoff's screen must offer.
func (p personAtPage) submit(name string, form url.Values) {
	p.screen(`/handoffs/h1/` + name + `"`)
	p.sees(200, "handoffs/h1/"+name, form)
}

func (p personAtPage) send() string {
	body := p.screen("I sent it")
	text := html.UnescapeString(pageMatches(body, `(?s)<textarea id="message" name="text">(.*?)</textarea>`))
	form := buttonForm(body, "sent")
	form.Set("text", strings.ReplaceAll(text, "\n", "\r\n")) // as a browser sends it
	p.submit("sent", form)
	return text
}

func (p personAtPage) handOver(work string) { p.submit("deliverable", pageForm("deliverable", work)) }
func (p personAtPage) giveUp()              { p.submit("unneeded", pageForm()) }
func (p personAtPage) acknowledge()         { p.submit("acknowledge", buttonForm(p.screen(), "acknowledge")) }
func (p personAtPage) settle(amount string) { p.submit("settle", pageForm("charged", amount)) }

func (p personAtPage) agenda() string {
	attention, _, _ := strings.Cut(p.sees(200, "", nil), `<h2 class="sentence">`)
	return pageText(attention)
}

// A journey is one need, h1, with the agent that filed it and the person who pays for it.
type journey struct {
	*rig.Rig
	person
	t     *testing.T
	agent *rig.Session
	id    string
}

func startJourney(t *testing.T) *journey {
	t.Helper()
	r := rig.New(t).With(unwatched)
	j := &journey{Rig: r, person: personAtTerminal{r}, t: t, agent: r.MCP()}
	j.id = j.agent.File(rig.Need(1))
	return j
}

// byCommandsAndPage plays a journey once through each.
func byCommandsAndPage(t *testing.T, play func(*journey)) {
	t.Parallel()
	t.Run("commands", func(t *testing.T) {
		t.Parallel()
		play(startJourney(t))
	})
	t.Run("page", func(t *testing.T) {
		t.Parallel()
		j := startJourney(t)
		j.person = personAtPage{signInToPage(t, servePage(t, j.Rig))}
		play(j)
	})
}

func (j *journey) refresh() rig.Result {
	return j.agent.Call("get_handoff_status", aboutHandoff("h1").With("refresh", true))
}

func (j *journey) reach(stage fakeapi.Stage) {
	j.API.Advance(j.id, stage)
	j.refresh().OK()
}

func (j *journey) deliverAgain() {
	controlFake(j.t, j.Rig, 200, "PATCH", "handoffs/"+j.id, `{"delivered_at": "now"}`)
	j.refresh().OK()
}

func (j *journey) check(passed bool) {
	j.agent.Call("record_check", passCheck(1).With("passed", passed)).OK()
}

func (j *journey) stands(standing, turn string) {
	j.t.Helper()
	wantStanding(j.t, j.Rig, j.agent, standing, turn)
}

// sends has the person send the message that is due, which the log must then hold as it was sent.
func (j *journey) sends(purpose string, words ...string) {
	j.t.Helper()
	text := j.send()
	wantWords(j.t, text, append(words, "Need: ")...)
	const last = "SELECT detail ->> ? FROM audit_events WHERE kind = 'message_sent' ORDER BY seq DESC LIMIT 1"
	if got, logged := j.Text(last, "purpose"), j.Text(last, "text"); got != purpose || logged != text {
		j.t.Errorf("the log has the %s:\n%q\nwant the %s:\n%q", got, logged, purpose, text)
	}
	j.stands("awaiting_reply", "service")
}

// letPatienceEnd moves the last message into the past, since a real process's clock cannot be moved.
// Another message must follow before the log is verified.
func (j *journey) letPatienceEnd() {
	const move = "UPDATE handoffs SET message_sent_at = ?, alarm_at = ?"
	mustExec(j.t, j.Rig, move, rig.In(-handoff.Patience-time.Second), rig.In(-time.Second))
}

// hasEnded fails unless nothing is left on any list, and the report says what SQL does.
func (j *journey) hasEnded(outcome string, charged, estimate float64) {
	j.t.Helper()
	j.agent.Call("get_next_actions", nil).Has("actions", "[]").Has("unread", 0)
	j.agent.Call("list_handoffs", rig.Args{"state": "open"}).Has("handoffs", "[]")
	if agenda := j.agenda(); strings.Contains(agenda, "h1") || !strings.Contains(agenda, "Nothing") {
		j.t.Errorf("the person is still shown: %s", agenda)
	}
	if brief := j.Run("brief").OK().Stdout; brief != "" {
		j.t.Errorf("a new conversation is still told: %s", brief)
	}
	wantRows(j.t, j.Rig, "SELECT count(poll_at) FROM handoffs", "0")

	report := j.Run("report", "--json").OK().Has("handoffs.0.outcome", outcome)
	report.Has("totals.estimated_charges.at_most", estimate)
	inSQL, _ := strconv.ParseFloat(j.Text("SELECT total(charged) FROM handoffs"), 64)
	total := report.Get("totals.estimated_charges.charged.EUR").Float()
	sheet, err := csv.NewReader(strings.NewReader(j.Run("report", "--format", "csv").OK().Stdout)).ReadAll()
	if err != nil {
		j.t.Fatal(err)
	}
	inSheet, _ := strconv.ParseFloat(sheet[1][slices.Index(sheet[0], "charged")], 64)
	if inSQL != charged || total != charged || inSheet != charged {
		j.t.Errorf("charged: %v in SQL, %v in the totals and %v in the sheet, want %v", inSQL, total, inSheet, charged)
	}
	j.Run("audit", "verify").OK()
}

func TestADeliveryThatPasses(t *testing.T) {
	byCommandsAndPage(t, func(j *journey) {
		j.reach(fakeapi.Delivered)
		next := j.agent.Call("get_next_actions", nil)
		wantWords(j.t, next.Text(), "deliverable does not come through these tools")
		j.check(true)
		j.stands("verdict_due", "person")
		j.sends("verdict", "Every acceptance criterion passed")
		j.reach(fakeapi.Concluded)
		j.stands("concluded", "agent")
		j.agenda()
		j.acknowledge()
		j.hasEnded("concluded_passed", 0, 99)
		j.settle("€99")
		j.hasEnded("concluded_passed", 99, 0)
	})
}

func TestADeliveryThatNeedsItsDeliverable(t *testing.T) {
	byCommandsAndPage(t, func(j *journey) {
		j.reach(fakeapi.Delivered)
		j.check(false)
		j.stands("deliverable_due", "person")
		j.sends("deliverable", "we have not received the deliverable")
		j.handOver("Branch fix-refresh")
		j.stands("awaiting_checks", "agent")
		wantWords(j.t, j.agent.Call("get_next_actions", nil).Text(), "Branch fix-refresh")
		j.check(true)
		j.sends("verdict", "Every acceptance criterion passed")
		j.reach(fakeapi.Concluded)
		j.settle("99")
		j.hasEnded("concluded_passed", 99, 0)
	})
}

func TestADeliveryThatFailsAndComesAgain(t *testing.T) {
	byCommandsAndPage(t, func(j *journey) {
		j.reach(fakeapi.Delivered)
		j.handOver("Branch fix-refresh")
		j.check(false)
		j.stands("verdict_due", "person")
		j.sends("verdict", "criterion 1 failed")
		j.deliverAgain()
		j.stands("awaiting_checks", "agent")
		j.check(true)
		j.sends("verdict", "Every acceptance criterion passed")
		j.reach(fakeapi.Concluded)
		j.settle(" 99 EUR ")
		j.hasEnded("concluded_passed", 99, 0)
	})
}

func TestADispute(t *testing.T) {
	byCommandsAndPage(t, func(j *journey) {
		j.reach(fakeapi.Delivered)
		j.handOver("Branch fix-refresh")
		j.check(false)
		j.sends("verdict", "criterion 1 failed")
		j.reach(fakeapi.Concluded)
		j.stands("dispute_due", "person")
		j.agent.Call("update_handoff", aboutHandoff("h1").With("acknowledged", true)).Has("unread", false)
		j.stands("dispute_due", "person")
		j.Run("report", "--json").OK().Has("totals.estimated_charges.at_most", 99).Has("handoffs.0.estimated_at_most", 99)
		j.sends("dispute", "Please review the verdict")
		j.settle("49,50")
		j.stands("settled", "nobody")
		j.hasEnded("concluded_failed", 49.5, 0)
	})
}

func TestAWithdrawal(t *testing.T) {
	byCommandsAndPage(t, func(j *journey) {
		j.reach(fakeapi.Routed)
		j.giveUp()
		j.stands("no_longer_needed", "person")
		j.sends("withdrawal", "Please withdraw it")
		wantWords(j.t, strings.ToLower(j.agenda()), "settle it")
		j.settle("0")
		j.hasEnded("settled", 0, 0)
	})
}

func TestAChaseThatGoesUnanswered(t *testing.T) {
	byCommandsAndPage(t, func(j *journey) {
		j.reach(fakeapi.Accepted)
		makeOverdue(j.t, j.Rig, "h1")
		awaitKind(j.t, j.Rig, "deadline_expired")
		j.stands("overdue", "person")
		j.sends("chase", "past its deadline")
		j.letPatienceEnd()
		awaitKind(j.t, j.Rig, "reply_overdue")
		j.stands("overdue", "person")
		wantWords(j.t, j.agenda(), "h1")
		j.sends("chase", "have had no reply")
		j.settle("0")
		mustExec(j.t, j.Rig, "UPDATE handoffs SET deadline = (SELECT body ->> 'deadline' FROM filings)")
		j.hasEnded("settled", 0, 0)
	})
}
