// Package seed fills a database with a plausible history, for benchmarks and
// for looking at pages. Handoffs go through the real rules and the real store,
// so the log verifies.
package seed

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/robfig/cron/v3"

	"handoffd/internal/audit"
	"handoffd/internal/config"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/internal/rawjson"
	"handoffd/store"
)

// Options size a history. It spans the year up to now.
type Options struct {
	Seed       uint64
	Handoffs   int
	Open       int               // how many of them, the newest, are not concluded
	Events     int               // calls are added until the log has about this many
	Busy       int               // how many of those calls concern h1
	Identities []config.Identity // the first owns most handoffs, any others a hundredth between them
}

// A benchmark has at most 50 live needs. The service allows five at a time, so even with
// overdue and unread ones they do not grow with the history.
const (
	mostOpen   = 30
	mostUnread = 10 // of those that are concluded

	// Room is how many more needs a benchmark may file or draft.
	Room = 10
)

// OpenAmong returns how many of so many handoffs are open in a benchmark.
func OpenAmong(handoffs int) int { return min(handoffs/10, mostOpen) }

// A History is what Fill made.
type History struct {
	Accounts []string // in the order of the identities
	OpenIDs  []string // the service's ids of the first account's open handoffs
}

type filler struct {
	Options
	History
	rng      *rand.Rand
	source   *rand.ChaCha8
	tx       *store.Tx
	now      time.Time
	seq      int
	err      error
	schedule handoff.Schedule
}

// Fill writes a history into the database in home. Every hundredth handoff has
// texts of the greatest length allowed. Open ones were last polled just now.
func Fill(home string, o Options) (History, error) {
	s := store.New(filepath.Join(home, "handoffd.db"))
	source := rand.NewChaCha8([32]byte{byte(o.Seed), byte(o.Seed >> 8)})
	f := &filler{Options: o, source: source, rng: rand.New(source), now: time.Now(), schedule: cron.Every(time.Hour)}
	err := f.fill(s)
	closeErr := s.Close()
	return f.History, errors.Join(err, closeErr)
}

func (f *filler) fill(s *store.Store) error {
	const batch = 500 // handoffs in one transaction
	if err := f.write(s, f.accounts); err != nil {
		return err
	}
	for first := 1; first <= f.Handoffs; first += batch {
		last := min(first+batch-1, f.Handoffs)
		err := f.write(s, func() {
			for n := first; n <= last; n++ {
				f.handoff(n)
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *filler) write(s *store.Store, fn func()) error {
	return s.Log(func(tx *store.Tx) error {
		f.tx = tx
		fn()
		return f.err
	})
}

// check keeps the first error, which ends the transaction.
func (f *filler) check(err error) {
	if f.err == nil {
		f.err = err
	}
}

func (f *filler) accounts() {
	for _, id := range f.Identities {
		account := id.Fingerprint()[:12]
		f.Accounts = append(f.Accounts, account)
		f.check(f.tx.SaveAccount(store.Account{
			ID:        account,
			Name:      null.Text(id.Name),
			URL:       id.URL,
			AgentID:   null.Text(id.AgentID),
			CreatedAt: null.At(f.now),
		}))
		f.check(f.tx.SaveKey(id.Fingerprint(), store.Key{Account: account}))
	}
}

func pick[T any](f *filler, from ...T) T { return from[f.rng.IntN(len(from))] }

func (f *filler) id() null.Text {
	return null.Text(uuid.Must(uuid.NewRandomFromReader(f.source)).String())
}

var (
	commonWords = strings.Fields(`the token request after header scope retry gateway queue
		certificat expiré d'accès payload cache`)
	syllables = strings.Fields("ba cor del fi gan hu jo kel lu mor ni pra ros sta tev vo")
)

// words returns a text of at least n characters, from a vocabulary in which a few words are common and most are rare.
func (f *filler) words(n int) string {
	var b strings.Builder
	for b.Len() < n {
		if f.rng.IntN(2) == 0 {
			b.WriteString(pick(f, commonWords...))
		} else {
			for range 2 + f.rng.IntN(2) {
				b.WriteString(pick(f, syllables...))
			}
		}
		b.WriteByte(' ')
	}
	return strings.TrimSpace(b.String())
}

func (f *filler) need(n int, sent time.Time) (need handoff.Need, notes string) {
	summary := fmt.Sprintf("%s /%s/%d %s after the %s",
		pick(f, "GET", "POST", "PUT"),
		pick(f, "orders", "invoices", "webhooks", "exports", "users", "refunds"), n,
		pick(f, "returns 401", "returns 403", "returns 500", "times out", "drops the body"),
		pick(f, "OAuth2 token is refreshed", "signing key was rotated", "gateway upgrade",
			"nightly migration", "third retry"))
	need = handoff.Need{
		Summary:  null.Text(summary + " " + f.words(f.rng.IntN(40))),
		Deadline: null.At(sent.Add(time.Duration(24+f.rng.IntN(240)) * time.Hour)),
		Criteria: []string{"The call returns 200", f.words(40)},
		Hint:     pick[null.Text](f, "api-auth", "webhooks", "storage", ""),
	}
	if n%100 != 0 {
		return need, pick(f, "", "Replay with make smoke. "+f.words(100))
	}
	need.Summary = null.Text(summary + " " + f.words(400))
	need.Criteria = nil
	for range 20 {
		need.Criteria = append(need.Criteria, f.words(185))
	}
	return need, f.words(15_980)
}

func (f *filler) handoff(n int) {
	open := n > f.Handoffs-f.Open
	age := 365 * 24 * time.Hour / time.Duration(f.Handoffs) * time.Duration(f.Handoffs-n+1)
	age += 12 * 24 * time.Hour // long enough ago to have concluded
	if open {
		age = time.Duration(f.Handoffs-n+1) * 7 * 24 * time.Hour / time.Duration(f.Open)
	}
	at := f.now.Add(-age)
	h := &handoff.Handoff{
		Account:   f.Accounts[0],
		State:     handoff.Sending,
		Origin:    handoff.Filed,
		CreatedAt: null.At(at),
		SentAt:    null.At(at),
	}
	if len(f.Accounts) > 1 && n%100 == 50 {
		h.Account = pick(f, f.Accounts[1:]...)
	}
	var notes string
	h.Need, notes = f.need(n, at)
	h.NeedDigest = h.Digest()
	h.Project = null.Text("/srv/" + pick(f, "shop", "shop", "billing", "warehouse"))
	f.check(f.tx.Insert(h))
	inserted := *h
	f.event(h, at, audit.NeedSending, "find_specialist", map[string]handoff.Need{"body": h.Need})
	r := handoff.Record{ID: f.id(), Status: "pending", Timeline: handoff.Timeline{DetectedAt: null.At(at)}}
	f.changes(h, at, h.Adopt(audit.NeedFiled, r))
	f.event(h, at, audit.Call, "find_specialist", map[string]handoff.Need{"args": h.Need})
	stages := 4
	if open {
		stages = f.rng.IntN(4)
	}
	at = f.advance(h, r, at, stages, min(age/5, 60*time.Hour))
	if open {
		h.PollAt = ""
		f.changes(h, f.now, h.Polled(h.Record, null.At(f.now), null.At(f.now), f.schedule))
		if h.Account == f.Accounts[0] {
			f.OpenIDs = append(f.OpenIDs, string(h.ID))
		}
	}
	if s, err := f.tx.Standing(h, null.At(at)); err != nil || s.Situation == handoff.DisputeDue {
		f.check(err)
		f.changes(h, at, h.Say(s, h.Message(s, "").Text, null.At(at)))
		f.changes(h, at, h.Settle(handoff.Price{Cents: pick[int64](f, 0, 9900), Currency: "EUR"}, null.At(at)))
	}
	h.Unread = h.Unread && (open || f.staysUnread(n))
	if !h.Unread && stages > 0 {
		f.event(h, at, audit.Acknowledged, "update_handoff", struct{}{})
	}
	if !open && n%7 == 3 {
		h.ArchivedAt = null.At(at)
	}
	f.check(f.tx.Update(&inserted, h))
	if notes != "" {
		f.check(f.tx.SetLocal(h, store.Local{
			Notes:  handoff.Notes{Text: null.Text(notes)},
			Labels: []string{pick(f, "auth", "auth", "urgent", "later")},
		}))
	}
	f.calls(h, at, n*f.Events/f.Handoffs)
}

// staysUnread picks a few of the newest concluded handoffs.
func (f *filler) staysUnread(n int) bool {
	const oneIn = 20
	return n%oneIn == 0 && n > f.Handoffs-f.Open-oneIn*mostUnread
}

// advance moves h through that many stages, each taking at most longest, and returns when the last was seen.
func (f *filler) advance(
	h *handoff.Handoff, r handoff.Record, at time.Time, stages int, longest time.Duration,
) time.Time {
	order := []handoff.State{handoff.Routed, handoff.Accepted, handoff.Delivered, handoff.Concluded}
	for _, stage := range order[:stages] {
		at = at.Add(time.Duration(f.rng.Int64N(int64(longest) + 1)))
		switch stage {
		case handoff.Routed:
			r.Timeline.RoutedAt = null.At(at)
			r.Specialist.ID = null.Text(fmt.Sprintf("00000000-0000-4000-8000-%012d", f.rng.IntN(50)))
		case handoff.Accepted:
			r.Timeline.AcceptedAt = null.At(at)
		case handoff.Delivered:
			r.Timeline.DeliveredAt = null.At(at)
		case handoff.Concluded:
			r.Timeline.VerdictAt = null.At(at)
			r.Status = "completed"
			r.Verdict = null.Text("The replay returned 200. " + f.words(60))
			r.URL = "https://records.example/" + r.ID
			check := handoff.Check{
				Criterion: 1,
				Passed:    f.rng.IntN(8) > 0,
				Evidence:  "make smoke",
				Actor:     "claude-code",
				At:        null.At(at),
			}
			f.check(f.tx.SetCheck(h.Ref(), check))
			f.event(h, at, audit.CheckRecorded, "record_check", check)
		}
		at = at.Add(time.Duration(f.rng.IntN(60)) * time.Second)
		h.PollAt = ""
		f.changes(h, at, h.Polled(r, null.At(at), null.At(at), f.schedule))
	}
	return at
}

// calls adds h1's share of reads, then reads of h until the log has that many events.
func (f *filler) calls(h *handoff.Handoff, at time.Time, until int) {
	for i := 0; i < f.Busy/f.Handoffs || f.seq < until; i++ {
		subject := h
		if i < f.Busy/f.Handoffs {
			subject = &handoff.Handoff{Num: 1, Account: f.Accounts[0]}
		}
		tool := pick[null.Text](f, "get_handoff_status", "get_handoff_status", "get_handoff")
		f.event(subject, at, audit.Call, tool, map[string]map[string]string{"args": {"handoff_id": subject.Ref()}})
	}
}

func (f *filler) changes(h *handoff.Handoff, at time.Time, changes []handoff.Change) {
	for _, change := range changes {
		h.Unread = h.Unread || change.Kind.Reaches(audit.Agent)
		f.event(h, at, change.Kind, "", change.Detail)
	}
}

func (f *filler) event(h *handoff.Handoff, at time.Time, kind audit.Kind, action null.Text, detail any) {
	text, err := rawjson.Marshal(detail)
	f.check(err)
	e := &audit.Event{
		At:      null.At(at),
		Kind:    kind,
		Action:  action,
		Actor:   "handoffd",
		Via:     "watcher",
		Session: null.Text(fmt.Sprintf("%012x", f.seq/200)),
		Account: null.Text(h.Account),
		Ref:     null.Text(h.Ref()),
		Detail:  text,
	}
	if action != "" {
		e.Actor = pick[null.Text](f, "claude-code", "claude-code", "cursor")
		e.Via = "mcp"
		e.Risk = "low"
	}
	if kind == audit.Call {
		e.Outcome = "ok"
		e.DurationMS = new(f.rng.Int64N(30))
		if action == "get_handoff_status" && f.rng.IntN(500) == 0 {
			e.Outcome = pick[null.Text](f, "rate_limited", "cancelled")
		}
	}
	f.seq++
	f.check(f.tx.Append(e))
}
