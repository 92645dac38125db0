package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"handoffd/fakeapi"
	"handoffd/internal/testkit/rig"
)

var long = flag.Bool("long", false, "kill 1,000 processes instead of 48")

// A filing has to name every open need, so the needs are concluded after so many kills.
const killsPerWave = 48

// A killLedger is what hosts asked of processes that were then killed, and what they were told.
type killLedger struct {
	filings atomic.Int64 // three for each need

	// These change only between waves.
	refsBefore    int64
	filingsBefore int64
	others        []string // every ref that may be open during the wave

	mu       sync.Mutex
	asked    map[string]int    // by "actor|tool"
	answered map[string]int    // by "actor|tool|outcome"
	refs     map[string]string // by handoff id
}

func TestKillsLoseNothingAndSendNothingTwice(t *testing.T) {
	t.Parallel()
	const atOnce = 8
	kills := killsPerWave
	if *long {
		kills = 1000
	}
	r := rig.New(t).With("HANDOFFD_SCHEDULE=@every 1s", "HANDOFFD_TIMEOUT=30s")
	r.API.SetMaxOpen(fakeapi.Unlimited)
	r.API.SetLatency(20 * time.Millisecond)
	l := &killLedger{asked: map[string]int{}, answered: map[string]int{}, refs: map[string]string{}}
	for first := 0; first < kills && !t.Failed(); first += killsPerWave {
		l.beginWave(r, first)
		var hosts sync.WaitGroup
		for host := range atOnce {
			hosts.Go(func() {
				t.Run(fmt.Sprint("host ", host, " from life ", first), func(t *testing.T) {
					for life := first + host; life < min(first+killsPerWave, kills); life += atOnce {
						l.live(t, r.For(t), life)
					}
				})
			})
		}
		hosts.Wait()
		rig.Eventually(t, "the last senders", func() bool {
			return r.Int("SELECT count(*) FROM handoffs WHERE state = 'sending'") == 0
		})
	}

	l.checkCalls(t, r)
	l.checkNeeds(t, r)
	intact(t, r)
	outlived := r.Int(`SELECT count(*) FROM (SELECT session, ref FROM audit_events WHERE kind = 'need_filed'
		EXCEPT SELECT session, ref FROM audit_events WHERE kind = 'call' AND action = 'find_specialist')`)
	if outlived == 0 {
		t.Error("no caller was killed in mid-filing, so that was not tested")
	}
	t.Logf("%d kills, %d events, %d POSTs, of which %d outlived their caller",
		kills, r.Int("SELECT count(*) FROM audit_events"), len(r.API.Posts()), outlived)
}

// beginWave concludes the earlier waves' needs, which are never asked for again.
func (l *killLedger) beginWave(r *rig.Rig, firstLife int) {
	const mostNeeds = 10 * killsPerWave
	if firstLife > 0 {
		for _, h := range r.API.Handoffs()[l.refsBefore:] {
			r.API.Advance(h.ID, fakeapi.Concluded)
		}
		r.Run("poll").OK()
		l.others = r.Strings("SELECT ref FROM handoffs WHERE state <> 'concluded'") // a killed process may hold their leases
		l.refsBefore = int64(len(r.API.Handoffs()))
		l.filingsBefore = l.filings.Add(3)
	}
	for n := range int64(mostNeeds) {
		l.others = append(l.others, fmt.Sprint("h", l.refsBefore+n+1))
	}
}

// need has judged every other, so that only the guard against an exact repeat keeps it from being sent twice.
func (l *killLedger) need(filing int64) rig.Args {
	return distinctFrom(rig.Need(int(filing/3)), l.others...)
}

// live calls one process, three calls at a time, and kills it during a random round. Round 0 includes its start.
// Every third process is killed when the service has one of its POSTs, and the others at a random moment.
func (l *killLedger) live(t *testing.T, r *rig.Rig, life int) {
	random, actor := rand.New(rand.NewPCG(uint64(life), 0)), fmt.Sprint("life-", life)
	s := r.Connect(rig.Host{Protocol: rig.Stateless, Name: actor, NoGreet: true})
	last := random.IntN(6)
	for round, alive := 0, true; alive; round++ {
		if round == last && life%3 == 0 {
			l.killInMidPost(t, r, s, actor)
			break
		}
		if round == last {
			time.AfterFunc(time.Duration(random.Int64N(int64(60*time.Millisecond))), func() { s.Kill() })
		}
		var tools [3]string
		var calls [3]*rig.Pending
		for i := range calls {
			tool, args := l.pick(r, random)
			tools[i], calls[i] = tool, s.Go(tool, args)
		}
		for i, call := range calls {
			alive = l.note(actor+"|"+tools[i], call.Wait()) && alive
		}
	}
	if out := s.Wait(); out.Exit != -1 && out.Exit != 1 || out.Exit == 1 && out.Stderr != "" { // Windows reports a kill as 1
		t.Errorf("it ended by itself, with status %d: %s", out.Exit, out.Stderr)
	}
}

func (l *killLedger) killInMidPost(t *testing.T, r *rig.Rig, s *rig.Session, actor string) {
	need := l.need(l.filings.Add(3))
	call := s.Go("find_specialist", need)
	rig.Eventually(t, "the POST", func() bool {
		return slices.ContainsFunc(r.API.Posts(), func(body string) bool {
			return gjson.Get(body, "gap_summary").Str == need["gap_summary"]
		})
	})
	s.Kill()
	l.note(actor+"|find_specialist", call.Wait())
}

func (l *killLedger) pick(r *rig.Rig, random *rand.Rand) (string, rig.Args) {
	known := rig.Args{"handoff_id": fmt.Sprint("h", l.refsBefore+1+random.Int64N(1+(l.filings.Load()-l.filingsBefore)/3))}
	switch random.IntN(6) {
	case 0:
		return "update_handoff", known.With("notes", fmt.Sprint(random.Int()))
	case 1:
		if all := r.API.Handoffs()[l.refsBefore:]; len(all) > 0 { // not concluded, after which a need may be sent again
			r.API.Advance(all[random.IntN(len(all))].ID, fakeapi.Delivered)
		}
		return "get_handoff_status", known.With("refresh", true)
	case 2:
		return "get_handoff_status", known
	}
	return "find_specialist", l.need(l.filings.Add(1)) // so each is asked for three times, close together
}

func (l *killLedger) note(call string, res rig.Result) (answered bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.asked[call]++
	switch code := res.Code(); code {
	case "no_reply":
		return false
	case "":
		l.answered[call+"|ok"]++
		if id := res.Get("handoff_id").Str; id != "" && res.Get("tracking").Exists() {
			l.refs[id] = res.Get("tracking.ref").Str
		}
	default:
		l.answered[call+"|"+code]++
	}
	return true
}

func (l *killLedger) checkCalls(t *testing.T, r *rig.Rig) {
	logged := map[string]int{}
	for _, key := range r.Strings(`SELECT actor || '|' || action FROM audit_events WHERE kind = 'call' UNION ALL
		SELECT actor || '|' || action || '|' || outcome FROM audit_events WHERE kind = 'call'`) {
		logged[key]++
	}
	total := 0
	for call, n := range l.answered {
		if total += n; logged[call] < n {
			t.Errorf("%s: %d answered, but %d logged", call, n, logged[call])
		}
	}
	for call, n := range l.asked {
		if logged[call] > n {
			t.Errorf("%s: %d made, but %d logged", call, n, logged[call])
		}
	}
	if t.Logf("%d calls answered, %d ids returned", total, len(l.refs)); len(l.refs) == 0 {
		t.Error("no filing was answered, so nothing was tested")
	}
}

func (l *killLedger) checkNeeds(t *testing.T, r *rig.Rig) {
	stored := r.Strings("SELECT handoff_id, ref FROM handoffs")
	for id, ref := range l.refs {
		if !slices.Contains(stored, id+"|"+ref) {
			t.Errorf("%s was returned as %s, but is not stored so", id, ref)
		}
	}
	if lacking := r.Text("SELECT ref, state FROM handoffs WHERE handoff_id IS NULL"); lacking != "" {
		t.Errorf("needs without an id:\n%s", lacking)
	}
	for _, h := range r.API.Handoffs() {
		if !slices.ContainsFunc(stored, func(row string) bool { return strings.HasPrefix(row, h.ID) }) {
			t.Errorf("the service has %s, but its id is lost", h.ID)
		}
	}
	recorded := r.Strings("SELECT detail -> 'body' FROM audit_events WHERE kind = 'need_sending'")
	sent := map[string]bool{}
	for _, body := range r.API.Posts() {
		summary := gjson.Get(body, "gap_summary").Str
		if sent[summary] || !slices.Contains(recorded, body) {
			t.Errorf("sent twice (%t), or with no record: %s", sent[summary], body)
		}
		sent[summary] = true
	}
}

// intact fails the test unless SQLite and the hash chain both find the file sound.
func intact(t *testing.T, r *rig.Rig) {
	t.Helper()
	if got := r.Text("PRAGMA integrity_check"); got != "ok" {
		t.Errorf("integrity_check: %s", got)
	}
	r.Run("audit", "verify").OK()
}
