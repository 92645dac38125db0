//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"handoffd/fakeapi"
	"handoffd/internal/handoff"
	"handoffd/internal/testkit/rig"
)

// A story brings h1 to a standing, with a host that quits when it is told.
type story struct {
	t *testing.T
	r *rig.Rig
	s *rig.Session
}

func twoCriteria() rig.Args {
	return rig.Need(1).With("acceptance_criteria", []string{"it answers 200", "it is fast"})
}

func (st story) file() string { return st.s.File(twoCriteria()) }

func (st story) advance(id string, to fakeapi.Stage) {
	st.r.API.Advance(id, to)
	st.refresh()
}

func (st story) refresh() {
	st.s.Call("get_handoff_status", aboutHandoff("h1").With("refresh", true)).OK()
}

func (st story) check(criterion int, passed bool) {
	st.s.Call("record_check", passCheck(criterion).With("passed", passed)).OK()
}

func (st story) handOver() { st.r.Run("update", "h1", "--deliverable", "Branch fix").OK() }

func (st story) giveUp() {
	st.s.Call("update_handoff", aboutHandoff("h1").With("no_longer_needed", true)).OK()
}

// draft returns the id of h1's approval.
func (st story) draft() string {
	return draftAlone(st.r.With("HANDOFFD_MONTHLY_LIMIT=0"), twoCriteria())
}

// quitAndChange stands in for time that passes with nothing running.
func (st story) quitAndChange(statement string) {
	st.s.Close()
	mustExec(st.t, st.r, statement)
}

const (
	farAhead  = "'2999-01-01T00:00:00.000Z'"
	stillSent = "UPDATE handoffs SET state = 'sending', handoff_id = NULL, poll_at = NULL, alarm_at = "
)

// A standingCase is a story, and what every interface must make of it.
type standingCase struct {
	name     string
	tell     func(story)
	standing handoff.Situation
	turn     handoff.Turn
	headline string // a part of it
	outcome  string // in the report
	news     string // the last that a hook gets about h1, if any
	message  string // the purpose of `handoffd message`, if it has a text
}

var draftCases = []standingCase{
	{
		name:     "waiting for approval",
		tell:     func(st story) { st.draft() },
		standing: handoff.DraftWaiting, turn: handoff.PersonsTurn,
		headline: "Waiting for approval", outcome: "draft", news: "approval_requested",
	},
	{
		name: "approved during an outage",
		tell: func(st story) {
			st.s.Close()
			id := st.draft()
			st.r.API.Close()
			approveAtTerminal(st.r, id).Exits(1)
			mustExec(st.t, st.r, "UPDATE approvals SET retry_at = "+farAhead)
		},
		standing: handoff.DraftGranted, turn: handoff.ServicesTurn,
		headline: "nothing has been sent", outcome: "not_sent", news: "approval_requested",
	},
	{
		name:     "denied",
		tell:     func(st story) { st.r.Terminal("deny", st.draft(), "--reason", "too dear").Wait().OK() },
		standing: handoff.DraftDenied, turn: handoff.AgentsTurn,
		headline: "Denied", outcome: "draft", news: "approval_requested",
	},
	{
		name: "never decided",
		tell: func(st story) {
			st.draft()
			st.quitAndChange("UPDATE approvals SET expires_at = requested_at")
		},
		standing: handoff.DraftExpired, turn: handoff.AgentsTurn,
		headline: "expired before anyone decided", outcome: "draft", news: "approval_requested",
	},
	{
		name: "voided by a link",
		tell: func(st story) {
			st.draft()
			st.r.Run("update", "h2", "--link", fileAndLoseTheAnswer(st.r, rig.Need(2))).OK()
		},
		standing: handoff.DraftHeld, turn: handoff.AgentsTurn,
		headline: "h2 has turned out to be filed", outcome: "draft", news: "approval_requested",
	},
	{
		name: "a draft that is given up",
		tell: func(st story) {
			st.draft()
			st.giveUp()
		},
		standing: handoff.Dropped, turn: handoff.NobodysTurn,
		headline: "no longer needed", outcome: "draft", news: "approval_requested",
	},
}

var filingCases = []standingCase{
	{
		name: "being sent",
		tell: func(st story) {
			st.file()
			st.quitAndChange(stillSent + farAhead)
		},
		standing: handoff.BeingSent, turn: handoff.ServicesTurn,
		headline: "Being sent", outcome: "sending",
	},
	{
		name: "a dead sender",
		tell: func(st story) {
			st.file()
			st.quitAndChange(stillSent + "created_at")
		},
		standing: handoff.AnswerLost, turn: handoff.PersonsTurn,
		headline: "answer was lost", outcome: "unconfirmed", news: "need_unconfirmed", message: "search",
	},
	{
		name: "a cut connection",
		tell: func(st story) {
			st.r.API.Inject(fakeapi.Fault{Route: fakeapi.Needs, Cut: true})
			st.s.Call("find_specialist", twoCriteria()).Fails("outcome_unknown")
		},
		standing: handoff.AnswerLost, turn: handoff.PersonsTurn,
		headline: "answer was lost", outcome: "unconfirmed", news: "need_unconfirmed", message: "search",
	},
	{
		name: "refused, and then a slot frees",
		tell: func(st story) {
			const full = `{"error":"too many open needs","max_open_needs":5}`
			st.r.API.Inject(fakeapi.Fault{Route: fakeapi.Needs, Times: 1, Status: 429, Body: full})
			st.s.Call("find_specialist", twoCriteria()).Fails("service_rejected")
			st.r.API.Advance(st.s.File(rig.Need(2)), fakeapi.Concluded)
			st.r.Run("poll").OK()
		},
		standing: handoff.NotFiled, turn: handoff.AgentsTurn,
		headline: "Not filed", outcome: "rejected", news: "slot_free",
	},
}

var filedCases = []standingCase{
	{
		name:     "pending",
		tell:     func(st story) { st.file() },
		standing: handoff.ToRoute, turn: handoff.ServicesTurn,
		headline: "to be routed", outcome: "pending",
	},
	{
		name: "an unknown status",
		tell: func(st story) {
			st.r.API.Edit(st.file(), func(h *fakeapi.Handoff) { h.Status = "cancelled" })
			st.refresh()
			st.s.Call("update_handoff", aboutHandoff("h1").With("acknowledged", true)).Has("unread", false)
			wantWords(st.t, st.r.Run("next").OK().Stdout, "cancelled")
		},
		standing: handoff.ToRoute, turn: handoff.PersonsTurn,
		headline: `status is "cancelled"`, outcome: "pending", news: "status_changed", message: "enquiry",
	},
	{
		name:     "routed",
		tell:     func(st story) { st.advance(st.file(), fakeapi.Routed) },
		standing: handoff.ToAccept, turn: handoff.SpecialistsTurn,
		headline: "Routed", outcome: "routed", news: "routed",
	},
	{
		name:     "accepted",
		tell:     func(st story) { st.advance(st.file(), fakeapi.Accepted) },
		standing: handoff.ToDeliver, turn: handoff.SpecialistsTurn,
		headline: "Accepted", outcome: "accepted", news: "accepted",
	},
	{
		name: "overdue",
		tell: func(st story) {
			st.file()
			st.quitAndChange("UPDATE handoffs SET deadline = created_at, alarm_at = created_at")
		},
		standing: handoff.PastDeadline, turn: handoff.PersonsTurn,
		headline: "Overdue", outcome: "pending", news: "deadline_expired", message: "chase",
	},
	{
		name: "no longer needed",
		tell: func(st story) {
			st.file()
			st.giveUp()
		},
		standing: handoff.ToWithdraw, turn: handoff.PersonsTurn,
		headline: "No longer needed", outcome: "pending", news: "withdrawal_due", message: "withdrawal",
	},
}

var deliveredCases = []standingCase{
	{
		name:     "checks before the delivery",
		tell:     func(st story) { st.advance(st.checkEarly(), fakeapi.Delivered) },
		standing: handoff.ToCheck, turn: handoff.AgentsTurn,
		headline: "criteria 1, 2 to check", outcome: "delivered", news: "delivered",
	},
	{
		name:     "every check passed",
		tell:     func(st story) { st.deliverAndCheck(true) },
		standing: handoff.VerdictDue, turn: handoff.PersonsTurn,
		headline: "every criterion passed", outcome: "delivered", news: "verdict_due", message: "verdict",
	},
	{
		name:     "a check failed, with no deliverable",
		tell:     func(st story) { st.deliverAndCheck(false) },
		standing: handoff.DeliverableDue, turn: handoff.PersonsTurn,
		headline: "no deliverable", outcome: "delivered", news: "deliverable_due", message: "deliverable",
	},
	{
		name: "the deliverable is handed over",
		tell: func(st story) {
			st.deliverAndCheck(false)
			st.handOver()
		},
		standing: handoff.ToCheck, turn: handoff.AgentsTurn,
		headline: "criteria 1, 2 to check", outcome: "delivered", news: "deliverable_added",
	},
	{
		name: "the verdict is sent",
		tell: func(st story) {
			st.deliverAndCheck(true)
			st.r.Run("message", "h1", "--sent").OK()
		},
		standing: handoff.AwaitingReply, turn: handoff.ServicesTurn,
		headline: "a message (verdict) went out", outcome: "delivered", news: "message_sent",
	},
	{
		name: "a dispute is settled",
		tell: func(st story) {
			st.advance(st.deliverAndCheck(false), fakeapi.Concluded)
			st.r.Terminal("settle", "h1", "--charged", "20").Wait().OK()
		},
		standing: handoff.Settled, turn: handoff.NobodysTurn,
		headline: "€20 charged", outcome: "concluded_failed", news: "settled",
	},
	{
		name: "a check of the deliverable failed",
		tell: func(st story) {
			st.deliverAndCheck(true)
			st.handOver()
			st.check(2, false)
		},
		standing: handoff.VerdictDue, turn: handoff.PersonsTurn,
		headline: "criterion 2 failed", outcome: "delivered", news: "verdict_due", message: "verdict",
	},
	{
		name:     "a verdict after passed checks",
		tell:     func(st story) { st.advance(st.deliverAndCheck(true), fakeapi.Concluded) },
		standing: handoff.Finished, turn: handoff.AgentsTurn,
		headline: "every criterion passed", outcome: "concluded_passed", news: "concluded",
	},
	{
		name:     "a verdict after early checks only",
		tell:     func(st story) { st.advance(st.checkEarly(), fakeapi.Concluded) },
		standing: handoff.Finished, turn: handoff.AgentsTurn,
		headline: "Concluded", outcome: "concluded_unchecked", news: "concluded",
	},
	{
		name: "a verdict against a failed check",
		tell: func(st story) {
			st.advance(st.deliverAndCheck(false), fakeapi.Concluded)
			wantWords(st.t, st.r.Run("message", "h1").OK().Stdout, "review the verdict", "it is fast", "Result: failed")
		},
		standing: handoff.DisputeDue, turn: handoff.PersonsTurn,
		headline: "although criterion 2 failed", outcome: "concluded_failed", news: "concluded", message: "dispute",
	},
	{
		name: "a verdict with no delivery time",
		tell: func(st story) {
			st.r.API.Edit(st.file(), func(h *fakeapi.Handoff) {
				h.Status = "completed"
				h.VerdictAt = time.Now()
				h.Verdict = "solved"
			})
			st.refresh()
		},
		standing: handoff.Finished, turn: handoff.AgentsTurn,
		headline: "no delivery on record", outcome: "concluded_unchecked", news: "concluded",
	},
}

// checkEarly files h1 and passes its criteria at once. It returns the handoff's id.
func (st story) checkEarly() string {
	id := st.file()
	st.check(1, true)
	st.check(2, true)
	st.refresh()
	return id
}

// deliverAndCheck has h1 delivered and its first criterion pass. It returns the handoff's id.
func (st story) deliverAndCheck(secondPasses bool) string {
	id := st.file()
	st.advance(id, fakeapi.Delivered)
	st.check(1, true)
	st.check(2, secondPasses)
	return id
}

func TestEveryInterfaceAgreesOnEveryStanding(t *testing.T) {
	t.Parallel()
	cases := slices.Concat(draftCases, filingCases, filedCases, deliveredCases)
	for _, situation := range handoff.Situations {
		if !slices.ContainsFunc(cases, func(c standingCase) bool { return c.standing == situation }) {
			t.Errorf("no story ends in %s", situation)
		}
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t).With(unwatched)
			teller := story{t: t, r: r, s: r.MCP()}
			c.tell(teller)
			teller.s.Close()

			// The commands come first, since they start no watcher to bring what is stored up to date.
			words := c.askCommands(t, r)
			c.askReport(r)
			s := startWithHookOnAllNews(t, r)
			wantStanding(t, r, s, string(c.standing), string(c.turn))
			s.Call("get_handoff", aboutHandoff("h1")).Has("headline", words.headline).Has("next_step", words.forAgent)
			c.hearNews(t, r, words)
			page := signInToPage(t, servePage(t, r)).sees(200, "handoffs/h1", nil)
			step := commandsForButtons.ReplaceAllString(words.forPerson, "")
			wantWords(t, pageText(page), withoutCodeMarks(words.headline), withoutCodeMarks(step))
		})
	}
}

// standingWords are a standing's texts, as the commands give them.
type standingWords struct{ headline, forAgent, forPerson string }

// commandsForButtons matches the sentences that end a step at a terminal, and that the page has buttons for.
var commandsForButtons = regexp.MustCompile(" (Run |To try now, run )?`handoffd (approve|message|settle|update) .*")

var nextStepLine = regexp.MustCompile(`(?m)^\s*next:?\s+(.+)$`)

func (c standingCase) askCommands(t *testing.T, r *rig.Rig) standingWords {
	t.Helper()
	shown := r.Run("show", "h1", "--json").OK().Has("standing", c.standing).Has("turn", c.turn)
	words := standingWords{headline: shown.Get("headline").Str, forAgent: shown.Get("next_step").Str}
	wantWords(t, words.headline, c.headline)
	r.Run("list", "--json").OK().Has(`handoffs.#(ref=="h1").standing`, c.standing)
	if c.turn != handoff.NobodysTurn {
		next := r.Run("next", "--json").OK().Has(`actions.#(ref=="h1").turn`, c.turn)
		wantWords(t, next.Get(`actions.#(ref=="h1").why`).Str, words.headline, words.forAgent)
	}

	atTerminal := r.Terminal("show", "h1").Wait().OK().Stdout
	wantWords(t, atTerminal, words.headline)
	step := nextStepLine.FindStringSubmatch(atTerminal)
	if step == nil {
		t.Fatalf("no next step in:\n%s", atTerminal)
	}
	words.forPerson = step[1]

	message := r.Run("message", "h1", "--json").OK()
	pointsToMessage := strings.Contains(words.forPerson, "handoffd message h1")
	if hasText := message.Get("text").Str != ""; hasText != pointsToMessage || hasText != (c.message != "") {
		t.Errorf("the step is %q, and the message %s", words.forPerson, message.Stdout)
	}
	if c.message != "" {
		message.Has("purpose", c.message)
	}
	return words
}

func (c standingCase) askReport(r *rig.Rig) {
	const row = `handoffs.#(ref=="h1").`
	report := r.Run("report", "--format", "json").OK()
	report.Has(row+"standing", c.standing).Has(row+"turn", c.turn).Has(row+"outcome", c.outcome)
}

// startWithHookOnAllNews starts a host whose hook gets the news from the beginning, with h1 as it now stands.
func startWithHookOnAllNews(t *testing.T, r *rig.Rig) *rig.Session {
	r.Config(hookConfig(t, "cat >>heard"))
	r.Run("poll") // which makes the hook's cursor, and fails if the story has closed the service
	mustExec(t, r, "UPDATE cursors SET seq = 0")
	return r.MCP()
}

func (c standingCase) hearNews(t *testing.T, r *rig.Rig, words standingWords) {
	t.Helper()
	if c.news == "" {
		return
	}
	var news gjson.Result
	rig.Eventually(t, c.news+" at the hook", func() bool {
		heard, _ := os.ReadFile(filepath.Join(r.UserHome, "heard"))
		news = gjson.GetBytes(heard, `..#(ref=="h1")#|@reverse|0`)
		return news.Get("kind").Str == c.news && strings.HasSuffix(string(heard), "\n")
	})
	for field, want := range map[string]string{
		"standing":  string(c.standing),
		"turn":      string(c.turn),
		"headline":  words.headline,
		"next_step": words.forPerson,
	} {
		if got := news.Get(field).Str; got != want {
			t.Errorf("the hook's %s is %q, want %q", field, got, want)
		}
	}
}
