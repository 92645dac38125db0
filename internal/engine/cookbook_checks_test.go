package engine_test

import (
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"handoffd/fakeapi"
	"handoffd/internal/testkit/rig"
)

func TestTheCookbookAndTheReportCountTheSameChecks(t *testing.T) {
	t.Parallel()
	doc, err := os.ReadFile("../../docs/sql.md")
	if err != nil {
		t.Fatal(err)
	}
	query := regexp.MustCompile("(?s)### 4\\..*?```sql(.*?);").FindStringSubmatch(string(doc))[1]

	s := newSim(t)
	pass := func(ref string) {
		s.has(s.call("record_check", rig.Args{"handoff_id": ref, "criterion": 1, "passed": true}), "error", "")
	}
	for n := 1; n <= 4; n++ {
		s.expectFiling(n)
		need := rig.Need(n).With("acceptance_criteria", []string{"works"}).With("deadline", "2d")
		s.has(s.call("find_specialist", need), "error", "")
	}
	pass("h1") // before its delivery
	s.after(time.Hour)
	for n, ahead := range map[int]time.Duration{1: 0, 2: 0, 3: 5 * time.Hour} { // how far the service's clock is ahead
		s.API.Edit(serviceID(n), func(h *fakeapi.Handoff) {
			h.DeliveredAt = s.now().Add(ahead)
			h.VerdictAt = h.DeliveredAt
		})
	}
	s.API.Edit(serviceID(4), func(h *fakeapi.Handoff) { h.Status = "completed" })
	s.after(time.Hour)
	for _, ref := range []string{"h2", "h3", "h4"} {
		pass(ref)
	}

	anyMonth := strings.Replace(query, "strftime('%Y-%m*', 'now')", "'*'", 1)
	s.prints("SELECT ref, all_passed FROM ("+anyMonth+") ORDER BY ref", "h1|0\nh2|1\nh3|1\nh4|1")
	s.has(s.person("report", nil), "handoffs.#.checks_passed", "[0,1,1,1]")
}
