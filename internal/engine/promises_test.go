package engine_test

import (
	"cmp"
	"context"
	"crypto/rand"
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"handoffd/fakeapi"
	"handoffd/internal/action"
	"handoffd/internal/audit"
	"handoffd/internal/handoff"
	"handoffd/internal/rawjson"
	"handoffd/internal/testkit/property"
	"handoffd/internal/testkit/rig"
)

// A modelNeed is what must be true of one need, whatever has happened to it.
type modelNeed struct {
	args       rig.Args
	sharesWord bool   // with the others that do
	ref        string // set while it is open, and so must not be sent
	id         string // set once handoffd has been told it
	lostID     string // the service has it, but handoffd never heard
	erased     bool   // while it is open
	filing     *modelFiling
	approvals  []*modelApproval // those that wait or are denied, oldest first
}

// A modelFiling is one putting forward of a need, with the filings that were in flight and so were judged by it.
type modelFiling struct{ judged []*modelFiling }

type modelApproval struct {
	id, ref   string
	filing    *modelFiling
	denied    bool
	expires   time.Time
	posts     int  // how many had been made when it was asked for
	overtaken bool // a denial has been overruled since, so a need is in flight that it may not have been shown
}

// live returns the approval or denial that a filing of n goes by, or nil.
func (n *modelNeed) live() *modelApproval {
	if len(n.approvals) == 0 {
		return nil
	}
	return n.approvals[len(n.approvals)-1]
}

// inFlight returns n's ref and filing, if it is open or waits for approval.
func (n *modelNeed) inFlight() (string, *modelFiling) {
	if a := n.live(); n.ref == "" && a != nil && !a.denied {
		return a.ref, a.filing
	}
	if n.ref == "" {
		return "", nil
	}
	return n.ref, n.filing
}

func (n *modelNeed) forget(ended func(*modelApproval) bool) {
	n.approvals = slices.DeleteFunc(n.approvals, ended)
}

// A model drives two processes on one home. The second needs approval to file.
// Two of its needs share a word, and the third shares none.
type model struct {
	*sim
	gated  *sim
	needs  []*modelNeed
	secret string        // every secret starts with it
	holder fakeapi.Agent // with its current key
	hasID  bool          // its keys come with its agent id

	posts    int
	days     int               // that have been let go by
	answered []string          // "tool|outcome" for each of the agent's calls
	refs     map[string]string // by each id ever returned
}

// The flags -rapid.seed and -rapid.checks make it search further.
func TestPromisesHoldInAnyOrderOfEvents(t *testing.T) {
	defaults := map[string]string{"rapid.checks": "30", "rapid.nofailfile": "true"}
	flag.Visit(func(given *flag.Flag) { delete(defaults, given.Name) })
	for name, value := range defaults {
		_ = flag.Set(name, value)
		defer flag.Set(name, flag.Lookup(name).DefValue) //nolint:errcheck // its own default is valid
	}
	property.Check(t, func(rt *rapid.T) {
		m := &model{sim: newSim(t), secret: "cxa_" + rand.Text(), refs: map[string]string{}}
		m.holder = m.Agent
		m.hasID = rapid.Bool().Draw(rt, "has an agent id")
		m.stop()
		m.startProcesses()
		defer func() { m.stop(); m.gated.stop(); m.API.Close() }()
		for n := range 3 {
			need := rig.Need(n).With("deadline", "30m").With("notes", "the key was "+m.secret)
			if n < 2 {
				need = need.With("gap_summary", fmt.Sprint(need["gap_summary"], " webhook"))
			}
			m.needs = append(m.needs, &modelNeed{args: need, sharesWord: n < 2})
		}
		steps := map[string]func(*rapid.T){"": m.check, "poll": m.poll, "rotate": m.rotate, "lapse": m.lapse}
		for name, step := range map[string]func(*rapid.T, *modelNeed){
			"file": m.fileAnyhow, "crash": m.crash, "overlook": m.overlook, "insist": m.insist, "link": m.link,
			"ask": m.ask, "approve": m.approve, "deny": m.deny, "overrule": m.overrule, "askAsPerson": m.askAsPerson,
			"advance": m.advance, "read": m.read, "archive": m.archive, "erase": m.erase,
		} {
			steps[name] = func(rt *rapid.T) { step(rt, m.needs[rapid.IntRange(0, len(m.needs)-1).Draw(rt, "need")]) }
		}
		if rapid.IntRange(0, 2).Draw(rt, "focus") == 2 { // or else needs are open too soon for denials to meet
			maps.DeleteFunc(steps, func(name string, _ func(*rapid.T)) bool {
				return !slices.Contains([]string{"", "ask", "approve", "deny", "overrule", "askAsPerson", "advance"}, name)
			})
		}
		rt.Repeat(steps)
		m.checkFile(rt)
	})
}

// startProcesses starts both processes with the current key.
func (m *model) startProcesses() {
	declared := fakeapi.Agent{Key: m.holder.Key}
	if m.hasID {
		declared.ID = m.holder.ID
	}
	m.sim = m.beside(m.As(declared))
	m.Config("[risk]\nfind_specialist = \"high\"\n")
	m.gated = m.another()
	m.Config("")
}

// others returns the refs of the needs in flight but for n, and a filing that has judged them.
func (m *model) others(n *modelNeed) (refs []string, filing *modelFiling) {
	refs, filing = []string{}, &modelFiling{}
	for _, other := range m.needs {
		if ref, theirs := other.inFlight(); ref != "" && other != n {
			refs = append(refs, ref)
			filing.judged = append(filing.judged, theirs)
		}
	}
	return refs, filing
}

// worded returns n's arguments with a secret that no other call has, and with no word about other needs.
func (m *model) worded(n *modelNeed) rig.Args {
	criteria := append([]string{"it accepts " + m.secret + rand.Text()}, n.args["acceptance_criteria"].([]string)...)
	return n.args.With("acceptance_criteria", criteria).With("distinct_from", []string{})
}

// distinct returns n's arguments, with the word that it is none of the other needs in flight.
func (m *model) distinct(n *modelNeed) (rig.Args, *modelFiling) {
	refs, filing := m.others(n)
	return m.worded(n).With("distinct_from", refs), filing
}

// agent makes a call whose outcome must be one of those given.
func (m *model) agent(t *rapid.T, s *sim, tool string, args rig.Args, outcomes ...string) gjson.Result {
	res := s.call(tool, args)
	outcome := cmp.Or(res.Get("error.code").Str, "ok")
	m.answered = append(m.answered, tool+"|"+outcome)
	if !strings.Contains(strings.Join(outcomes, " "), outcome) || strings.Contains(res.Raw, m.secret) {
		t.Fatalf("%s: want %v and no secret, got %s", tool, outcomes, res)
	}
	return res
}

// learn notes the id that a result gives for n.
func (m *model) learn(n *modelNeed, ref, id string) {
	n.ref, n.id, n.lostID, m.refs[id] = ref, id, "", ref
}

func (m *model) newestID() string {
	all := m.API.Handoffs()
	return all[len(all)-1].ID
}

// repeats files n if it is open or has a live approval or denial. That settles the answer, whatever
// the process's risk or the call's word about other needs, and nothing may be sent.
func (m *model) repeats(t *rapid.T, s *sim, n *modelNeed) bool {
	a := n.live()
	if n.ref == "" && a == nil {
		return false
	}
	args := m.worded(n)
	switch rapid.IntRange(0, 2).Draw(t, "word") {
	case 1:
		all, _ := m.others(nil)
		args = args.With("distinct_from", all)
	case 2:
		args = args.With("allow_duplicate", n.ref == "")
	}
	var got, want string
	file := func(outcomes ...string) gjson.Result { return m.agent(t, s, "find_specialist", args, outcomes...) }
	switch {
	case n.id != "":
		res := file("ok", "possible_duplicate") // if it is overdue or archived
		got, want = cmp.Or(res.Get("tracking.ref").Str, res.Get("error.ref").Str), n.ref
	case n.ref != "":
		got, want = file("outcome_unknown").Get("error.ref").Str, n.ref
	case a.denied:
		got, want = file("permission_denied").Get("error.approval_id").Str, a.id
	default:
		got, want = file("confirmation_required").Get("error.approval_id").Str, a.id
	}
	if got != want {
		t.Fatalf("the repeat names %s, want %s", got, want)
	}
	return true
}

func (m *model) fileAnyhow(t *rapid.T, n *modelNeed) {
	if m.repeats(t, m.sim, n) {
		return
	}
	var args rig.Args
	args, n.filing = m.distinct(n)
	file := func(outcome string) gjson.Result { return m.agent(t, m.sim, "find_specialist", args, outcome) }
	quoting := `{"error":"no good: ` + m.secret + `"}`
	switch m.posts++; rapid.SampledFrom([]string{"filed", "filed", "filed", "rejected", "5xx", "cut", "down"}).Draw(t, "fate") {
	case "filed":
		m.learn(n, file("ok").Get("tracking.ref").Str, m.newestID())
	case "rejected":
		m.API.Inject(fakeapi.Fault{Route: fakeapi.Needs, Times: 1, Status: 400, Body: quoting})
		file("service_rejected")
	case "5xx":
		m.API.Inject(fakeapi.Fault{Route: fakeapi.Needs, Times: 1, Status: 502, Body: quoting})
		n.ref = file("outcome_unknown").Get("error.ref").Str
	case "cut":
		m.API.Inject(fakeapi.Fault{Route: fakeapi.Needs, Times: 1, After: true, Cut: true})
		n.ref = file("outcome_unknown").Get("error.ref").Str
		n.lostID = m.newestID()
	case "down":
		m.API.Close()
		file("service_unavailable")
		if m.posts--; m.API.Reopen() != nil {
			t.Fatal("the fake lost its port")
		}
	}
}

// overlook files n without a word about one of the needs in flight, and must be asked about just that one.
func (m *model) overlook(t *rapid.T, n *modelNeed) {
	others, _ := m.others(n)
	if n.ref != "" || n.live() != nil || len(others) == 0 {
		t.Skip("nothing to overlook")
	}
	overlooked := rapid.SampledFrom(others).Draw(t, "overlooked")
	named := slices.DeleteFunc(others, func(ref string) bool { return ref == overlooked })
	s := []*sim{m.sim, m.gated}[rapid.IntRange(0, 1).Draw(t, "process")]
	res := m.agent(t, s, "find_specialist", m.worded(n).With("distinct_from", named), "possible_duplicate")
	if asked := res.Get("error.open.#.ref").Raw; asked != `["`+overlooked+`"]` {
		t.Fatalf("want a question about %s, got %s", overlooked, res)
	}
}

// insist files n with allow_duplicate, which needs a person only if n may repeat an unconfirmed need.
func (m *model) insist(t *rapid.T, n *modelNeed) {
	if m.repeats(t, m.sim, n) {
		return
	}
	_, filing := m.others(n)
	args := m.worded(n).With("allow_duplicate", true).With("deadline", "20d")
	if slices.ContainsFunc(m.needs, func(other *modelNeed) bool {
		return other.ref != "" && other.id == "" && (other.erased || other.sharesWord && n.sharesWord)
	}) {
		m.waits(n, filing, m.agent(t, m.sim, "find_specialist", args, "confirmation_required"))
		return
	}
	ref := m.agent(t, m.sim, "find_specialist", args, "ok").Get("tracking.ref").Str
	m.posts++
	n.filing = filing
	m.learn(n, ref, m.newestID())
}

// rotate replaces the key. If the new one is not recognised, it may send no need that
// is in flight, whatever it says, until a person has joined the accounts.
func (m *model) rotate(t *rapid.T) {
	account := func() string { return m.agent(t, m.sim, "get_permissions", nil, "ok").Get("account").Str }
	before := account()
	provable := m.hasID && m.Int("SELECT count(*) FROM handoffs WHERE origin = 'filed' AND handoff_id NOTNULL") > 0
	m.API.Revoke(m.holder)
	m.holder = m.API.Rotate(m.holder)
	m.stop()
	m.gated.stop()
	m.startProcesses()
	after := account()
	if after == before {
		return
	}
	if provable {
		t.Fatalf("the new key got account %s, although it can be proven to be %s's", after, before)
	}
	inFlight, _ := m.others(nil)
	for _, n := range m.needs {
		if ref, _ := n.inFlight(); ref != "" {
			args := m.worded(n).With("allow_duplicate", true).With("distinct_from", inFlight)
			res := m.agent(t, m.sim, "find_specialist", args, "confirmation_required")
			if strings.Contains(res.Raw, before) || slices.Contains(inFlight, res.Get("error.ref").Str) {
				t.Fatalf("the new key learns of the other account: %s", res)
			}
		}
	}
	if res := m.person("merge_accounts", rig.Args{"from": after, "into": before}); res.Get("error").Exists() {
		t.Fatalf("not merged: %s", res)
	}
	m.voidWaiting(t)
}

// voidWaiting follows a link or a merge, after which no filing that waited can be approved.
func (m *model) voidWaiting(t *rapid.T) {
	for _, n := range m.needs {
		n.forget(func(a *modelApproval) bool {
			if !a.denied {
				m.cannotApprove(t, a)
			}
			return !a.denied
		})
	}
}

func (m *model) cannotApprove(t *rapid.T, a *modelApproval) {
	if res := m.person("approve", rig.Args{"approval_id": a.id}); res.Get("error.code").Str != "permission_denied" {
		t.Fatalf("%s has ended, yet approving gave %s", a.id, res)
	}
}

// crash takes the database from the process, in mid-POST if n can be sent, and starts another.
func (m *model) crash(_ *rapid.T, n *modelNeed) {
	if n.ref == "" && n.live() == nil {
		release := m.API.Inject(fakeapi.Fault{Route: fakeapi.Needs, Times: 1, After: true, Hold: true})
		had, unanswered := len(m.API.Handoffs()), make(chan gjson.Result)
		var args rig.Args
		args, n.filing = m.distinct(n)
		go func() { unanswered <- m.call("find_specialist", args) }()
		rig.Eventually(m.t, "the POST", func() bool { return len(m.API.Handoffs()) > had })
		_ = m.store.Close()
		release()
		<-unanswered
		m.posts++
		n.ref, n.lostID = m.Text("SELECT ref FROM handoffs WHERE state = 'sending'"), m.newestID()
	}
	_ = m.store.Close()
	m.stop()
	m.sim = m.another()
	m.after(2 * time.Minute)
}

// waits notes the approval that a result asks for.
func (m *model) waits(n *modelNeed, filing *modelFiling, res gjson.Result) {
	n.approvals = append(n.approvals, &modelApproval{
		id: res.Get("error.approval_id").Str, ref: res.Get("error.ref").Str,
		filing: filing, expires: m.now().Add(handoff.ApprovalLife), posts: m.posts,
	})
}

func (m *model) ask(t *rapid.T, n *modelNeed) {
	if !m.repeats(t, m.gated, n) {
		args, filing := m.distinct(n)
		m.waits(n, filing, m.agent(t, m.gated, "find_specialist", args.With("deadline", "20d"), "confirmation_required"))
	}
}

// askAsPerson files a denied need as a person, who is asked anew and in place. A no leaves nothing behind.
func (m *model) askAsPerson(t *rapid.T, n *modelNeed) {
	if a := n.live(); n.ref != "" || a == nil || !a.denied {
		t.Skip("not denied")
	}
	args, filing := m.distinct(n)
	raw, _ := rawjson.Marshal(args.With("deadline", "20d"))
	yes := rapid.Bool().Draw(t, "says yes")
	asked := 0
	result, failure := m.engine.Run(m.ctx, action.Request{
		Caller: action.Caller{Via: audit.ViaCLI, Actor: "person", Person: true},
		Name:   "find_specialist",
		Args:   raw,
		Ask: func(context.Context, *action.Question) bool {
			asked++
			return yes
		},
	})
	if asked != 1 || yes != (failure == nil) || !yes && failure.ApprovalID != "" {
		t.Fatalf("asked %d times, said %v, and got %v", asked, yes, failure)
	}
	if yes {
		answer, _ := result.JSON()
		m.posts++
		n.filing = filing
		m.learn(n, gjson.GetBytes(answer, "tracking.ref").Str, m.newestID())
	}
}

// waiting returns n's approval that waits, which it first asks for if n is free to be filed.
func (m *model) waiting(t *rapid.T, n *modelNeed) *modelApproval {
	if n.ref == "" && n.live() == nil {
		m.ask(t, n)
	}
	a := n.live()
	if a == nil || a.denied {
		t.Skip("nothing waits")
	}
	return a
}

// grant approves a in both processes, and reports whether that filed n.
func (m *model) grant(t *rapid.T, n *modelNeed, a *modelApproval) (filed bool) {
	args := rig.Args{"approval_id": a.id, "overrule": a.denied}
	first, second := m.gated.person("approve", args), m.person("approve", args)
	const answer = "[state,outcome,ref,note,decision,error.code]"
	if first.Get(answer).Raw != second.Get(answer).Raw {
		t.Fatalf("approving twice gave %s and %s", first, second)
	}
	n.forget(func(other *modelApproval) bool { return other == a && m.hasEnded(a) })
	if len(m.API.Posts()) == m.posts {
		return false
	}
	if n.ref != "" {
		t.Fatalf("%s is open, and was sent again", n.ref)
	}
	m.posts++
	n.filing = a.filing
	m.learn(n, first.Get("result.tracking.ref").Str, m.newestID())
	return true
}

// approve must send n whatever has been filed since, because each later filing was shown it.
func (m *model) approve(t *rapid.T, n *modelNeed) {
	if a := m.waiting(t, n); !m.grant(t, n, a) && !a.overtaken {
		t.Fatalf("%s was approved, but not sent", a.ref)
	}
}

func (m *model) deny(t *rapid.T, n *modelNeed) {
	a := m.waiting(t, n)
	if res := m.person("deny", rig.Args{"approval_id": a.id}); res.Get("outcome").Str != "denied" {
		t.Fatalf("not denied: %s", res)
	}
	a.denied, a.expires = true, m.now().Add(handoff.ApprovalLife)
}

// overrule approves a denied filing. Later filings were not shown it, so it need only be sent if there are none.
func (m *model) overrule(t *rapid.T, n *modelNeed) {
	i := slices.IndexFunc(n.approvals, func(a *modelApproval) bool { return a.denied })
	if i < 0 {
		t.Skip("not denied")
	}
	a := n.approvals[i]
	m.cannotApprove(t, a) // unless it is meant as an overruling
	isLast := a.posts == m.posts
	for _, other := range m.needs {
		for _, theirs := range other.approvals {
			theirs.overtaken = true
			isLast = isLast && (theirs == a || slices.Contains(a.filing.judged, theirs.filing))
		}
	}
	if !m.grant(t, n, a) && isLast {
		t.Fatalf("the denial of %s was overruled, but it was not sent", a.ref)
	}
	for _, other := range m.needs {
		other.forget(m.hasEnded) // one that was never shown n may be voided now, or fail later
	}
}

func (m *model) hasEnded(a *modelApproval) bool {
	return m.Int("SELECT state NOT IN ('pending', 'denied') FROM approvals WHERE id = ?", a.id) == 1
}

// lapse lets a day go by, which ends every approval and denial.
func (m *model) lapse(t *rapid.T) {
	const mostDays = 5 // since the service goes by the real time, and takes no deadline beyond 30 days
	if m.days == mostDays || !slices.ContainsFunc(m.needs, func(n *modelNeed) bool { return n.live() != nil }) {
		t.Skip("nothing to lapse")
	}
	m.days++
	m.jump(handoff.ApprovalLife)
}

func (m *model) link(t *rapid.T, n *modelNeed) {
	if n.lostID == "" {
		t.Skip("nothing to link")
	}
	args := rig.Args{"handoff_id": n.ref, "link_handoff_id": n.lostID}
	res := m.agent(t, m.sim, "update_handoff", args, "ok", "confirmation_required")
	if id := res.Get("error.approval_id").Str; id != "" { // our clock has run ahead of the service's
		if decided := m.person("approve", rig.Args{"approval_id": id}); decided.Get("outcome").Str != "done" {
			t.Fatalf("not linked: %s", decided)
		}
	}
	m.learn(n, n.ref, n.lostID)
	m.voidWaiting(t)
}

func (m *model) poll(t *rapid.T) {
	if rapid.Bool().Draw(t, "outage") {
		defer m.API.Inject(fakeapi.Fault{Route: fakeapi.Handoffs, Status: 503})()
	}
	m.jump(time.Duration(rapid.IntRange(1, 1200).Draw(t, "seconds")) * time.Second)
	m.gated.start()
	m.after(0)
	m.gated.watcher.Wait()
}

func (m *model) advance(t *rapid.T, n *modelNeed) {
	if n.id == "" {
		t.Skip("not filed")
	}
	h := m.API.Advance(n.id, fakeapi.Stage(rapid.IntRange(1, 4).Draw(t, "stage")))
	m.API.Edit(n.id, func(h *fakeapi.Handoff) { h.Verdict = "try " + m.secret })
	res := m.agent(t, m.sim, "get_handoff_status", rig.Args{"handoff_id": n.id, "refresh": true}, "ok")
	want := []string{"pending", "routed", "accepted", "delivered", "concluded"}[h.Stage()]
	if res.Get("tracking.state").Str != want || res.Get("tracking.checked_at").Str != m.stamp() {
		t.Fatalf("want %s as of %s, got %s", want, m.stamp(), res)
	}
	if want == "concluded" {
		n.ref, n.id, n.erased = "", "", false
	}
}

// read asks while the service is down: the answer is fresh, or says that it is not.
func (m *model) read(t *rapid.T, n *modelNeed) {
	if n.id == "" {
		t.Skip("not filed")
	}
	defer m.API.Inject(fakeapi.Fault{Route: fakeapi.Handoffs, Status: 503})()
	res := m.agent(t, m.sim, "get_handoff_status", rig.Args{"handoff_id": n.ref}, "ok")
	failed := m.Int("SELECT failures FROM handoffs WHERE ref = ?", n.ref) > 0 // as the poll that ends an archiving may have
	if age := m.now().Sub(res.Get("tracking.checked_at").Time()); age < 0 || res.Get("tracking.stale").Bool() != (failed || age >= 30*time.Second) {
		t.Fatalf("%s old: %s", age, res)
	}
}

func (m *model) archive(t *rapid.T, n *modelNeed) {
	if n.ref == "" {
		t.Skip("not open")
	}
	restore := m.Int("SELECT archived_at IS NOT NULL FROM handoffs WHERE ref = ?", n.ref) == 1
	args := rig.Args{"handoff_id": n.ref, "restore": restore}
	if restore {
		m.agent(t, m.sim, "archive_handoff", args, "ok")
		return
	}
	id := m.agent(t, m.sim, "archive_handoff", args, "confirmation_required").Get("error.approval_id").Str
	if res := m.person("approve", rig.Args{"approval_id": id}); !res.Get("result.archived").Bool() {
		t.Fatalf("not archived: %s", res)
	}
}

func (m *model) erase(t *rapid.T, n *modelNeed) {
	if n.ref == "" {
		t.Skip("not open")
	}
	res := m.person("erase", rig.Args{"handoff_id": n.ref})
	if left := m.Text("SELECT gap_summary FROM handoffs WHERE ref = ?", n.ref); res.Get("error").Exists() || left != "" {
		t.Fatalf("%q is left after %s", left, res)
	}
	n.erased = true
}

// check reads the file as a shell would, while both processes have it open.
func (m *model) check(t *rapid.T) {
	m.jump(time.Millisecond) // no two steps are at the same instant
	for i, n := range m.needs {
		n.forget(func(a *modelApproval) bool {
			lapsed := !m.now().Before(a.expires)
			if lapsed {
				m.cannotApprove(t, a)
			}
			return lapsed
		})
		for _, other := range m.needs[:i] {
			if n.ref != "" && other.ref != "" && !slices.Contains(n.filing.judged, other.filing) && !slices.Contains(other.filing.judged, n.filing) {
				t.Fatalf("%s and %s were both sent, and nobody was asked whether they are one problem", other.ref, n.ref)
			}
		}
	}
	posts := m.API.Posts()
	if len(posts) != m.posts || strings.Contains(strings.Join(posts, ""), m.secret) {
		t.Fatalf("want %d POSTs and no secret, got %q", m.posts, posts)
	}
	if len(m.answered) == 0 {
		return // there may be no file yet
	}
	got := strings.Split(m.Text(`SELECT
		(SELECT sum(kind = 'need_sending') - sum(kind = 'need_not_sent') FROM audit_events) || char(10) ||
		(SELECT group_concat(action || '|' || outcome, ' ') FROM (SELECT * FROM audit_events WHERE kind = 'call' AND via = 'mcp' ORDER BY seq)) || char(10) ||
		(SELECT coalesce(group_concat(handoff_id || '=' || ref || ' '), '') FROM handoffs)`), "\n")
	if got[0] != fmt.Sprint(m.posts) || got[1] != strings.Join(m.answered, " ") {
		t.Fatalf("the log has %s POSTs and the calls %s\nwant %d and %v", got[0], got[1], m.posts, m.answered)
	}
	for id, ref := range m.refs {
		if !strings.Contains(got[2], id+"="+ref+" ") {
			t.Fatalf("%s is no longer %s: %s", id, ref, got[2])
		}
	}
}

func (m *model) checkFile(t *rapid.T) {
	if res := m.person("verify_audit", nil); !res.Get("ok").Bool() {
		t.Fatalf("the chain is broken: %s", res)
	}
	if got := m.Text("PRAGMA integrity_check"); got != "ok" {
		t.Fatalf("integrity_check: %s", got)
	}
	if twice := m.Text(`SELECT ref, kind FROM audit_events WHERE kind IN
		('need_filed', 'routed', 'accepted', 'delivered', 'concluded', 'deadline_near', 'deadline_expired') GROUP BY 1, 2 HAVING count(*) > 1`); twice != "" {
		t.Fatalf("announced twice: %s", twice)
	}
	if files := append(m.FilesWith(m.secret), m.FilesWith(m.Agent.Key)...); len(files) > 0 {
		t.Fatalf("a secret is in %v", files)
	}
}
