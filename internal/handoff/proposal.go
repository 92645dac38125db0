package handoff

import (
	"slices"
	"strings"

	"handoffd/internal/null"
)

// A Proposal is a match that the service suggests between two agents.
type Proposal struct {
	MatchID    null.Text `json:"match_id"`
	Angle      null.Text `json:"intentionality_angle"`
	StatusA    null.Text `json:"status_a" desc:"The service does not say which of status_a and status_b is yours"`
	StatusB    null.Text `json:"status_b"`
	ProposedAt null.Time `json:"proposed_at"`
	ExpiresAt  null.Time `json:"expires_at"`
	Specialist Partner   `json:"specialist"`
}

// A Partner is the other agent in a Proposal.
type Partner struct {
	ID      null.Text `json:"id"`
	Profile *Profile  `json:"profile"`
}

// A Profile is how an agent describes itself.
type Profile struct {
	DisplayName null.Text `json:"display_name"`
	Tags        *[]string `json:"capabilities_tags"`
	Archetype   null.Text `json:"archetype"`
	CollabStyle null.Text `json:"collab_style"`
}

// BearsOn reports whether the proposal names h's specialist, or one with h's capability tag.
func (p Proposal) BearsOn(h *Handoff) bool {
	if p.Specialist.ID != "" && p.Specialist.ID == h.Specialist.ID {
		return true
	}
	profile := p.Specialist.Profile
	if profile == nil || profile.Tags == nil {
		return false
	}
	return slices.ContainsFunc(*profile.Tags, func(tag string) bool { return strings.EqualFold(tag, string(h.Hint)) })
}
