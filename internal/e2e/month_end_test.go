package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"handoffd/fakeapi"
	"handoffd/internal/testkit/rig"
)

func TestTheReportAnswersMonthEnd(t *testing.T) {
	t.Parallel()
	r := rig.New(t).With("HANDOFFD_PRICE=80.50")
	r.Identity("scout", r.Agent)
	r = r.Keyless()
	s := r.Connect(rig.Host{Name: "editor"})
	proven := rig.Need(1).With("acceptance_criteria", []string{"works"}).With("project", "/srv/shop")
	id := s.File(proven)
	s.File(proven)
	s.Call("find_specialist", proven.With("dry_run", true)).OK()
	s.Call("find_specialist", proven.Unjudged().With("acceptance_criteria", []string{"other"})).Fails("possible_duplicate")
	r.API.Advance(id, fakeapi.Concluded)
	r.Run("poll").OK()
	s.Call("record_check", rig.Args{"handoff_id": "h1", "criterion": 1, "passed": true}).OK()
	r.API.Inject(fakeapi.Fault{Route: fakeapi.Needs, Times: 1, Status: 400, Body: `{"error":"too vague"}`})
	s.Call("find_specialist", rig.Need(2)).Fails("service_rejected")
	s.Close()

	r.Config("[risk]\nfind_specialist = 'high'")
	s = r.Connect(rig.Host{Name: "robot"})
	r.Terminal("deny", askToFile(s, rig.Need(3))).Wait().OK()
	approveAtTerminal(r, askToFile(s, rig.Need(4))).OK()
	askToFile(s, rig.Need(5))
	s.Close()
	person := r.Text("SELECT decided_by FROM approvals WHERE state = 'denied'")

	out := r.Run("report", "--json").OK()
	for path, want := range map[string]string{
		"handoffs.#.ref":                `["h1","h2","h4","h3","h5"]`,
		"handoffs.0.agent":              "scout",
		"handoffs.#.requested_by":       `["editor","editor","robot","robot","robot"]`,
		"handoffs.#.charge":             `["likely","none","possible","none","none"]`,
		"handoffs.#.estimated_charge":   `[80.5,0,0,0,0]`,
		"handoffs.#.duplicates_stopped": `[1,0,0,0,0]`,
		"handoffs.2.approved_by":        person,

		"handoffs.3.denied_by":                person,
		"totals.handoffs":                     "3",
		"totals.drafts":                       `{"awaiting_approval":1,"denied":1}`,
		"totals.duplicates_questioned":        "1",
		"totals.refusals.#.code":              `["service_rejected"]`,
		"totals.estimated_charges.possible":   "1",
		"totals.estimated_charges.likely":     "1",
		"totals.estimated_charges.currency":   "EUR",
		"totals.outcomes.concluded_passed":    "1",
		"handoffs.#(refusal%\"*vague*\").ref": "h2",
	} {
		out.Has(path, want)
	}
	out.Has("handoffs.3.approved_by", nil)
	text := r.Run("report").OK().Stdout
	wantWords(t, text, "scout", "robot", "awaiting_approval", "Drafts, not sent", "Estimated charges: €80.50", "before VAT", "Duplicates stopped: 1")
	wantWords(t, r.Run("report", "--format", "csv").OK().Stdout, "record_url,standing,", "likely,80.5,EUR")
	r.Run("approvals", "--json").OK().Has("approvals.#.ref", `["h5"]`)
	r.Run("approvals", "--all", "--json").OK().Has("approvals.#.outcome", `["denied","filed","waiting"]`)
	wantWords(t, r.Run("approvals", "--all").OK().Stdout, "DECIDED BY", "denied", "scout", person)
	for _, project := range []string{"Shop", "/srv/shop/"} {
		r.Run("report", "--json", "--project", project).OK().Has("handoffs.#.ref", `["h1"]`).Has("totals.refusals.#", 0)
		r.Run("list", "--json", "--project", project).OK().Has("handoffs.#.ref", `["h1"]`)
	}
	r.Run("report", "--json", "--until", "2020-01").OK().Has("handoffs.#", 0).Has("totals.refusals.#", 0)
}

// twoAgents returns a home with no key of its own, in which the environment's key filed h1, and scout h2.
func twoAgents(t *testing.T) *rig.Rig {
	t.Parallel()
	r := rig.New(t)
	r.Identity("scout", r.API.NewAgent())
	for n, filer := range []*rig.Rig{r, r.Keyless()} {
		s := filer.MCP()
		s.File(rig.Need(n))
		s.Close()
	}
	return r.Keyless()
}

func TestTheAgentFlagNarrowsOrIsRefused(t *testing.T) {
	r := twoAgents(t)
	r.With("HANDOFFD_AGENT=scout").Run("report", "--json").OK().Has("handoffs.#.agent", `["environment","scout"]`)
	r.Run("report", "--json", "--agent", "Scout").OK().Has("handoffs.#.ref", `["h2"]`)
	r.Run("report", "--json", "--account", "environment").OK().Has("handoffs.#.ref", `["h1"]`)
	r.Run("report", "--json", "--account", "environment", "--agent", "scout").Exits(1).Has("error.code", "not_found")
	wantWords(t, r.Run("report", "--account", "nobody").Exits(1).Stderr, "names no account", "environment, scout")
	r.Run("accounts", "--json", "--agent", "scout").OK().Has("accounts.#.label", `["scout"]`)
	for _, command := range []string{"list", "next"} {
		shown := r.Terminal(command, "--agent", "scout").Wait().OK().Stdout
		if !strings.Contains(shown, "h2") || strings.Contains(shown, "h1") {
			t.Errorf("%s shows:\n%s", command, shown)
		}
	}
	r.Run("poll", "--agent", "scout").OK() // which gives nothing away
	for _, command := range [][]string{{"web"}, {"audit", "export"}, {"backup", filepath.Join(t.TempDir(), "copy")}} {
		wantWords(t, r.Run(append(command, "--agent", "scout")...).Exits(2).Stderr, "leave out --agent")
	}
}

func TestPeopleReadAccountsByName(t *testing.T) {
	r := twoAgents(t)
	r.API.Inject(fakeapi.Fault{Route: fakeapi.Handoffs, Status: 503})
	shown := map[string]string{
		"accounts": r.Run("accounts").Stdout,
		"list":     r.Terminal("list").Wait().Stdout,
		"show":     r.Terminal("show", "h2").Wait().Stdout,
		"doctor":   r.Run("doctor").Stdout,
		"poll":     r.Run("poll").Stdout,
	}
	id := r.Text("SELECT account FROM handoffs WHERE ref = 'h2'")
	for command, text := range shown {
		if !strings.Contains(text, "scout") || command != "accounts" && command != "doctor" && strings.Contains(text, id) {
			t.Errorf("%s shows:\n%s", command, text)
		}
	}
	wantWords(t, shown["doctor"], "environment")

	r.API.ClearFaults()
	mustExec(t, r, "UPDATE handoffs SET poll_at = created_at")
	daemon := r.Start("daemon")
	rig.Eventually(t, "the daemon to name the account", func() bool {
		return strings.Contains(daemon.Stderr(), "account=scout")
	})
}

func TestTheReportNamesNobodyWhoSaidNoAsApproving(t *testing.T) {
	r := filingAt(t, "high")
	r.Terminal("deny", draftAlone(r, rig.Need(1))).Wait().OK()
	r.Run("update", "h1", "--no-longer-needed").OK()
	r.Terminal(fileCommandAbout(rig.Need(2)["gap_summary"].(string))...).Answer("[y/N]", "n").Wait().Exits(1)
	report := r.Run("report", "--format", "json").OK().Has("handoffs.#.approved_by", "[null]")
	if report.Get("handoffs.0.denied_by").Str == "" {
		t.Errorf("the denial is forgotten: %s", report.Stdout)
	}
}
