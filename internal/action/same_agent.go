package action

import (
	"slices"
	"strings"

	"handoffd/internal/account"
	"handoffd/internal/config"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/store"
)

// A key that cannot be recognised gets an account of its own, although it may
// only have replaced another. This file decides which accounts may be one agent.

// An AccountNeed tells a person of an open need in some account.
type AccountNeed struct {
	Ref     string        `json:"ref"`
	State   handoff.State `json:"state"`
	Account string        `json:"account"`
	Summary null.Text     `json:"gap_summary,omitempty" desc:"Only for a person; written by an agent"`
}

// accountNeeds describes handoffs that need not be the caller's, so only a person gets their text.
func (c *call) accountNeeds(handoffs []handoff.Handoff) []AccountNeed {
	needs := make([]AccountNeed, len(handoffs))
	for i, h := range handoffs {
		needs[i] = AccountNeed{Ref: h.Ref(), State: h.State, Account: h.Account}
		if c.Person {
			needs[i].Summary = h.Summary
		}
	}
	return needs
}

func listRefs(needs []AccountNeed) string {
	refs := make([]string, len(needs))
	for i, need := range needs {
		refs[i] = need.Ref
	}
	return strings.Join(refs, ", ")
}

// A neighbour is another account at the same service that has open needs.
type neighbour struct {
	store.Account
	open      []handoff.Handoff
	witnesses []handoff.Handoff
}

// neighbours returns the accounts at url, other than own, that have open needs.
func neighbours(tx *store.Tx, url, own string) ([]neighbour, error) {
	accounts, err := tx.Accounts("")
	if err != nil {
		return nil, err
	}
	var found []neighbour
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
		found = append(found, neighbour{Account: a, open: open, witnesses: witnesses})
	}
	return found, nil
}

// mayBeSameAgent reports whether id may be a key of n's agent. The service is
// believed first, because an agent id can be copied or mistaken: it shows a need
// only to its requester and its specialist. Where it cannot say, the ids decide.
func (c *call) mayBeSameAgent(id config.Identity, n neighbour) bool {
	agentID := null.Text(id.AgentID)
	byAgentIDs := account.AgentIDsAllowSame(agentID, n.AgentID)
	if len(n.witnesses) == 0 {
		return byAgentIDs
	}
	return slices.ContainsFunc(n.witnesses, func(h handoff.Handoff) bool {
		record, failure := c.client.Handoff(c.ctx, id, string(h.ID))
		if failure == nil {
			isSpecialist := agentID != "" && agentID == record.Specialist.ID
			return !isSpecialist
		}
		if failure.Denies() && errcode.FromService(failure).Code != errcode.Unauthorized {
			return false
		}
		return byAgentIDs
	})
}

// mergeCommand joins the account of a key that was not recognised to the one that it replaces.
func mergeCommand(newer, older string) string {
	return "handoffd accounts merge " + newer + " " + older
}

// checkSameAgent warns of open needs that have no working key, while another account's key may be their agent's.
func (x *exam) checkSameAgent(tx *store.Tx, accounts []account.Info) error {
	working := map[string]bool{}
	for _, a := range accounts {
		working[a.ID] = a.HasKey && !a.KeyRefused
	}
	for _, a := range accounts {
		if !working[a.ID] {
			continue
		}
		others, err := neighbours(tx, a.URL, a.ID)
		if err != nil {
			return err
		}
		for _, other := range others {
			if working[other.ID] || !account.AgentIDsAllowSame(a.AgentID, other.AgentID) {
				continue
			}
			x.found("account", levelWarning, "If they are one agent: "+mergeCommand(a.ID, other.ID),
				"%s has open needs (%s) and no working key here; %s may be the same agent with a new key",
				other.ID, listRefs(x.accountNeeds(other.open)), a.ID)
		}
	}
	return nil
}
