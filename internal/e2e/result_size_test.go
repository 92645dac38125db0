package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"handoffd/fakeapi"
	"handoffd/internal/testkit/rig"
)

func TestNoDefaultResultFloodsAContext(t *testing.T) {
	t.Parallel()
	for _, unit := range []string{`"🙂" word\`, "\x01"} {
		t.Run(fmt.Sprintf("%+q", unit), func(t *testing.T) {
			t.Parallel()
			r := rig.New(t).With(unwatched)
			r.API.SetMaxOpen(fakeapi.Unlimited)
			text := func(n, length int) string {
				return string([]rune(fmt.Sprint("fails ", n, " ", strings.Repeat(unit, length)))[:length-1]) + "."
			}
			twenty := func(length int) (list []string) {
				for n := range 20 {
					list = append(list, text(n, length))
				}
				return list
			}
			s, specialist := r.Connect(rig.Host{Name: text(0, 200)}), r.API.NewAgent()
			proposal := fakeapi.Proposal{PartnerID: specialist.ID, Angle: text(0, 300), Profile: &fakeapi.Profile{DisplayName: text(0, 100), Tags: twenty(10)}}
			r.API.SetProposals(r.Agent, slices.Repeat([]fakeapi.Proposal{proposal}, 150)...)
			s.Call("list_match_proposals", rig.Args{"refresh": true}).OK()
			for n := range 21 {
				id := s.File(rig.Args{
					"gap_summary": text(n, 500), "acceptance_criteria": twenty(200), "domain_hint": text(n, 40), "deadline": "2d",
					"notes": text(n, 16_000), "project": text(n, 1000), "allow_duplicate": true,
				})
				r.API.Route(id, specialist)
				r.API.Edit(id, func(h *fakeapi.Handoff) { h.Status, h.Verdict = "completed", text(n, 30_000) })
				s.Call("update_handoff", aboutHandoff(id).With("labels", twenty(40))).OK()
				s.Call("record_check", aboutHandoff("h1").With("criterion", n%20+1).With("passed", true).With("evidence", text(n, 4000))).OK()
			}
			r.Run("poll").OK()
			all, samples := declared(r), toolSamples()
			samples["find_specialist"][0] = rig.Need(1).With("acceptance_criteria", twenty(200)).With("dry_run", true)
			for tool, calls := range samples {
				reply := s.Call(tool, calls[0]).OK()
				if all.match(t, tool, "output", reply.Text()); utf8.RuneCountInString(reply.Text()) > 20_000 {
					t.Errorf("%s returned %d characters", tool, utf8.RuneCountInString(reply.Text()))
				}
				for _, id := range reply.Get("@dig:handoff_id").Array() {
					if strings.Contains(id.Str, "…") {
						t.Errorf("%s cut an id to %s", tool, id)
					}
				}
			}
			s.Call("get_handoff", aboutHandoff("h2").With("full", true)).Has("notes", text(1, 16_000))
		})
	}
}
