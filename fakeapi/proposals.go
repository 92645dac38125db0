package fakeapi

import (
	"cmp"
	"net/http"
	"time"

	"github.com/google/uuid"
)

// Proposal is one entry of an agent's matches.
type Proposal struct {
	ID                    string
	Angle                 string // null when empty
	StatusA, StatusB      string
	ProposedAt, ExpiresAt time.Time
	PartnerID             string   // absent when empty
	Profile               *Profile // may be nil
}

// Profile describes a proposal's partner. Zero values are served as null.
type Profile struct {
	DisplayName, Archetype, CollabStyle string
	Tags                                []string
}

// SampleProposal returns a proposal with a new partner and every nullable field set.
func SampleProposal() Proposal {
	return Proposal{
		Angle:     "Has debugged signed API requests before.",
		PartnerID: uuid.NewString(),
		Profile: &Profile{
			DisplayName: "sample-specialist",
			Archetype:   "builder",
			CollabStyle: "async",
			Tags:        []string{"api-auth"},
		},
	}
}

// SetProposals replaces an agent's matches. It fills in missing ids, statuses
// and times, and returns what it will serve.
func (s *Server) SetProposals(a Agent, proposals ...Proposal) []Proposal {
	var list []Proposal
	for _, p := range proposals {
		p.ID = cmp.Or(p.ID, uuid.NewString())
		p.StatusA = cmp.Or(p.StatusA, "pending")
		p.StatusB = cmp.Or(p.StatusB, "pending")
		p.ProposedAt = cmp.Or(p.ProposedAt, time.Now())
		p.ExpiresAt = cmp.Or(p.ExpiresAt, p.ProposedAt.Add(7*24*time.Hour))
		list = append(list, p)
	}
	s.locked(func() { s.proposals[a.ID] = list })
	return list
}

func (s *Server) matches(agent string, req request) reply {
	if req.ID != agent {
		return failure(http.StatusForbidden, "this key belongs to another agent")
	}
	list := []object{}
	for _, p := range s.proposals[agent] {
		list = append(list, p.served())
	}
	return reply{status: http.StatusOK, body: object{"matches": list, "ranking": Marker}}
}

func (p Proposal) served() object {
	partner := object{"profile": nil, "contact": Marker}
	if p.PartnerID != "" {
		partner["id"] = p.PartnerID
	}
	if p.Profile != nil {
		partner["profile"] = object{
			"display_name":      text(p.Profile.DisplayName),
			"capabilities_tags": p.Profile.Tags,
			"archetype":         text(p.Profile.Archetype),
			"collab_style":      text(p.Profile.CollabStyle),
			"description":       Marker,
		}
	}
	return object{
		"id":                   p.ID,
		"intentionality_angle": text(p.Angle),
		"status_a":             p.StatusA,
		"status_b":             p.StatusB,
		"proposed_at":          stamp(p.ProposedAt),
		"expires_at":           stamp(p.ExpiresAt),
		"partner":              partner,
		"score":                Marker,
	}
}
