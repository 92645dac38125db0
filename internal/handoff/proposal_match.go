package handoff

import (
	"slices"
	"strings"
)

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
