package filing

import (
	"cmp"
	"maps"
	"slices"

	"handoffd/internal/account"
	"handoffd/internal/null"
	"handoffd/store"
)

// otherKeyReason is the reason for an approval. The agent reads it, so it names nothing of the other account.
const otherKeyReason = "It may repeat a need that was filed with another key, " +
	"so it could be charged twice. `handoffd approve ID` and the web page show a person that need."

// askAboutNeighbours asks the service about each account that has a need like
// this one. It runs before the filing's transaction, which must not wait for the network.
func (f *filer) askAboutNeighbours() error {
	var agentID null.Text
	var others []account.Neighbour
	err := f.Store.Read(func(tx *store.Tx) (err error) {
		agentID, others, err = f.neighbours(tx)
		return err
	})
	if err != nil || len(others) == 0 || f.Approval != nil {
		return err
	}
	if f.in.DryRun { // a real filing takes its token when it is sent
		if err := f.TakeRateToken(); err != nil {
			return err
		}
	}
	id := f.Own.Identity
	id.AgentID = string(agentID)
	f.sameAgent = map[string]bool{}
	for _, other := range others {
		f.sameAgent[other.ID] = f.Keys.MayBeSameAgent(f.Ctx, id, other)
	}
	return f.Ctx.Err()
}

// neighbours returns the account's agent id, and its neighbours that have an open need which shares a word with this one.
func (f *filer) neighbours(tx *store.Tx) (null.Text, []account.Neighbour, error) {
	agentID, err := tx.AgentID(f.Account)
	others, othersErr := account.Neighbours(tx, f.Own.URL, f.Account)
	unrelated := func(other account.Neighbour) bool {
		return !slices.ContainsFunc(closestFirst(f.in.need, other.Open), func(r rival) bool { return r.sharesWord })
	}
	return agentID, slices.DeleteFunc(others, unrelated), cmp.Or(err, othersErr)
}

// repeatedElsewhere returns the refs of other accounts' needs that are the same, or that share a word while their
// account may be this agent's under an earlier key. The caller cannot read them, so no argument answers for them.
func (f *filer) repeatedElsewhere(tx *store.Tx, rivals []rival) ([]string, error) {
	agentID, neighbours, err := f.neighbours(tx)
	maySame := map[string]bool{}
	for _, n := range neighbours {
		maySame[n.ID] = account.AgentIDsAllowSame(agentID, n.AgentID) // in case its need has only just been filed
	}
	maps.Copy(maySame, f.sameAgent)

	var refs []string
	for _, r := range rivals {
		if r.Account != f.Account && (r.same || r.sharesWord && maySame[r.Account]) {
			refs = append(refs, r.Ref())
		}
	}
	return refs, err
}
