package action_test

import (
	"cmp"
	"crypto/rand"
	"flag"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"handoffd/fakeapi"
	"handoffd/internal/testkit/property"
	"handoffd/internal/testkit/rig"
)

// A modelNeed is what must be true of one need, whatever has happened to it.
type modelNeed struct {
	args      rig.Args
	ref       string // set while it is open, and so must not be sent
	id        string // set once handoffd has been told it
	lostID    string // the service has it, but handoffd never heard
	approval  string
	judged    []string // the refs that its approval names in distinct_from
	askedWith string   // the key with which that approval was asked for
	key       string   // with which it was last put forward and sent
}

// A model drives two processes on one home. The second needs approval to file.
// Its needs all share a word, so none can be ruled out as another's twin.
type model struct {
	*sim
	gated  *sim
	needs  []*modelNeed
	secret string
	holder fakeapi.Agent // with its current key
	hasID  bool          // its keys come with its agent id

	posts    int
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
			m.needs = append(m.needs, &modelNeed{args: need.With("gap_summary", fmt.Sprint(need["gap_summary"], " webhook ", m.secret))})
		}
		steps := map[string]func(*rapid.T){"": m.check, "poll": m.poll, "rotate": m.rotate}
		for name, step := range map[string]func(*rapid.T, *modelNeed){
			"file": m.fileAnyhow, "crash": m.crash, "ask": m.ask, "approve": m.approve, "link": m.link,
			"advance": m.advance, "read": m.read, "archive": m.archive, "erase": m.erase, "overlook": m.overlook,
		} {
			steps[name] = func(rt *rapid.T) { step(rt, m.needs[rapid.IntRange(0, len(m.needs)-1).Draw(rt, "need")]) }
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

// openRefs returns the refs of the open needs, leaving out except.
func (m *model) openRefs(except *modelNeed) []string {
	refs := []string{}
	for _, n := range m.needs {
		if n.ref != "" && n != except {
			refs = append(refs, n.ref)
		}
	}
	return refs
}

// distinct returns n's arguments, with the word that it is none of the other open needs.
func (m *model) distinct(n *modelNeed) rig.Args { return n.args.With("distinct_from", m.openRefs(n)) }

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

// repeat files an open need, which must never be sent.
func (m *model) repeat(t *rapid.T, s *sim, n *modelNeed) {
	outcomes := []string{"ok", "possible_duplicate"}
	args := n.args.With("distinct_from", m.openRefs(nil)) // which counts for nothing in an exact repeat
	switch {
	case n.key != m.holder.Key: // only the same key can tell that the masked secret is the same, so the caller is asked
		outcomes = []string{"possible_duplicate"}
		args = m.distinct(n)
	case n.id == "":
		outcomes = []string{"outcome_unknown"}
	}
	res := m.agent(t, s, "find_specialist", args, outcomes...)
	if ref := cmp.Or(res.Get("tracking.ref").Str, res.Get("error.ref").Str); ref != n.ref {
		t.Fatalf("the repeat names %s, want %s", ref, n.ref)
	}
}

func (m *model) fileAnyhow(t *rapid.T, n *modelNeed) {
	if n.ref != "" {
		m.repeat(t, m.sim, n)
		return
	}
	n.key = m.holder.Key
	file := func(outcome string) gjson.Result { return m.agent(t, m.sim, "find_specialist", m.distinct(n), outcome) }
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

// overlook files n without a word about one of the open needs, and must be asked about just that one.
func (m *model) overlook(t *rapid.T, n *modelNeed) {
	open := m.openRefs(n)
	if n.ref != "" || len(open) == 0 {
		t.Skip("nothing to overlook")
	}
	overlooked := rapid.SampledFrom(open).Draw(t, "overlooked")
	named := slices.DeleteFunc(open, func(ref string) bool { return ref == overlooked })
	res := m.agent(t, m.sim, "find_specialist", n.args.With("distinct_from", named), "possible_duplicate")
	if asked := res.Get("error.open.#.ref").Raw; asked != `["`+overlooked+`"]` {
		t.Fatalf("want a question about %s, got %s", overlooked, res)
	}
}

// rotate replaces the key. If the new one is not recognised, it may send nothing
// while a need is open, whatever it says, until a person has joined the accounts.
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
	if open := m.openRefs(nil); len(open) > 0 {
		for _, n := range m.needs {
			args := n.args.With("allow_duplicate", true).With("distinct_from", open)
			res := m.agent(t, m.sim, "find_specialist", args, "confirmation_required")
			if strings.Contains(res.Raw, before) || slices.Contains(open, res.Get("error.ref").Str) {
				t.Fatalf("the new key learns of the other account: %s", res)
			}
		}
	}
	if res := m.person("merge_accounts", rig.Args{"from": after, "into": before}); res.Get("error").Exists() {
		t.Fatalf("not merged: %s", res)
	}
}

// crash takes the database from the process, in mid-POST if n can be sent, and starts another.
func (m *model) crash(_ *rapid.T, n *modelNeed) {
	if n.ref == "" {
		release := m.API.Inject(fakeapi.Fault{Route: fakeapi.Needs, Times: 1, After: true, Hold: true})
		had, unanswered := len(m.API.Handoffs()), make(chan gjson.Result)
		n.key = m.holder.Key
		go func() { unanswered <- m.call("find_specialist", m.distinct(n)) }()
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

func (m *model) ask(t *rapid.T, n *modelNeed) {
	if n.ref != "" {
		m.repeat(t, m.gated, n)
		return
	}
	res := m.agent(t, m.gated, "find_specialist", m.distinct(n).With("deadline", "20d"), "confirmation_required")
	if id := res.Get("error.approval_id").Str; id != n.approval {
		n.approval = id
		n.judged = nil
		n.askedWith = m.holder.Key
	}
	n.judged = append(n.judged, m.openRefs(n)...)
}

// heldFor finds the need whose filing withdrew the approval of a draft like it.
var heldFor = regexp.MustCompile(`(h\d+) was filed meanwhile, and may be the same problem`)

func (m *model) approve(t *rapid.T, n *modelNeed) {
	if n.approval == "" {
		t.Skip("nothing to approve")
	}
	args := rig.Args{"approval_id": n.approval}
	first, second := m.gated.person("approve", args), m.person("approve", args)
	n.approval = ""
	if held := heldFor.FindStringSubmatch(first.Get("error.message").Str); held != nil {
		if slices.Contains(n.judged, held[1]) || first.Get("error").Raw != second.Get("error").Raw {
			t.Fatalf("having judged %v, approving twice gave %s and %s", n.judged, first, second)
		}
		return
	}
	const answer = "[state,outcome,ref,note,decision,error.code]"
	// The same need may have been filed since the request, and even be concluded by now.
	const concludedSince = `SELECT count(*) FROM approvals a JOIN handoffs draft USING (ref), handoffs twin
		WHERE a.id = ? AND twin.need_digest = draft.need_digest AND twin.state = 'concluded' AND twin.ref = ?
		AND twin.sent_at >= a.requested_at`
	overtaken := n.ref != "" || m.Int(concludedSince, args["approval_id"], first.Get("outcome_ref").Str) == 1
	if first.Get("state").Str != "used" && !overtaken || first.Get(answer).Raw != second.Get(answer).Raw {
		t.Fatalf("approving twice gave %s and %s", first, second)
	}
	switch {
	case n.ref != "", overtaken && first.Get("outcome").Str == "duplicate":
	case slices.ContainsFunc(m.openRefs(n), func(ref string) bool { return !slices.Contains(n.judged, ref) }):
		if first.Get("error.code").Str != "possible_duplicate" {
			t.Fatalf("a need was opened after the request, yet approving gave %s", first)
		}
	default:
		m.posts++
		n.key = n.askedWith
		m.learn(n, first.Get("result.tracking.ref").Str, m.newestID())
	}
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
		n.ref, n.id = "", ""
	}
}

// read asks while the service is down: the answer is fresh, or says that it is not.
func (m *model) read(t *rapid.T, n *modelNeed) {
	if n.id == "" {
		t.Skip("not filed")
	}
	defer m.API.Inject(fakeapi.Fault{Route: fakeapi.Handoffs, Status: 503})()
	res := m.agent(t, m.sim, "get_handoff_status", rig.Args{"handoff_id": n.ref}, "ok")
	if age := m.now().Sub(res.Get("tracking.checked_at").Time()); age < 0 || res.Get("tracking.stale").Bool() != (age >= 30*time.Second) {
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
	n.approval = "" // void, with the draft that it was for
}

// check reads the file as a shell would, while both processes have it open.
func (m *model) check(t *rapid.T) {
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
