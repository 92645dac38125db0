package duplicate

import (
	"maps"
	"slices"

	"handoffd/internal/account"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/store"
)

// otherKeyReason is the reason for an approval. The agent reads it, so it names nothing of the other account.
const otherKeyReason = "It may repeat a need that was filed with another key, " +
	"so it could be charged twice. `handoffd approve ID` and the web page show a person that need."

// Neighbours returns the account's agent id, and its neighbours that have an open need which shares a word with need.
func Neighbours(tx *store.Tx, accountID string, need handoff.Need) (null.Text, []account.Neighbour, error) {
	own, err := tx.Accounts(accountID)
	if err != nil || len(own) != 1 {
		return "", nil, err
	}
	others, err := account.Neighbours(tx, own[0].URL, accountID)
	unrelated := func(other account.Neighbour) bool {
		return !slices.ContainsFunc(closestFirst(need, other.Open), func(r rival) bool { return r.sharesWord })
	}
	return own[0].AgentID, slices.DeleteFunc(others, unrelated), err
}

// repeatedElsewhere returns the refs of other accounts' needs that are the same, or that share a word while their
// account may be this agent's under an earlier key. The caller cannot read them, so no argument answers for them.
func (f *Filing) repeatedElsewhere(tx *store.Tx, others []rival) ([]string, error) {
	agentID, neighbours, err := Neighbours(tx, f.Account, f.Need)
	maySame := map[string]bool{}
	for _, n := range neighbours {
		maySame[n.ID] = account.AgentIDsAllowSame(agentID, n.AgentID) // in case its need has only just been filed
	}
	maps.Copy(maySame, f.SameAgent)

	var refs []string
	for _, r := range others {
		if r.same || r.sharesWord && maySame[r.Account] {
			refs = append(refs, r.Ref())
		}
	}
	return refs, err
}
