package handoff_test

import (
	"testing"

	"handoffd/internal/handoff"
)

func TestAProposalBearsOnItsSpecialistAndItsTags(t *testing.T) {
	var routed, pending handoff.Handoff
	routed.Specialist.ID = "ada"
	pending.Hint = "api-auth"
	tagged := handoff.Partner{Profile: &handoff.Profile{Tags: &[]string{"sql", "API-Auth"}}}
	for _, test := range []struct {
		name    string
		partner handoff.Partner
		h       *handoff.Handoff
		want    bool
	}{
		{"its specialist", handoff.Partner{ID: "ada"}, &routed, true},
		{"another specialist", handoff.Partner{ID: "bob"}, &routed, false},
		{"neither has an id", handoff.Partner{}, &pending, false},
		{"its tag in another case", tagged, &pending, true},
		{"other tags", tagged, &routed, false},
		{"no tags", handoff.Partner{Profile: &handoff.Profile{}}, &pending, false},
	} {
		proposal := handoff.Proposal{Specialist: test.partner}
		if got := proposal.BearsOn(test.h); got != test.want {
			t.Errorf("%s: got %v", test.name, got)
		}
	}
}
