package e2e

import (
	"strings"
	"testing"

	"handoffd/fakeapi"
	"handoffd/internal/testkit/rig"
)

// overrulable returns a home in which the filing of h1 was denied, and on which filing now needs no approval.
func overrulable(t *testing.T) (r *rig.Rig, approval string) {
	r = filingAt(t, "high")
	approval = askToFile(r.MCP(), overrulableNeed())
	r.Terminal("deny", approval, "--reason", "too dear").Wait().OK()
	r.Config("")
	return r, approval
}

func overrulableNeed() rig.Args {
	return flightNeed(flightFirstWording).With("acceptance_criteria", []string{"It works"})
}

func overruleByFiling(r *rig.Rig) *rig.Terminal {
	return r.Terminal("file", "--summary", flightFirstWording, "--criterion", "It works", "--deadline", "2d")
}

func TestADeniedRewordingIsNotSentWithAnotherAnswerToTheDuplicateCheck(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := r.MCP()
	flightLost(r, s, flightNeed("The invoice export times out after a minute"))
	rewording := flightNeed("No invoice can be downloaded today")
	approval := askToFile(s, rewording.With("allow_duplicate", true))
	otherwise := []rig.Args{rewording.With("distinct_from", []string{"h1"}), rewording, rewording.Distinct().With("deadline", "9d")}
	for _, need := range otherwise {
		s.Call("find_specialist", need).Fails("confirmation_required").Has("error.approval_id", approval)
	}
	r.Terminal("deny", approval).Wait().OK()
	for _, need := range otherwise {
		s.Call("find_specialist", need).Fails("permission_denied").Has("error.approval_id", approval)
		s.Call("find_specialist", need.With("dry_run", true)).OK().Has("dry_run.outcome", "permission_denied")
	}
	wantPosts(t, r, 1)
}

func TestAPersonMayOverruleADenialAndAnAgentMayNot(t *testing.T) {
	t.Parallel()
	for way, overrule := range map[string]func(t *testing.T, r *rig.Rig, approval string){
		"by approving": func(t *testing.T, r *rig.Rig, approval string) {
			wantWords(t, r.Terminal("approve", approval).Answer("[y/N]", "n").Wait().Exits(1).Stdout, "overrules", "stays denied")
			wantPosts(t, r, 0)
			approveAtTerminal(r, approval).OK()
		},
		"by filing": func(t *testing.T, r *rig.Rig, _ string) {
			wantWords(t, overruleByFiling(r).Answer("[y/N]", "y").Wait().OK().Stdout, "denied before")
		},
		"on the page": func(t *testing.T, r *rig.Rig, approval string) {
			u := signInToPage(t, servePage(t, r))
			u.sees(200, "approvals/"+approval, nil, `name="overrule">Approve after all`)
			u.sees(200, "approvals/"+approval+"/approve", pageForm("overrule", ""), `data-outcome="filed"`)
		},
	} {
		t.Run(way, func(t *testing.T) {
			r, approval := overrulable(t)
			s := r.MCP()
			s.Call("find_specialist", overrulableNeed()).Fails("permission_denied")
			r.Run("approve", approval, "--json").Has("error.code", "policy_violation")
			wantPosts(t, r, 0)

			overrule(t, r, approval)
			s.Call("find_specialist", overrulableNeed()).OK().Has("tracking.ref", "h1").Has("tracking.duplicate", true)
			s.Call("update_handoff", aboutHandoff("h1").With("notes", "sent after all")).OK()
			wantPosts(t, r, 1)
			intact(t, r)
		})
	}
}

func TestAnOverruledDenialSendsNoNeedThatWasFiledSince(t *testing.T) {
	t.Parallel()
	for name, fileSince := range map[string]func(r *rig.Rig){
		"reworded": func(r *rig.Rig) { r.MCP().File(flightNeed(flightSecondWording)) },
		"the same": func(r *rig.Rig) { overruleByFiling(r).Answer("[y/N]", "y").Wait().OK() },
		"the same, and concluded": func(r *rig.Rig) {
			overruleByFiling(r).Answer("[y/N]", "y").Wait().OK()
			r.API.Advance(r.API.Handoffs()[0].ID, fakeapi.Concluded)
			r.Run("poll").OK()
		},
	} {
		t.Run(name, func(t *testing.T) {
			r, approval := overrulable(t)
			fileSince(r)
			overruleIfOffered(t, r, approval)
			wantPosts(t, r, 1)
			wantRows(t, r, "SELECT handoff_id FROM handoffs WHERE handoff_id NOTNULL", r.API.Handoffs()[0].ID)
		})
	}
}

// overruleIfOffered says yes if approve asks, whatever comes of it.
func overruleIfOffered(t *testing.T, r *rig.Rig, approval string) {
	terminal := r.Terminal("approve", approval)
	asks := func() bool { return strings.Contains(terminal.Stdout(), "[y/N]") }
	rig.Eventually(t, "a question or a refusal", func() bool { return asks() || !terminal.Running() })
	if asks() {
		terminal.Answer("[y/N]", "y")
	}
	terminal.Wait()
}

func TestADraftThatWasNeverShownADeniedNeedIsNotSentBesideIt(t *testing.T) {
	r, denied := overrulable(t)
	r.Config("[risk]\nfind_specialist = 'high'")
	reworded := askToFile(r.MCP(), flightNeed(flightSecondWording))
	overruleIfOffered(t, r, denied)
	overruleIfOffered(t, r, reworded)
	wantPosts(t, r, 1)
}
