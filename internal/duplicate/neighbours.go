package duplicate

import (
	"strconv"
	"strings"

	"handoffd/internal/account"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/store"
)

// otherKeyReason is the reason for an approval. The agent reads it, so it names nothing of the other account.
const otherKeyReason = "It may repeat a need that was filed with another key, which may be this same agent's, " +
	"so it could be charged twice. `handoffd approve ID` and the web page show a person that need."

// A Lookalike is an open need of another account that a filing may repeat.
type Lookalike struct {
	account.OpenNeed
	AccountLabel string `json:"-"`
	Merge        string `json:"merge" desc:"The command that joins the two accounts, if they are one agent"`
}

// Neighbours returns the account's agent id, and its neighbours that have open
// needs which cannot be ruled out as repeats of need, each with only those needs.
func Neighbours(tx *store.Tx, accountID string, need handoff.Need) (null.Text, []account.Neighbour, error) {
	own, err := tx.Accounts(accountID)
	if err != nil {
		return "", nil, err
	}
	if len(own) != 1 {
		return "", nil, nil
	}
	others, err := account.Neighbours(tx, own[0].URL, accountID)
	if err != nil {
		return "", nil, err
	}
	var found []account.Neighbour
	for _, other := range others {
		closest, err := closestOpen(tx, other.ID, need)
		if err != nil {
			return "", nil, err
		}
		other.Open = nil
		for _, h := range closest {
			other.Open = append(other.Open, *h)
		}
		if len(other.Open) > 0 {
			found = append(found, other)
		}
	}
	return own[0].AgentID, found, nil
}

// mayRepeatNeighbour reports whether the need may repeat one of an account that may be the
// same agent. The caller cannot read that need, so no argument answers for it.
func (f *Filing) mayRepeatNeighbour(tx *store.Tx) (bool, error) {
	agentID, others, err := Neighbours(tx, f.Account, f.Need)
	if err != nil {
		return false, err
	}
	for _, other := range others {
		maySame, asked := f.SameAgent[other.ID]
		if !asked { // its need has only just been filed
			maySame = account.AgentIDsAllowSame(agentID, other.AgentID)
		}
		if maySame {
			return true, nil
		}
	}
	return false, nil
}

// Lookalikes returns the needs of other accounts that the draft of a may repeat. They are for a person only.
func Lookalikes(tx *store.Tx, a *handoff.Approval, draft handoff.Need, now null.Time) ([]Lookalike, error) {
	agentID, others, err := Neighbours(tx, a.Account, draft)
	if err != nil {
		return nil, err
	}
	var likely, unlikely []Lookalike
	for _, other := range others {
		for _, need := range account.OpenNeeds(other.Open, true, now) {
			lookalike := Lookalike{
				OpenNeed:     need,
				AccountLabel: strconv.Quote(other.Label),
				Merge:        account.MergeCommand(a.Account, other.ID),
			}
			if account.AgentIDsAllowSame(agentID, other.AgentID) {
				likely = append(likely, lookalike)
			} else {
				unlikely = append(unlikely, lookalike)
			}
		}
	}
	if len(likely) == 0 && strings.Contains(a.Reason, otherKeyReason) { // the service contradicted the agent ids
		return unlikely, nil
	}
	return likely, nil
}
