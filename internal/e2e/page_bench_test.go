package e2e

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"handoffd/internal/config"
	"handoffd/internal/testkit/rig"
	"handoffd/internal/testkit/seed"
)

// seededRig has a history of n handoffs, in which h1 has n calls and h100 the longest texts.
func seededRig(t testing.TB, n, open int) *rig.Rig {
	r := rig.New(t).With("HANDOFFD_SCHEDULE=@every 1h")
	history, err := seed.Fill(r.Home, seed.Options{
		Seed: 1, Handoffs: n, Open: open, Events: 10 * n, Busy: n,
		Identities: []config.Identity{{URL: r.API.URL(), Key: r.Agent.Key, AgentID: r.Agent.ID}},
	})
	if err != nil {
		t.Fatal(err)
	}
	r.API.Add(r.Agent, history.OpenIDs...)
	return r
}

// BenchmarkPage times whole requests to the real binary. It asks servers of three
// sizes in turn, so that the machine's drift touches all alike, and reports medians.
func BenchmarkPage(b *testing.B) {
	sizes := []int{100, 10_000, 100_000}
	var users []pageUser
	for _, n := range sizes {
		r := seededRig(b, n, seed.OpenAmong(n))
		r.Config("[risk]\nfind_specialist = \"high\"\n")
		agent := r.MCP()
		for i := range 30 {
			agent.Call("find_specialist", rig.Need(i).With("allow_duplicate", true)).Fails("confirmation_required")
		}
		agent.Close()
		users = append(users, signInToPage(b, servePage(b, r)))
	}
	for _, page := range [][2]string{
		{"home", ""}, {"home_more", "?more"}, {"all", "?show=all"}, {"older", "?show=all&cursor=h60"}, {"overdue", "?show=overdue"},
		{"archived", "?show=archived"}, {"state", "?show=rejected"}, {"project", "?project=billing"}, {"label", "?show=all&label=urgent"},
		{"project_path", "?show=all&project=/srv/billing"}, {"by_deadline", "?show=all&sort=deadline"},
		{"search", "?q=token"}, {"search_all", "?q=token&show=all"}, {"search_none", "?q=absent"},
		{"handoff", "handoffs/h42"}, {"handoff_busy", "handoffs/h1"}, {"handoff_longest", "handoffs/h100"}, {"approvals", "approvals"},
		{"approvals_all", "approvals?all"},
		{"log", "log"}, {"log_busy", "log?handoff_id=h1"}, {"log_kind", "log?kind=delivered"}, {"log_outcome", "log?outcome=cancelled"},
		{"log_refused", "log?outcome=refused"}, {"log_reads", "log?reads=on"},
		{"log_actor", "log?actor=nobody"}, {"log_until", "log?until=200d"}, {"revision", "revision"},
	} {
		b.Run(page[0], func(b *testing.B) {
			took := make([][]float64, len(users))
			for b.Loop() {
				for i, u := range users {
					u.t = b
					start := time.Now()
					u.sees(200, page[1], nil)
					took[i] = append(took[i], time.Since(start).Seconds()*1000)
				}
			}
			for i, ms := range took {
				slices.Sort(ms)
				b.ReportMetric(ms[len(ms)/2], fmt.Sprintf("ms@%d", sizes[i]))
			}
			b.ReportMetric(0, "ns/op")
		})
	}
}
