package account

import (
	"context"
	"strings"

	"handoffd/internal/config"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/store"
)

// A key that the service cannot prove to be a successor gets an account of its own, although it
// may only have replaced another. This file decides which accounts may be one agent. That is a
// reason to ask or warn a person, and never gives one account access to another.

// A Neighbour is another account at the same service that has open needs.
type Neighbour struct {
	store.Account
	Open []handoff.Handoff

	witnesses []handoff.Handoff
}

// Neighbours returns the accounts at url, other than own, that have open needs.
func Neighbours(tx *store.Tx, url, own string) ([]Neighbour, error) {
	accounts, err := tx.Accounts("")
	if err != nil {
		return nil, err
	}
	var found []Neighbour
	for _, a := range accounts {
		if a.ID == own || a.URL != url {
			continue
		}
		open, err := tx.OpenNeeds(a.ID)
		if err != nil {
			return nil, err
		}
		if len(open) == 0 {
			continue
		}
		witnesses, err := tx.Witnesses(a.ID)
		if err != nil {
			return nil, err
		}
		found = append(found, Neighbour{Account: a, Open: open, witnesses: witnesses})
	}
	return found, nil
}

// AgentIDsAllowSame reports whether two declared agent ids, either of which may be missing, can be one agent's.
func AgentIDsAllowSame(a, b null.Text) bool { return a == "" || b == "" || a == b }

// MayBeSameAgent reports whether id may be a key of n's agent. The service is
// believed first, because an agent id can be copied or mistaken: it shows a need
// only to its requester and its specialist. Where it cannot say, the ids decide.
func (k *Keys) MayBeSameAgent(ctx context.Context, id config.Identity, n Neighbour) bool {
	agentID := null.Text(id.AgentID)
	idsAllow := AgentIDsAllowSame(agentID, n.AgentID)
	if len(n.witnesses) == 0 {
		return idsAllow
	}
	for _, h := range n.witnesses {
		record, failure := k.client.Handoff(ctx, id, string(h.ID))
		switch {
		case failure == nil:
			isSpecialist := agentID != "" && agentID == record.Specialist.ID
			if !isSpecialist {
				return true
			}
		case failure.Denies() && !failure.RefusesKey():
			// The key works, and this need is hidden from it.
		case idsAllow:
			return true
		}
	}
	return false
}

// OpenNeeds describes handoffs. They may be another agent's, so only a person gets their text.
func OpenNeeds(handoffs []handoff.Handoff, forPerson bool, now null.Time) []errcode.OpenNeed {
	needs := make([]errcode.OpenNeed, len(handoffs))
	for i, h := range handoffs {
		if !forPerson {
			h.EraseText()
		}
		needs[i] = errcode.Mention(&h, now)
	}
	return needs
}

// ListRefs returns the refs of handoffs for use in a sentence.
func ListRefs(handoffs []handoff.Handoff) string {
	refs := make([]string, len(handoffs))
	for i, h := range handoffs {
		refs[i] = h.Ref()
	}
	return strings.Join(refs, ", ")
}
