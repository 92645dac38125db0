package e2e

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"handoffd/fakeapi"
	"handoffd/internal/testkit/rig"
)

func TestANewKeyRefilesOnlyWithAPersonsApproval(t *testing.T) {
	t.Parallel()
	const oldText = "stalls at night"
	need := rig.Need(1).With("gap_summary", "The ledger export "+oldText)
	reworded := rig.Need(2).With("gap_summary", "Exporting our ledger never finishes")
	afterEachRotation(t, need, func(t *testing.T, r *rig.Rig, rotated fakeapi.Agent) {
		old := r.Text("SELECT id FROM accounts")
		r = r.As(rotated)
		dialogs := make(chan string, 1)
		host := r.Connect(rig.Host{Elicit: func(params gjson.Result) string {
			dialogs <- params.Raw
			return `{"action":"decline"}`
		}})
		refusal := host.Call("find_specialist", reworded).Fails("confirmation_required")
		approval := refusal.Get("error.approval_id").Str
		s := r.MCP()
		seen := []string{
			refusal.Text(), <-dialogs,
			s.Call("find_specialist", reworded.With("dry_run", true)).Has("dry_run.outcome", "confirmation_required").Text(),
			s.Call("get_next_actions", nil).OK().Text(),
			s.Call("get_handoff", rig.Args{"handoff_id": "h2", "full": true}).OK().Text(),
			s.Call("get_audit_log", rig.Args{"limit": 200}).OK().Text(),
		}
		for _, text := range seen {
			for _, private := range []string{oldText, old, `"h1"`, " h1", r.API.Handoffs()[0].ID} {
				if strings.Contains(text, private) {
					t.Errorf("the agent is shown %q: %s", private, text)
				}
			}
		}
		askToFile(s, need.With("allow_duplicate", true))
		askToFile(s, need.With("domain_hint", "ledger").Distinct())
		needsSent(t, r, 1)

		merge := "handoffd accounts merge " + s.Call("get_permissions", nil).Get("account").Str + " " + old
		signInToPage(t, servePage(t, r)).sees(200, "approvals/"+approval, nil, oldText, merge)
		wantWords(t, approveAtTerminal(r, approval).OK().Stdout, "h1", oldText, merge)
		needsSent(t, r, 2)
		s.File(rig.Need(3)) // which is like neither
	})
}

func TestAnApprovalAfterTheMergeSendsNoRepeat(t *testing.T) {
	t.Parallel()
	need := rig.Need(1)
	afterEachRotation(t, need, func(t *testing.T, r *rig.Rig, rotated fakeapi.Agent) {
		r = r.As(rotated)
		approval := askToFile(r.MCP(), need)
		accounts := r.Strings("SELECT account FROM handoffs ORDER BY id")
		r.Terminal("accounts", "merge", accounts[1], accounts[0]).Answer("[y/N]", "y").Wait().OK()
		wantWords(t, r.Terminal("approve", approval).Wait().Exits(1).Stdout, "its account was merged", "Nothing was sent")
		rowsAre(t, r, "SELECT state FROM approvals", "void")
		needsSent(t, r, 1)
	})
}

func TestWhichAccountsMayBeOneAgent(t *testing.T) {
	t.Parallel()
	type agent = fakeapi.Agent
	for name, c := range map[string]struct {
		second      func(r *rig.Rig, specialist agent) agent
		firstHasID  bool
		unconfirmed bool
		asks        bool
	}{
		"the service refuses a stranger": {
			second: func(r *rig.Rig, _ agent) agent { return agent{Key: r.API.NewAgent().Key} },
		},
		"even with a copied agent id": {
			second:     func(r *rig.Rig, _ agent) agent { return agent{ID: r.Agent.ID, Key: r.API.NewAgent().Key} },
			firstHasID: true,
		},
		"the specialist, under its own id": {
			second: func(_ *rig.Rig, specialist agent) agent { return specialist },
		},
		"a new key with a mistaken agent id": {
			second: func(r *rig.Rig, _ agent) agent {
				return agent{ID: r.API.NewAgent().ID, Key: r.API.Rotate(r.Agent).Key}
			},
			firstHasID: true, asks: true,
		},
		"nothing to ask about, and the ids differ": {
			second:     func(r *rig.Rig, _ agent) agent { return r.API.NewAgent() },
			firstHasID: true, unconfirmed: true,
		},
		"nothing to ask about, and one has no id": {
			second:      func(r *rig.Rig, _ agent) agent { return r.API.NewAgent() },
			unconfirmed: true, asks: true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			first := agent{Key: r.Agent.Key}
			if c.firstHasID {
				first.ID = r.Agent.ID
			}
			specialist := r.API.NewAgent()
			s := r.As(first).MCP()
			if c.unconfirmed {
				r.API.Inject(fakeapi.Fault{Route: fakeapi.Needs, Times: 1, After: true, Cut: true})
				s.Call("find_specialist", rig.Need(1)).Fails("outcome_unknown")
			} else {
				r.API.Route(s.File(rig.Need(1)), specialist)
			}
			s.Close()
			s = r.As(c.second(r, specialist)).MCP()
			need := reworded(rig.Need(1)) // the very same need would go to a person whoever had it
			if !c.asks {
				s.File(need)
				needsSent(t, r, 2)
				return
			}
			approval := askToFile(s, need)
			needsSent(t, r, 1)
			r.Terminal("approvals", approval, "--json").Wait().OK().Has("approvals.0.may_repeat.#.ref", `["h1"]`)
		})
	}
}
