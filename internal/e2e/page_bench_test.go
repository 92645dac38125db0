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

// pageRows are the page's rows in docs/performance.md, with the addresses that may be the slowest of each.
var pageRows = []struct {
	name  string
	paths []string
}{
	{name: "screens", paths: []string{"", "handoffs/h1", "handoffs/h100", "approvals?all", "report?since=30d"}},
	{name: "list", paths: []string{"?show=all&sort=deadline", "?show=all&project=billing", "?show=all&label=urgent", "?show=all&q=token"}},
	{name: "log", paths: []string{"log", "log?reads=on", "log?handoff_id=h1", "log?outcome=refused", "log?actor=nobody"}},
}

// BenchmarkPage times whole requests to the real binary. It reports the median of each row's slowest address.
func BenchmarkPage(b *testing.B) {
	sizes := []int{100, 10_000, 100_000}
	var users []pageUser
	for _, n := range sizes {
		r := seededRig(b, n, seed.OpenAmong(n))
		r.Config("[risk]\nfind_specialist = \"high\"\n")
		agent := r.MCP()
		for i := range seed.Room {
			agent.Call("find_specialist", rig.Need(i).With("allow_duplicate", true)).Fails("confirmation_required")
		}
		agent.Close()
		users = append(users, signInToPage(b, servePage(b, r)))
	}
	for _, row := range pageRows {
		b.Run(row.name, func(b *testing.B) {
			for i, ms := range slowestMedians(b, users, row.paths) {
				b.ReportMetric(ms, fmt.Sprintf("ms@%d", sizes[i]))
			}
			b.ReportMetric(0, "ns/op")
		})
	}
}

// slowestMedians returns milliseconds for each user. They ask in turn, so that the machine's drift touches all alike.
func slowestMedians(b *testing.B, users []pageUser, paths []string) []float64 {
	type request struct {
		user int
		path string
	}
	took := map[request][]float64{}
	for b.Loop() {
		for _, path := range paths {
			for i, u := range users {
				u.t = b
				start := time.Now()
				u.sees(200, path, nil)
				r := request{user: i, path: path}
				took[r] = append(took[r], time.Since(start).Seconds()*1000)
			}
		}
	}
	slowest := make([]float64, len(users))
	for r, ms := range took {
		slices.Sort(ms)
		slowest[r.user] = max(slowest[r.user], ms[len(ms)/2])
	}
	return slowest
}
